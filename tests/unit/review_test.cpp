#include "cluster/history.hpp"
#include "cluster/observe/records.hpp"
#include "cluster/plan/drift.hpp"
#include "cluster/plan/review.hpp"
#include "scenario.hpp"
#include "scripted_host.hpp"

namespace slurmwright::testing {
namespace {

class HistoryHost : public ScriptedHost {
public:
    bool is_full = false;

    std::string stage(const std::string& path, std::string_view content, const Access& /*access*/) override {
        if (is_full) {
            throw Failure(Diagnostic{.summary = "No space left."});
        }
        files[path + ".new"] = content;
        return path + ".new";
    }
    void rename(const std::string& from, const std::string& to) override { files[to] = files.extract(from).mapped(); }
    PathInfo stat(const std::string& /*path*/) override { return {}; }
    void make_folder(const std::string& /*path*/, const Access& /*access*/) override {}
    void make_lock_file(const std::string& /*path*/) override {}
    Lock try_lock(const std::string& /*path*/, bool /*exclusive*/) override { return std::make_shared<int>(); }

    std::string& history() { return files[records_folder + "/history.jsonl"]; }
};

} // namespace

TEST_CASE("a review shows the changed lines of Slurm's files, and no secret") {
    Scenario cluster("24.11.5");
    cluster.options["config"] = {{"KillWait", 47},
                                 {"AccountingStoragePass", "first-secret"},
                                 {"JobCompLoc", "http://ada:second-secret@127.0.0.1:9200/slurm"}};
    cluster.options["files"] = {{"/etc/slurm/notify", "#!/bin/sh\nTOKEN=third-secret\n"}};
    cluster.steps();
    const auto review = review_of({}, cluster.plan, {}, cluster.findings);
    const auto both = json_text(review) + review_as_markdown(review);
    CHECK(review["result"] == "changes");
    CHECK_THAT(both, Contains("\n+ KillWait=47\n") && Contains("/etc/slurm/notify") && Contains("127.0.0.1:9200"));
    CHECK_THAT(both, !Contains("-secret"));
}

TEST_CASE("no text of a user's becomes markup in a review") {
    Findings findings;
    findings.error("x", "<img src=a> @ada\n# [a](b)");
    Plan plan;
    plan.diffs = {{slurm_conf, "slurm.conf", "", "```\nA=1 # old-password\n"}};
    const auto page = review_as_markdown(review_of({}, plan, {}, findings));
    CHECK_THAT(page, Contains("refused") && Contains(R"(\<img src=a\> \@ada \# \[a\](b))"));
    CHECK_THAT(page, Contains("```diff\n+ ```\n+ A=1\n```\n"));
}

TEST_CASE("drift is a step that changes the cluster, or an entry of a declared kind that nobody declared") {
    Scenario cluster("24.11.5");
    Request request;
    World world;
    world.all_accounts = {
        .qos = {{"normal", {}}, {"extra", {}}},
        .associations = {{{"root"}, {}}, {{"root", "root"}, {}}, {{"lab"}, {}}, {{"lab", "bob"}, {}}}};
    cluster.hosts["c1"].facts = "stale";
    cluster.steps();
    REQUIRE(!cluster.plan.assignments.empty());
    CHECK(find_drift(request, world, cluster.plan).empty());

    request.accounts.associations[{"lab"}];
    CHECK(find_drift(request, world, cluster.plan).at(0).cause == "user bob in account lab");
    request.accounts = {.qos = {{"short", {}}}};
    CHECK(find_drift(request, world, cluster.plan).at(0).cause == "QOS extra");
    cluster.hosts["c1"].daemons[slurmd].enabled = false;
    cluster.steps();
    CHECK(find_drift({}, {}, cluster.plan).at(0).hosts == Strings{"c1"});
}

TEST_CASE("the history ends the entry that a run began, keeps lines that it cannot read, and is bounded") {
    HistoryHost host;
    host.history() = "{\"format\":2}\r\n\n{\"format\":1,\"id\":\"a\",\n";
    note_in_history(host, {"a", "ada@desk", "role", {"one\nline"}});
    note_in_history(host, {.id = "never begun", .ending = Ending::failed});
    note_in_history(host, {.id = "a", .ending = Ending::rolled_back, .detail = "why"});
    const auto lines = words(host.history(), "\n");
    REQUIRE(lines.size() == 3);
    const auto entry = Json::parse(lines[2]);
    CHECK(lines[0] == "{\"format\":2}");
    CHECK((entry["by"] == "ada@desk" && entry["ending"] == "rolled_back" && entry["changes"][0] == "one\nline"));

    host.history() = join(Strings(most_history_entries, "old"), "\n");
    note_in_history(host, {.playbook = "maintain"});
    CHECK(words(host.history(), "\n").size() == most_history_entries);
    CHECK_THAT(host.history(), Contains("maintain"));
    host.is_full = true;
    CHECK_NOTHROW(note_in_history(host, {.playbook = "maintain"}));
}

} // namespace slurmwright::testing
