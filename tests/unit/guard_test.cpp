#include "scenario.hpp"

namespace slurmwright::testing {

TEST_CASE("removing a node is refused for every job that depends on it") {
    Scenario cluster("22.05");
    cluster.remove_node("c1");
    auto job = pending();
    SECTION("running on it") {
        job = running("c[0-1]");
    }
    SECTION("suspended on it") {
        job = running("c1");
        job.state = "SUSPENDED";
    }
    SECTION("requiring it") {
        asks(job).required_nodes = "c1";
    }
    SECTION("in a reservation of only that node") {
        asks(job).reservation = "r";
        cluster.queue.reservations = {{"r", "c1", ""}};
    }
    cluster.queue.jobs = {job};
    CHECK_THAT(cluster.refusal(), Contains("Removing c1 would lose 1") && Contains(job.id + " (ada)"));
    cluster.queue.jobs = {running("c0"), pending()};
    CHECK(cluster.refusal().empty());
}

TEST_CASE("a job may exclude a node that is gone") {
    Scenario cluster(GENERATE("22.05", "24.11"));
    cluster.remove_node("c1");
    cluster.queue.jobs = {pending()};
    asks(cluster.queue.jobs[0]).excluded_nodes = "c1";
    CHECK(cluster.refusal().empty());
}

TEST_CASE("removing a partition is refused for jobs that list it, even where squeue hides that") {
    Scenario cluster("24.11");
    cluster.options["partitions"] = Json::parse(R"([{"name": "compute"}, {"name": "extra", "nodegroups": "compute"}])");
    cluster.converge();
    cluster.options["partitions"].erase(1);
    cluster.queue.jobs = {running("c0"), pending()};
    CHECK(cluster.refusal().empty());
    asks(cluster.queue.jobs[1]).partitions = "compute,extra";
    cluster.queue.partition_lists = saved_name_lists(std::string("x,y\0\0\0\0\x0e"
                                                                 "compute,extra\0",
                                                                 22));
    CHECK_THAT(cluster.refusal(), Contains("partition extra would lose 1 running job: 7 (ada); and 1 pending job: 8"));
}

TEST_CASE("any reconfigure would drop a partition made with scontrol") {
    Scenario cluster("24.11");
    cluster.controller.partitions["adhoc"] = "UP";
    cluster.queue.jobs = {running("c0")};
    asks(cluster.queue.jobs[0]).partitions = "adhoc";
    CHECK(cluster.refusal().empty());
    cluster.options["config"]["KillWait"] = 47;
    CHECK_THAT(cluster.refusal(), Contains("partition adhoc, which no file defines"));
}

TEST_CASE("any reconfigure would end the jobs on a node that is declared down and was resumed, even a silent one") {
    Scenario cluster(GENERATE("22.05", "24.11"));
    cluster.options["config"]["DownNodes"] = "c1";
    cluster.converge();
    cluster.controller.nodes["c1"].state = GENERATE("MIXED", "MIXED+NOT_RESPONDING");
    cluster.options["config"]["KillWait"] = 47;
    cluster.queue.jobs = {running("c1")};
    CHECK_THAT(cluster.refusal(), Contains("Declaring c1 down"));
    cluster.queue.jobs = {running("c0")};
    CHECK(cluster.refusal().empty());
}

TEST_CASE("other GRES threaten only the jobs that hold some") {
    Scenario cluster("24.11");
    cluster.options["nodegroups"][0]["gres"] = Json::parse(R"([{"conf": "gpu:a:1", "file": "/dev/g0"}])");
    cluster.converge();
    cluster.options["nodegroups"][0]["gres"] = Json::parse(R"([{"conf": "gpu:a:2", "file": "/dev/g[0-1]"}])");
    cluster.queue.jobs = {running("c0")};
    CHECK(cluster.refusal().empty());
    asks(cluster.queue.jobs[0]).exclusive = true;
    CHECK_THAT(cluster.refusal(), Contains("Changing the GRES of c[0-1]"));
}

TEST_CASE("settings that jobs depend on are refused under them, and work when idle") {
    const auto [key, value] = GENERATE(table<std::string, std::string>({{"SlurmdSpoolDir", "/elsewhere"},
                                                                        {"PrologFlags", "Alloc"},
                                                                        {"PrologFlags", "NoHold"},
                                                                        {"SelectType", "select/linear"},
                                                                        {"ProctrackType", "proctrack/pgid"},
                                                                        {"MaxJobCount", "2"}}));
    Scenario cluster("24.11");
    cluster.options["config"][key] = value;
    CHECK(cluster.refusal().empty());
    cluster.queue.jobs = {running("c0")};
    cluster.queue.records = 2;
    CHECK_THAT(cluster.refusal(), Contains(key) && Contains("7 (ada)"));
}

TEST_CASE("memory comes to be counted only when no running job has asked for some") {
    Scenario cluster(GENERATE("22.05", "24.11"));
    cluster.options["config"]["SelectTypeParameters"] = "CR_CPU";
    cluster.converge();
    cluster.options["config"]["SelectTypeParameters"] = "CR_Core";
    cluster.queue.jobs = {running("c0"), pending()};
    auto request = *pending().asks;
    request.memory_mb = 50;
    cluster.queue.jobs[0].asks = cluster.queue.jobs[1].asks = std::make_shared<JobRequest>(request);
    CHECK(cluster.refusal().empty());
    cluster.options["config"]["SelectTypeParameters"] = "cr_core_memory";
    CHECK_THAT(cluster.refusal(), Contains("SelectTypeParameters") && Contains("1 running job: 7 (ada)"));
    cluster.queue.jobs = {running("c0")};
    CHECK(cluster.refusal().empty());
}

TEST_CASE("plugins that use no cgroup may change under running jobs") {
    Scenario cluster("22.05");
    cluster.options["config"]["ProctrackType"] = "proctrack/linuxproc";
    cluster.converge();
    cluster.options["config"].update({{"ProctrackType", "proctrack/pgid"}, {"TaskPlugin", "task/affinity"}});
    cluster.options["cgroup_config"]["CgroupMountpoint"] = "/cgroups";
    cluster.queue.jobs = {running("c0")};
    CHECK(cluster.refusal().empty());
}

TEST_CASE("before 23.11 a reconfigure wakes the jobs of the gang scheduler, and a restart does not") {
    Scenario cluster("22.05");
    cluster.options["config"]["PreemptMode"] = "SUSPEND,GANG";
    cluster.converge();
    cluster.options["config"]["PreemptMode"] = "OFF";
    cluster.queue.jobs = {running("c0")};
    cluster.queue.jobs[0].state = "SUSPENDED";
    cluster.queue.rehearsed = {.jobs = {{7, cluster.queue.jobs[0]}}};
    CHECK(cluster.refusal().empty());
    cluster.options["config"]["SchedulerType"] = "sched/builtin";
    CHECK_THAT(cluster.refusal(), Contains("gang scheduling off"));
}

TEST_CASE("before 23.11 a waiting srun cannot reach a node that is new") {
    const std::string release = GENERATE("22.05", "24.11");
    Scenario cluster(release);
    cluster.add_node("c2");
    cluster.queue.jobs = {running("c0"), pending()};
    CHECK(cluster.refusal().empty());
    asks(cluster.queue.jobs[1]).interactive = true;
    CHECK(cluster.refusal().empty() == (release == "24.11"));
    asks(cluster.queue.jobs[1]).required_nodes = "c0";
    CHECK(cluster.refusal().empty());
}

TEST_CASE("cons_res and cons_tres take over each other's jobs") {
    Scenario cluster("22.05");
    cluster.options["config"]["SelectType"] = "select/cons_res";
    cluster.converge();
    cluster.options["config"]["SelectType"] = "select/cons_tres";
    cluster.queue.jobs = {running("c0"), pending()};
    CHECK(cluster.refusal().empty());
}

TEST_CASE("changes whose harm shows later are refused for just the jobs that they reach") {
    Scenario cluster("24.11");
    cluster.options["config"] = {{"PreemptMode", "SUSPEND,GANG"}, {"OverTimeLimit", 60}};
    cluster.converge();
    cluster.queue.now = 10000;
    auto job = running("c0");
    SECTION("gang scheduling") {
        cluster.options["config"]["PreemptMode"] = "OFF";
        job.state = "SUSPENDED";
    }
    SECTION("overtime") {
        cluster.options["config"]["OverTimeLimit"] = 1;
        job.ends = 9000;
    }
    SECTION("a port that srun keeps") {
        cluster.options["config"]["SlurmdPort"] = 7818;
        job = pending();
        asks(job).interactive = true;
    }
    SECTION("an address where no slurmd answers") {
        cluster.options["nodegroups"][0]["node_params"] = {{"NodeAddr", "c[0-1]-ib"}};
        cluster.queue.out_of_reach = {"c0"};
    }
    SECTION("fewer tasks on a node") {
        cluster.options["config"]["MaxTasksPerNode"] = 2;
        asks(job).tasks = 3;
    }
    SECTION("no room for a dynamic node") {
        cluster.options["config"]["MaxNodeCount"] = 3;
        cluster.controller.nodes["d0"] = {.name = "d0", .state = "MIXED+DYNAMIC_NORM", .slurmd_started = 1};
        job = running("d0");
    }
    cluster.queue.jobs = {running("c1")};
    CHECK(cluster.refusal().empty());
    cluster.queue.jobs = {job};
    CHECK_THAT(cluster.refusal(), Contains(job.id + " (ada)"));
}

TEST_CASE("a controller that cannot save its queue is not reloaded") {
    Scenario cluster("24.11");
    cluster.controller.state_folders["/var/spool/slurmctld"].full = true;
    CHECK(cluster.refusal().empty());
    cluster.options["config"]["KillWait"] = 41;
    CHECK_THAT(cluster.refusal(), Contains("/var/spool/slurmctld") && Contains("full"));
}

TEST_CASE("state that another controller ran on is taken over only where that one is seen to be off") {
    Scenario cluster("24.11");
    cluster.controller.serving = cluster.controller.host.daemons[slurmctld].running = false;
    cluster.controller.state_folders["/var/spool/slurmctld"].primary = "old";
    CHECK_THAT(cluster.refusal(), Contains("that of the controller old"));
    cluster.hosts["old"] = {.stray_controller = true};
    cluster.hosts["old"].daemons[munge].installed = true;
    CHECK_THAT(cluster.refusal(), Contains("slurmctld on old runs or starts at boot"));
    cluster.hosts["old"].stray_controller = false;
    CHECK(cluster.refusal().empty());
}

TEST_CASE("a cluster loses its last node only on purpose") {
    Scenario cluster("24.11");
    cluster.remove_node("c0");
    cluster.remove_node("c1");
    CHECK_THAT(cluster.refusal(), Contains("c[0-1], and leave the cluster without a node"));
    cluster.options["on_busy"] = "force";
    CHECK(cluster.refusal().empty());
}

TEST_CASE("a moved state folder is copied while the controller is stopped") {
    Scenario cluster("24.11");
    cluster.options["config"]["StateSaveLocation"] = "/srv/state";
    cluster.queue.jobs = {running("c0"), pending()};
    CHECK(cluster.refusal().empty());
    CHECK_THAT(join(cluster.steps(), "; "), Contains("ctl: stop slurmctld; ctl: copy the controller's state to "
                                                     "/srv/state; ctl: write slurm.conf; ctl: start slurmctld"));
}

TEST_CASE("drain and force go ahead, but a drain cannot help a job that needs the node") {
    Scenario cluster("24.11");
    cluster.remove_node("c1");
    cluster.queue.jobs = {running("c1")};
    cluster.options["on_busy"] = GENERATE("drain", "force");
    CHECK(cluster.refusal().empty());
    CHECK(cluster.plan.at_risk == Strings{"Removing c1 would lose 1 running job: 7 (ada)."});
    asks(cluster.queue.jobs.emplace_back(pending())).required_nodes = "c1";
    CHECK(cluster.refusal().empty() == (cluster.options["on_busy"] == "force"));
}

TEST_CASE("a new munge key needs every busy host in the batch") {
    Scenario cluster("24.11");
    cluster.options["munge_key_b64"] = to_base64(std::string(shortest_key, 'n')) + "\n";
    cluster.queue.jobs = {running("c1")};
    CHECK(cluster.steps() == Strings{"c[0-1],ctl: write /etc/munge/munge.key", "c[0-1],ctl: restart munge"});
    cluster.limit = {"ctl", "c0"};
    CHECK_THAT(cluster.refusal(), Contains("munge key without c1 in this batch would lose"));
    cluster.controller.nodes["c1"].state = "MIXED+NOT_RESPONDING";
    CHECK_THAT(cluster.refusal(), Contains("munge key without c1 in this batch would lose"));
    cluster.controller.serving = cluster.controller.host.daemons[slurmctld].running = false;
    cluster.controller.nodes.clear();
    CHECK_THAT(cluster.refusal(), Contains("munge key without c1 in this batch may lose"));
}

TEST_CASE("a new munge key does not keep a restarted controller from telling its nodes") {
    Scenario cluster("22.05");
    cluster.options["munge_key_b64"] = to_base64(std::string(shortest_key, 'n'));
    cluster.options["config"]["MaxJobCount"] = 20000;
    CHECK(contains(cluster.steps(), "ctl: reconfigure slurmctld"));
}

TEST_CASE("with the controller down, the queue is unknown and not empty") {
    Scenario cluster("24.11");
    cluster.remove_node("c1");
    cluster.controller.serving = cluster.controller.host.daemons[slurmctld].running = false;
    cluster.controller.loaded.reset();
    CHECK_THAT(join(cluster.steps(), "; "),
               Contains("ctl: start slurmctld on its previous configuration; ctl: check that "
                        "no job is lost; ctl: write slurm.conf; ctl: reconfigure slurmctld"));
}

TEST_CASE("a controller without its state is not started, unless nothing says that it had any") {
    Scenario cluster("24.11");
    cluster.controller.serving = cluster.controller.host.daemons[slurmctld].running = false;
    auto& folder = cluster.controller.state_folders["/var/spool/slurmctld"] = {.exists = true, .writable = true};
    CHECK_THAT(cluster.refusal(), Contains("holds no saved state, but slurmctld has served a cluster"));
    cluster.controller.record = {};
    cluster.controller.loaded.reset();
    CHECK(cluster.refusal().empty());
    folder.missing_volume = "/var/spool";
    CHECK_THAT(cluster.refusal(), Contains("/var/spool, which is not mounted"));
    cluster.hosts["c0"].runs_jobs = true;
    CHECK_THAT(cluster.refusal(), Contains("holds no saved state, but jobs still run on c0"));
}

} // namespace slurmwright::testing
