#include "scenario.hpp"
#include "slurm/rehearsal_config.hpp"

namespace slurmwright::testing {
namespace {

std::string rehearsed_risks(const Workload& workload, const LiveNodes& live = {}) {
    Strings texts;
    std::ranges::transform(find_risks({rehearsed_hazard(workload, live)}, workload), std::back_inserter(texts),
                           &Risk::text);
    return join(texts, "\n");
}

} // namespace

TEST_CASE("a job that the rehearsal ends, requeues or forgets is lost, and one that was not yet saved is unknown") {
    Workload workload{{{running("c0")}}};
    workload.jobs[0].submitted = 100;
    auto& rehearsed = workload.rehearsed.emplace();
    rehearsed.nodes["c0"] = {.name = "c0", .state = "ALLOCATED"};
    CHECK(workload.fate_of(workload.jobs[0]).is_unknown());
    rehearsed.complete_until = 100;
    CHECK_THAT(rehearsed_risks(workload), Contains("7 (ada), since slurmctld forgot them"));

    auto& twin = rehearsed.jobs[7] = workload.jobs[0];
    CHECK(rehearsed_risks(workload).empty());
    twin.state = "NODE_FAIL";
    twin.reason = "NodeDown";
    CHECK_THAT(rehearsed_risks(workload), Contains("ended them (NodeDown)"));
    twin.state = "PENDING";
    twin.restarts = 1;
    CHECK_THAT(rehearsed_risks(workload), Contains("requeued"));

    twin.restarts = 0; // it started after the last save, so its node speaks for it
    const auto live = rehearsed.nodes;
    CHECK(rehearsed_risks(workload, live).empty());
    rehearsed.nodes["c0"].state = "DOWN";
    CHECK_THAT(rehearsed_risks(workload, live), Contains("lost c0"));
}

TEST_CASE("a parameter that no table knows is refused under jobs, unless they come through the rehearsal") {
    const auto before = config_from("");
    const auto after = config_from("OfTheFuture=1\n");
    const auto hazards = find_hazards(before, after, {});
    Workload workload{{{pending()}}};
    CHECK(find_risks(hazards, workload).size() == 1);
    workload.rehearsed = {.jobs = {{8, pending()}}};
    CHECK(find_risks(hazards, workload).empty());
}

TEST_CASE("the rehearsal's slurm.conf has no database, no peer, no address and none of the site's programs") {
    const auto config = config_from(
        "SlurmctldHost=spare(10.0.0.2)\nAccountingStorageType=accounting_storage/slurmdbd\nPrologFlags=Alloc\n"
        "EpilogSlurmctld=/site/a ResumeProgram=/site/b\nSlurmctldPrimaryOnProg=/site/c\nResvProlog=/site/d\n"
        "JobCompType=jobcomp/script JobCompLoc=/site/e\nSchedulerParameters=sched_interval=5\n"
        "NodeName=c[0-1] NodeAddr=10.0.0.[3-4] CPUs=4\nPartitionName=all Nodes=c[0-1] QOS=short MaxTime=5\n");
    const auto text = rehearsal_conf(config, "ctl", "/bin/true");
    CHECK_THAT(text, !Contains("/site") && !Contains("10.0.0") && !Contains("slurmdbd") && !Contains("short"));
    const Config rehearsed(Files{{slurm_conf, text}});
    CHECK(rehearsed.faults.empty());
    CHECK(rehearsed.value("PrologFlags") == "Alloc");
    CHECK(rehearsed.value("SchedulerParameters").starts_with("sched_interval=-1,"));
    CHECK(rehearsed.nodes.at(1).definition->meaning == config.nodes.at(1).definition->meaning);
    CHECK(rehearsed.partition("all")->fields == Fields{{"maxtime", "5"}});
}

TEST_CASE("the rehearsal calls its unreachable nodes along one branch, whatever width the site has") {
    for (const auto* lines : {"", "treewidth=50\n"}) {
        const auto text = rehearsal_conf(config_from(lines), "ctl", "/bin/true");
        CHECK(Config(Files{{slurm_conf, text}}).value("TreeWidth") == "1");
    }
}

TEST_CASE("the rehearsal has a scheduler's log exactly if the site has, since SlurmSchedLogLevel demands one") {
    const auto log_of = [](const std::string& lines) {
        const auto text = rehearsal_conf(config_from(lines), "ctl", "/bin/true");
        return Config(Files{{slurm_conf, text}}).value("SlurmSchedLogFile");
    };
    CHECK(log_of("SlurmSchedLogLevel=1\nSlurmSchedLogFile=/site/log\n") == "/dev/null");
    CHECK(log_of("SlurmSchedLogLevel=1\n").empty());
}

} // namespace slurmwright::testing
