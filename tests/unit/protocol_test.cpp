#include "base/encoding.hpp"
#include "main/modules.hpp"
#include "slurm/render.hpp"
#include "support.hpp"

#include <random>

namespace slurmwright::testing {
namespace {

// A module that returns its options.
Json call_echo(const std::string& arguments) {
    const Options options{{.name = "name", .required = true, .aliases = {"unit"}},
                          {.name = "state", .choices = {"started", "stopped"}},
                          {"enabled", Type::boolean},
                          {"timeout", Type::integer, "", 5},
                          {"hosts", Type::list},
                          {"config", Type::dict},
                          {.name = "password", .type = Type::integer, .secret = true}};
    LinuxSystem system;
    return run_module(
        system, {{.name = "echo", .options = options, .run = [](Call& call) { call.result["got"] = call.options; }}},
        "slurmwright.hpc.echo", arguments);
}

} // namespace

TEST_CASE("options are coerced as Ansible's own modules coerce them") {
    const auto result =
        call_echo(R"({"unit": 7, "state": "Started", "enabled": "YES", "hosts": "a, b", "config": "A=1 B=2",
                                      "timeout": "__omit_place_holder__1", "_ansible_new_key": 1})");
    CHECK(result["got"] == Json::parse(R"({"name": "7", "state": "started", "enabled": true, "timeout": 5,
                                           "hosts": ["a", "b"], "config": {"A": "1", "B": "2"}})"));
}

TEST_CASE("every bad option is named, and a secret one never shown") {
    const auto report =
        json_text(call_echo(R"({"state": "startd", "enabled": "maybe", "timeot": 1, "password": "hunter"})"));
    CHECK_THAT(report, Contains("name: is required") && Contains("Did you mean started?") &&
                           Contains("enabled: must be true or false") && Contains("Did you mean timeout?") &&
                           Contains("password: must be") && !Contains("hunter"));
}

TEST_CASE("arguments that are no JSON object, or are past the limits, get an answer") {
    std::string wide = "{";
    for (int key = 0; key < 3000; ++key) {
        wide += fmt::format("\"{}\": 1,", key);
    }
    const auto text = GENERATE_COPY(as<std::string>{}, "", "[]", "null", "{\"name\": \"\xff\"}", "{\"name\": 1e999}",
                                    std::string(100000, '['), wide);
    const auto result = call_echo(text);
    CHECK(result["failed"] == true);
    CHECK_THAT(result.value("msg", ""), Contains("the arguments"));
}

TEST_CASE("a declaration of any shape is read, or refused under a variable's name") {
    std::mt19937 random(4); // NOLINT(cert-msc32-c, cert-msc51-cpp): seeded on purpose
    const Strings keys{
        "name",     "gres",        "conf",   "file",    "nodegroups", "groups",      "nodes",    "switches",
        "features", "node_params", "ram_mb", "default", "maxtime",    "extra_nodes", "NodeName", "partition_params",
        "hpc_a"};
    const Json scalars =
        Json::parse(R"([null, true, 0, -1, 1e30, "", "a", "a", "gpu:a:1", "n[1-", "x\ny", "omit", [], {}])");
    const std::function<Json(int)> value = [&](int depth) {
        Json made = depth == 0          ? scalars[random() % scalars.size()]
                    : random() % 2 == 0 ? Json::array()
                                        : Json::object();
        for (auto count = depth == 0 ? 0 : random() % 4; count > 0; --count) {
            auto inner = value(static_cast<int>(random() % static_cast<unsigned>(depth)));
            made.is_array() ? made.push_back(inner) : void(made[keys[random() % keys.size()]] = inner);
        }
        return made;
    };
    const auto options = declaration_options();
    for (int round = 0; round < 1500; ++round) {
        Json given{{"cluster_name", "hpc"}, {"slurm_control_host", "ctl"}, {"groups", {{"hpc_a", {"c0"}}}}};
        for (int count = 0; count < 3; ++count) {
            given[options[random() % options.size()].name] = value(static_cast<int>(random() % 5));
        }
        Findings findings;
        const auto files = render(read_declaration(given, "openhpc_", findings), {}, {}, findings).files;
        INFO(json_text(given));
        for (const auto& error : findings.errors) {
            REQUIRE((error.summary.starts_with("openhpc_") || error.summary.starts_with("groups")));
        }
        REQUIRE(files.contains(slurm_conf));
    }
}

TEST_CASE("base64 may be wrapped, and digests never change") {
    CHECK(from_base64("aGVs\r\nbG8=\n") == "hello");
    CHECK_FALSE(from_base64("not base64!"));
    CHECK(digest("hello") == "b7502f40-1152-59f2-ba10-69aeed522cdf");
}

} // namespace slurmwright::testing
