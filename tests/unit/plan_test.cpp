#include "cluster/plan/narrow.hpp"
#include "cluster/plan/next.hpp"
#include "cluster/plan/wanted_state.hpp"
#include "scenario.hpp"

namespace slurmwright::testing {

TEST_CASE("a converged cluster has no plan") {
    Scenario cluster(GENERATE("22.05", "24.11", "27.05"));
    CHECK(cluster.steps().empty());
    CHECK(cluster.plan.assignments.empty());
}

TEST_CASE("another spelling of the same cluster changes nothing") {
    Scenario cluster("22.05");
    cluster.options["config"] = {{"DebugFlags", "Gres,Steps"}, {"KillWait", 30}};
    cluster.converge();
    cluster.options["config"] = {{"killwait", "0x1e"}, {"DebugFlags", {"steps", "gres"}}, {"SlurmctldPort", 6817}};
    cluster.options["groups"]["hpc_compute"] = {"c1", "c0"};
    cluster.options["nodegroups"][0]["maxtime"] = "1440:00:00";
    CHECK(cluster.steps().empty());
}

TEST_CASE("a user's own text is written as given, and a new comment in it moves no daemon") {
    Scenario cluster("22.05");
    cluster.options["templates"][slurm_conf] = "# ours\r\n" + cluster.controller.disk[slurm_conf];
    CHECK(cluster.steps() == Strings{"ctl: write slurm.conf"});
}

TEST_CASE("a plain parameter takes a reconfigure") {
    Scenario cluster(GENERATE("22.05", "24.11"));
    cluster.options["config"]["KillWait"] = 47;
    CHECK(cluster.steps() == Strings{"ctl: write slurm.conf", "ctl: reconfigure slurmctld", "c[0-1]: check slurmd"});
}

TEST_CASE("a key that 22.05 reads at start restarts only the controller, which then tells the nodes") {
    Scenario cluster("22.05");
    cluster.options["config"]["MaxJobCount"] = 20000;
    CHECK(cluster.steps() == Strings{"ctl: write slurm.conf", "ctl: restart slurmctld", "ctl: reconfigure slurmctld",
                                     "c[0-1]: check slurmd"});
}

TEST_CASE("a key that no table knows takes the stronger action") {
    Scenario cluster("27.05");
    cluster.options["config"]["FutureKey"] = 1;
    CHECK(cluster.steps() == Strings{"ctl: check that no job is lost", "ctl: write slurm.conf",
                                     "ctl: restart slurmctld", "c0: restart slurmd", "c1: restart slurmd",
                                     "ctl: resume what this role drained"});
}

TEST_CASE("a new node restarts nothing on 24.11, and the controller first on 22.05") {
    const auto adding = [](const std::string& release) {
        Scenario cluster(release);
        cluster.hosts["c0"].runs_jobs = true;
        cluster.add_node("c2");
        auto steps = cluster.steps();
        std::erase_if(
            steps, [](const std::string& step) { return !contains(step, "start slurm") && !contains(step, "reconf"); });
        return steps;
    };
    CHECK(adding("24.11") == Strings{"ctl: reconfigure slurmctld", "c2: start slurmd"});
    CHECK(adding("22.05") ==
          Strings{"ctl: restart slurmctld", "c1: restart slurmd", "c2: start slurmd", "c0: restart slurmd"});
}

TEST_CASE("on 22.05 a node's new group restarts the controller, and a new feature does not") {
    Scenario cluster("22.05");
    cluster.options["nodegroups"][0]["features"] = "fast";
    CHECK_FALSE(contains(cluster.steps(), "ctl: restart slurmctld"));
    cluster.options["groups"] = {{"hpc_compute", {"c0"}}, {"hpc_other", {"c1"}}};
    cluster.options["nodegroups"].push_back({{"name", "other"}});
    CHECK(contains(cluster.steps(), "ctl: restart slurmctld"));
}

TEST_CASE("on 22.05 slurmd stops before the controller learns of other hardware") {
    Scenario cluster("22.05", "c0");
    cluster.options["nodegroups"][0]["node_params"] = {{"CpuSpecList", "0-1"}};
    cluster.converge();
    cluster.options["nodegroups"][0]["node_params"] = {{"CpuSpecList", "0"}};
    CHECK(cluster.steps() ==
          Strings{"c0: stop slurmd", "ctl: write slurm.conf", "ctl: restart slurmctld", "c0: restart slurmd"});
}

TEST_CASE("on 22.05 a change that could end every slurmd is never pushed untried") {
    Scenario cluster("22.05");
    cluster.limit = {"ctl"};
    cluster.options["config"]["PluginDir"] = "/opt/plugins";
    CHECK(cluster.steps() == Strings{"ctl: write slurm.conf", "ctl: restart slurmctld"});
    CHECK_THAT(cluster.warnings(), Contains("slurmd on c[0-1] still needs a restart"));

    const auto proved = cluster.controller.record.verified;
    cluster.converge();
    cluster.controller.record.verified = proved;
    cluster.options["config"]["KillWait"] = 47;
    CHECK(cluster.steps() == Strings{"ctl: write slurm.conf", "ctl: restart slurmctld"});
}

TEST_CASE("drift is mended where it is") {
    Scenario cluster("24.11");
    SECTION("a stopped slurmd") {
        cluster.hosts["c1"].daemons[slurmd].running = false;
        CHECK(cluster.steps() == Strings{"c1: start slurmd"});
    }
    SECTION("a replaced program") {
        cluster.hosts["c0"].daemons[slurmd].program_replaced = true;
        CHECK(cluster.steps() == Strings{"c0: restart slurmd"});
    }
    SECTION("but not a daemon that is only slow") {
        cluster.hosts["c0"].daemons[slurmd].answers = false;
        CHECK(cluster.steps() == Strings{"c0: restart slurmd"});
        cluster.hosts["c0"].daemons[slurmd].busy = true;
        CHECK(cluster.steps().empty());
    }
    SECTION("a munged with an older key") {
        cluster.hosts["c0"].daemons[munge].loaded.digest = "older";
        CHECK(cluster.steps() == Strings{"c0: restart munge"});
    }
    SECTION("an edit that no daemon has read") {
        cluster.controller.disk[slurm_conf] += "KillWait=1\n";
        CHECK(cluster.steps() == Strings{"ctl: write slurm.conf"});
    }
    SECTION("a run that was killed after it wrote the file") {
        cluster.options["config"]["KillWait"] = 47;
        cluster.controller.disk[slurm_conf] += "KillWait=47\n";
        CHECK(cluster.steps() == Strings{"ctl: reconfigure slurmctld", "c[0-1]: check slurmd"});
    }
    SECTION("but not an admin's drain") {
        cluster.controller.nodes["c0"] = {.name = "c0", .state = "IDLE+DRAIN", .reason = "fan", .slurmd_started = 1};
        CHECK(cluster.steps().empty());
    }
}

TEST_CASE("a node that has yet to register with a controller that just started is not taken for a silent one") {
    Scenario cluster(GENERATE("22.05", "24.11"));
    cluster.controller.just_started = true;
    auto& node = cluster.controller.nodes["c1"];
    node = {.name = "c1", .state = GENERATE("UNKNOWN", "MIXED", "ALLOCATED", "ALLOCATED+DRAIN", "DOWN")};
    SECTION("its slurmd is left alone, until the controller gives up on it") {
        CHECK(cluster.steps().empty());
        node.state += "+NOT_RESPONDING";
        CHECK(cluster.steps() == Strings{"c1: restart slurmd"});
    }
    SECTION("or gave up on it before") {
        node = {.name = "c1", .state = "DOWN", .reason = "Not responding"};
        CHECK(cluster.steps() == Strings{"c1: restart slurmd"});
    }
    SECTION("or it answers pings, and never registers") {
        cluster.controller.just_started = false;
        node.state = "MIXED";
        CHECK(cluster.steps() == Strings{"c1: restart slurmd"});
    }
    SECTION("a restart that it misses is remembered") {
        cluster.options["config"]["SlurmdSpoolDir"] = "/var/spool/elsewhere";
        cluster.limit = {"ctl", "c0"};
        CHECK(cluster.refusal().empty());
        CHECK_THAT(cluster.warnings(), Contains("slurmd on c1 still needs a restart"));
    }
}

TEST_CASE("a controller that restarts passes the change to nodes outside the play that have yet to register") {
    Scenario cluster("22.05", "c0");
    cluster.controller.just_started = true;
    auto& node = cluster.controller.nodes["c0"];
    node = {.name = "c0", .state = GENERATE("UNKNOWN", "MIXED")};
    cluster.options["config"]["MaxJobCount"] = 20000;
    cluster.limit = {"ctl"};
    CHECK(cluster.steps() == Strings{"ctl: write slurm.conf", "ctl: restart slurmctld", "ctl: reconfigure slurmctld"});
    node.state += "+NOT_RESPONDING";
    CHECK(cluster.steps() == Strings{"ctl: write slurm.conf", "ctl: restart slurmctld"});
}

TEST_CASE("hosts outside the play keep their definitions, and an unseen one takes its group's") {
    Scenario cluster("24.11");
    cluster.limit = {"ctl"};
    CHECK(cluster.steps().empty());
    cluster.add_node("c2");
    CHECK_THAT(cluster.warnings(), Contains("c2 never took part in a run"));
    cluster.options["groups"]["hpc_gpu"] = {"g0"};
    cluster.options["nodegroups"].push_back({{"name", "gpu"}});
    CHECK_THAT(cluster.refusal(), Contains("hardware of the nodegroup gpu is unknown") && Contains("--limit"));
}

TEST_CASE("a controller outside the play changes only as far as the play's nodes need") {
    Scenario cluster("24.11");
    cluster.options["config"]["KillWait"] = 47;
    cluster.limit = {"c1"};
    CHECK(cluster.steps().empty());
    cluster.add_node("c2");
    cluster.limit = {"c2"};
    CHECK_THAT(cluster.warnings(), Contains("wait for a run that includes it: KillWait"));
    const Config narrowed(Files{{slurm_conf, cluster.plan.diffs.back().after}});
    CHECK(narrowed.partitions.at("compute").nodes == Strings{"c0", "c1", "c2"});
    CHECK_FALSE(narrowed.settings.contains("killwait"));
}

TEST_CASE("versions that cannot take over are refused before anything starts") {
    Scenario cluster("24.11");
    cluster.controller.state_folders["/var/spool/slurmctld"].release = Version{22, 5};
    CHECK_THAT(cluster.refusal(), Contains("from Slurm 22.05 to 24.11 is outside"));
    cluster.controller.state_folders["/var/spool/slurmctld"].release = Version{25, 5};
    CHECK_THAT(cluster.refusal(), Contains("downgrade"));
    cluster.controller.state_folders["/var/spool/slurmctld"].release = Version{23, 2};
    cluster.hosts["c1"].daemons[slurmd].version = "25.05.1";
    CHECK_THAT(cluster.refusal(), Contains("slurmd on c1 is Slurm 25.05, newer") && !Contains("upgrade of"));
}

TEST_CASE("under --limit, a line that moves keeps what DEFAULT lines gave it, and takes nothing from others") {
    const auto declare = [](int weight, const std::string& more) {
        return config_from(
            fmt::format("NodeName=DEFAULT RealMemory=100\nNodeName=c0 Weight={}\n"
                        "NodeName=DEFAULT RealMemory=200 TmpDisk=5\nNodeName=c1\n"
                        "PartitionName=DEFAULT MaxTime=10\n{}PartitionName=DEFAULT MaxTime=20 MaxNodes=1\n"
                        "PartitionName=old Nodes=c1\n",
                        weight, more));
    };
    const auto declared = declare(2, "PartitionName=new Nodes=c0\n");
    const Config narrowed(narrow_to_nodes(declare(1, ""), declared, {"c0"}));
    for (const auto* name : {"c0", "c1"}) {
        CHECK(narrowed.node(name)->definition->meaning == declared.node(name)->definition->meaning);
    }
    CHECK(narrowed.partitions.at("new").fields == declared.partitions.at("new").fields);
    CHECK(narrowed.partitions.at("old").fields == declared.partitions.at("old").fields);
}

TEST_CASE("under --limit, a partition keeps its rule for nodes as long as that gives the right ones") {
    const std::string partitions = "NodeSet=big Feature=big\nPartitionName=a Nodes=ALL\nPartitionName=b Nodes=big\n";
    const auto current = config_from("NodeName=c0 Features=big\n" + partitions + "PartitionName=c Nodes=ALL\n");
    const auto declared = config_from("NodeName=c[0-2] Features=big\n" + partitions + "PartitionName=c Nodes=c0\n");
    CHECK_THAT(narrow_to_nodes(current, declared, {"c1"}).at(slurm_conf),
               Contains("=a Nodes=ALL\n") && Contains("=b Nodes=big\n") && Contains("=c Nodes=c0\n"));
}

TEST_CASE("what Slurm would pass over is refused, unless the live cluster has it already") {
    Scenario cluster("24.11");
    const auto [key, value] =
        GENERATE(std::pair{"NodeName", "spare Gres=gpu:1"}, std::pair{"NodeSet", "old Nodes=gone"});
    cluster.options["config"] = {{key, value}};
    CHECK_THAT(cluster.refusal(), Contains("gpu is not in GresTypes") || Contains("gone, which no line defines"));

    const auto live = config_from(fmt::format("{}={}\n", key, value));
    Findings findings;
    validate_passed_over(config_from(fmt::format("KillWait=47\n{}={}\n", key, value)), live, {}, findings);
    CHECK(findings.errors.empty());
    CHECK(findings.warnings.size() == 1);
}

TEST_CASE("before 24.11 a slurmd that comes back into the inventory is stopped before any reconfigure") {
    Scenario cluster("22.05");
    const auto away = cluster.hosts["c1"];
    cluster.remove_node("c1");
    cluster.converge();
    cluster.add_node("c1");
    cluster.hosts["c1"] = away;
    const auto steps = cluster.steps();
    CHECK(steps.front() == "c1: stop slurmd");
    CHECK(contains(steps, "c1: restart slurmd"));
    cluster.limit = {"ctl"};
    cluster.steps();
    CHECK(cluster.plan.state.controller.unseen_nodes == "c1");
}

TEST_CASE("a run without the controller takes no declared file away, though no record says that it is ours") {
    Scenario cluster("24.11");
    cluster.hosts["c1"].site_files = {"/etc/slurm/prolog"};
    cluster.limit = {"c1"};
    CHECK(cluster.steps() == Strings{"c1: return /etc/slurm/prolog to what it was before it was declared"});
    cluster.options["files"]["/etc/slurm/prolog"] = "#!/bin/sh\n";
    CHECK(cluster.steps().empty());
}

TEST_CASE("a 22.05 slurmctld that may hold another file is restarted, where a reconfigure is too risky") {
    Scenario cluster("22.05");
    const auto proved = cluster.controller.record.verified;
    cluster.options["files"]["acct_gather.conf"] = "EnergyIPMIFrequency=20\n";
    cluster.converge();
    cluster.controller.record.verified = proved;
    CHECK_FALSE(contains(cluster.steps(), "ctl: restart slurmctld"));
    cluster.controller.unloaded = "it may have read another acct_gather.conf";
    CHECK(contains(cluster.steps(), "ctl: restart slurmctld"));
}

TEST_CASE("a node that missed a change is guarded when it catches up") {
    Scenario cluster(GENERATE("22.05", "24.11"));
    const auto behind = cluster.hosts["c1"];
    cluster.options["config"]["SlurmdSpoolDir"] = "/var/spool/elsewhere";
    cluster.converge();
    cluster.hosts["c1"] = behind;
    cluster.queue.jobs = {running("c0")};
    CHECK(cluster.refusal().empty());
    cluster.queue.jobs = {running("c1")};
    CHECK(contains(cluster.refusal(), "SlurmdSpoolDir"));
}

TEST_CASE("the way back has the files that the change removed") {
    Scenario cluster("24.11");
    cluster.options["files"]["acct_gather.conf"] = "EnergyIPMIFrequency=20\n";
    cluster.converge();
    const auto before = cluster.controller.record;
    cluster.options.erase("files");
    cluster.options["config"]["KillWait"] = 47;
    cluster.converge();
    cluster.controller.record.verified = before.verified;
    cluster.controller.record.loaded_generation = 2;
    const RunState run{.phase = Phase::roll_back, .run = {.settled_generation = 1}, .owned_before = before.owned};
    CHECK(previous_target({}, cluster.controller, run).after.files == before.loaded);
}

TEST_CASE("the way back waits for the nodes that the change removed or cut off") {
    Scenario cluster(GENERATE("22.05", "24.11"));
    SECTION("removed") {
        cluster.remove_node("c1");
    }
    SECTION("cut off") {
        cluster.options["config"]["SlurmctldPort"] = 6900;
        cluster.limit = {"ctl", "c0"};
    }
    REQUIRE(cluster.refusal().empty());
    const Outcome killed{.host = "ctl", .wave = Wave::controller, .halts = true, .error = "killed"};
    CHECK(next(cluster.plan.state, {killed}, {}).state.setback.served == "c[0-1]");
}

TEST_CASE("a rollback either restores slurmdbd.conf or says why it stays") {
    const std::string path = "/etc/slurm/slurmdbd.conf";
    World world{.hosts = {{.hosts = {"db"}, .duties = {.daemons = {slurmdbd}}}}};
    auto& seen = world.hosts[0];
    seen.previous.files[path] = {{.exists = true, .digest = "old"}};
    seen.files[path] = {{.exists = true, .digest = "new"}};
    auto& was = seen.previous.daemons[slurmdbd] = {.running = true, .answers = true};
    auto& now = seen.daemons[slurmdbd] = was;
    RunState run{.phase = Phase::roll_back, .run = {.conf_path = "/etc/slurm/slurm.conf"}};
    std::string reason;
    SECTION("it worked") {}
    SECTION("it was silent") {
        was.answers = false;
        reason = "did not answer before it";
    }
    SECTION("it was stopped") {
        was = {};
        reason = "did not answer before it";
    }
    SECTION("it converts") {
        now.converting = true;
        reason = "is converting";
    }
    SECTION("its program is new") {
        now.program_replaced = true;
        reason = "without a backup";
    }
    SECTION("it stopped short of a conversion") {
        now = {};
        run.setback.conversion_due = true;
        reason = "without a backup";
    }
    const Request request;
    const Aim aim{request, world, run};
    Findings findings;
    CHECK(wanted_daemon(aim, slurmdbd, seen, "db", findings).files.contains(path) == reason.empty());
    const auto left = join(files_left_changed(aim), "\n");
    CHECK(left.empty() == reason.empty());
    CHECK(contains(left, reason));
}

TEST_CASE("the fences of a run that still renews them are left alone, and those of one that is over are lifted") {
    Scenario cluster("24.11");
    cluster.controller.record.fences = {.nodes = {"c0"}, .owner = "another", .renewed_at = 995};
    CHECK(cluster.steps().empty());
    cluster.options["config"]["KillWait"] = 47;
    CHECK_THAT(cluster.refusal(), Contains("another run"));
    cluster.controller.record.fences.renewed_at = 900;
    cluster.controller.record.fences.play = "suspended";
    cluster.options["other_plays"] = {"suspended"};
    CHECK_THAT(cluster.refusal(), Contains("another run"));
    cluster.options.erase("other_plays");
    CHECK(cluster.steps().back() == "ctl: resume what this role drained");
}

} // namespace slurmwright::testing
