// A module's arguments: the protocol, every option table, and the readers of declarations. No module's own work runs.
#include "accounts/plan.hpp"
#include "main/modules.hpp"
#include "slurm/accounting.hpp"
#include "slurm/validate.hpp"
#include "system/linux_system.hpp"
#include "target.hpp"

// Each refusal would be a line in the machine's log.
extern "C" void syslog(int /*priority*/, const char* /*format*/, ...) {} // NOLINT(cert-dcl50-cpp)

namespace slurmwright {
namespace {

void plan_blank_database(Call& call) {
    const auto declared = read_declared_accounts(call.options["qos"], call.options["accounts"], "", call.findings);
    const Accounts blank{.cluster = "hpc", .version = {22, 5}, .tres = {"cpu", "mem"}, .qos = {{"normal", {}}}};
    const auto plan = plan_accounts(declared, blank, call.findings);
    call.findings.throw_errors();
    require(plan_accounts(declared, plan.wanted, call.findings).commands.empty(), "a rerun changes no account");
}

void render_cluster(Call& call) {
    const auto declaration = read_declaration(call.options, "", call.findings);
    call.findings.throw_errors();
    HostFacts facts;
    facts.hardware["c0"] = {2, 4, 2, 16000};
    const auto rendering = render(declaration, facts, {}, call.findings);
    validate_config(Config(rendering.files), rendering, {24, 11}, {}, call.findings);
}

void read_only(Call& call) {
    if (call.has("qos") || call.has("accounts")) {
        plan_blank_database(call);
    } else if (call.has("slurmdbd_host")) {
        std::ignore = render_slurmdbd_conf(call.options, "", "auth/munge", "", call.findings);
    } else {
        render_cluster(call);
    }
    call.findings.throw_errors();
}

// A refusal may begin with the user's own words, so its start alone proves nothing.
bool is_catch_all(const Json& diagnostic) {
    const auto summary = diagnostic.value("summary", "");
    return diagnostic.value("kind", "") == "invalid_input" ? summary == "The arguments hold a value of the wrong type."
                                                           : summary.starts_with("The module");
}

} // namespace

void try_input(std::string_view input) {
    static const auto modules = [] {
        auto all = all_modules();
        for (auto& module : all) {
            module.run = read_only;
        }
        return all;
    }();
    LinuxSystem system;
    const auto result = run_module(system, modules, "", std::string(input));
    for (const auto& diagnostic : result.value("diagnosis", Json::array())) {
        require(!is_catch_all(diagnostic), "a refusal names what is wrong");
    }
}

} // namespace slurmwright
