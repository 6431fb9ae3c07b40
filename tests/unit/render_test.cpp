#include "scenario.hpp"
#include "slurm/accounting.hpp"

namespace slurmwright::testing {
namespace {

// A line of the file that a converged scenario has, by its opening.
std::string line_of(Scenario& cluster, const std::string& opening, const std::string& file = slurm_conf) {
    cluster.converge();
    const auto text = "\n" + cluster.controller.disk.at(file);
    return contains(text, "\n" + opening) ? opening + std::string(text_after(text, "\n" + opening, "\n")) : "";
}

} // namespace

TEST_CASE("a nodegroup becomes a node line, a node set and a partition") {
    Scenario cluster("24.11");
    cluster.options["nodegroups"][0].update(Json::parse(R"({"features": "avx, big", "node_params": {"Weight": 5}})"));
    CHECK(line_of(cluster, "NodeName=c") == "NodeName=c[0-1] Features=nodegroup_compute,avx,big State=UNKNOWN "
                                            "RealMemory=9500 Sockets=2 CoresPerSocket=4 ThreadsPerCore=1 Weight=5");
    CHECK(line_of(cluster, "NodeSet") == "NodeSet=nodegroup_compute Feature=nodegroup_compute");
    CHECK(line_of(cluster, "Partition") ==
          "PartitionName=compute Default=YES MaxTime=60-0 State=UP Nodes=nodegroup_compute");
}

TEST_CASE("parameters are written as Slurm needs them, however they were typed") {
    Scenario cluster("24.11");
    cluster.options["config"] = Json::parse(R"({"selecttype": "omit", "PreemptMode": false, "TrackWCKey": "on",
        "DebugFlags": ["Gres", "Steps"], "PrologFlags": "Alloc, NoHold", "KillWait": 30.0, "MailProg": "/a b#c\n",
        "SlurmctldParameters": "idle_on_node_suspend"})");
    CHECK(line_of(cluster, "SelectType").empty());
    CHECK(line_of(cluster, "PreemptMode") == "PreemptMode=OFF");
    CHECK(line_of(cluster, "TrackWCKey") == "TrackWCKey=YES");
    CHECK(line_of(cluster, "DebugFlags") == "DebugFlags=Gres,Steps");
    CHECK(line_of(cluster, "PrologFlags") == "PrologFlags=Alloc,NoHold");
    CHECK(line_of(cluster, "KillWait") == "KillWait=30");
    CHECK(line_of(cluster, "MailProg") == "MailProg=\"/a b\\#c\"");
    CHECK(line_of(cluster, "SlurmctldParameters") == "SlurmctldParameters=idle_on_node_suspend,enable_configless");
}

TEST_CASE("unlike nodes of a group get lines of their own, and like ones share the smallest memory") {
    Scenario cluster("24.11", "c0");
    for (const auto* name : {"d1", "d2", "d3"}) {
        cluster.add_node(name);
    }
    cluster.hosts["d1"].hardware = {1, 2, 2, 50100};
    cluster.hosts["d2"].hardware = {1, 2, 2, 50000};
    cluster.hosts["d3"].hardware = {1, 2, 2, 20000};
    CHECK_THAT(line_of(cluster, "NodeName=d[1-2] "),
               Contains("RealMemory=47500 Sockets=1 CoresPerSocket=2 ThreadsPerCore=2"));
    CHECK_THAT(line_of(cluster, "NodeName=d3 "), Contains("RealMemory=19000"));
    CHECK(cluster.steps().empty());
}

TEST_CASE("memory that differs a little between boots changes nothing, and a new multiplier does") {
    Scenario cluster("24.11");
    cluster.hosts["c0"].hardware.memory_mb -= 3;
    CHECK(cluster.steps().empty());
    cluster.options["ram_multiplier"] = "0.94";
    CHECK_THAT(line_of(cluster, "NodeName=c"), Contains("RealMemory=9397"));
}

TEST_CASE("a node keeps its geometry while that fits, unless it came from the user") {
    Scenario cluster("24.11");
    cluster.hosts["c0"].hardware = {1, 8, 1, 10000};
    CHECK(cluster.steps().empty());
    cluster.options["nodegroups"][0]["node_params"] = {{"CPUs", 3}};
    CHECK_THAT(line_of(cluster, "NodeName=c"), Contains("RealMemory=9500 CPUs=3"));
    cluster.options["nodegroups"][0].erase("node_params");
    CHECK_THAT(line_of(cluster, "NodeName=c1"), Contains("Sockets=2 CoresPerSocket=4"));
}

TEST_CASE("GRES reach slurm.conf, GresTypes and gres.conf") {
    Scenario cluster("24.11");
    cluster.options["nodegroups"] = Json::parse(R"([
        {"name": "compute", "gres": [{"conf": "gpu:a30:2", "file": "/dev/nvidia[0-1]"}, {"conf": "tape:lto:4"}]},
        {"name": "empty", "gres": [{"conf": "fpga:x:1", "file": "/dev/x"}]}])");
    CHECK(line_of(cluster, "GresTypes") == "GresTypes=fpga,gpu,tape");
    CHECK_THAT(line_of(cluster, "NodeName=c"), Contains("Gres=gpu:a30:2,tape:lto:4"));
    CHECK(cluster.controller.disk[gres_conf] == managed_header +
                                                    "AutoDetect=off\n"
                                                    "NodeName=c[0-1] Name=gpu Type=a30 File=/dev/nvidia[0-1]\n"
                                                    "NodeName=c[0-1] Name=tape Type=lto Count=4\n");
}

TEST_CASE("every mistake is reported in one pass, under the user's variable") {
    Scenario cluster("22.05");
    cluster.options["groups"]["hpc_express"] = {"c1"};
    cluster.options.update(Json::parse(R"({
        "nodegroups": [{"name": "compute", "ram_mb": 99999, "node_params": {"Wieght": 1}}, {"name": "express"}, {}],
        "partitions": [{"name": "default", "nodegroups": ["comptue"]}],
        "config": {"SchedulerTyp": "x", "MailProg": "a\nSlurmUser=root", "HashPlugin": "hash/k12"},
        "cgroup_config": {"ConstrainCore": true}})"));
    const auto errors = cluster.refusal();
    CHECK_THAT(errors,
               Contains("openhpc_nodegroups[1]: c1 is in both the nodegroup compute and the nodegroup express"));
    CHECK_THAT(errors, Contains("openhpc_nodegroups[2].name: is required"));
    CHECK_THAT(errors, Contains("openhpc_nodegroups[0]: RealMemory=99999 is more than the 10000 MiB of c[0-1]"));
    CHECK_THAT(errors, Contains("openhpc_nodegroups[0] (Wieght)") && Contains("Did you mean Weight?"));
    CHECK_THAT(errors, Contains("openhpc_partitions[0].name: Slurm reserves") && Contains("Did you mean compute?"));
    CHECK_THAT(errors, Contains("openhpc_config.SchedulerTyp:") && Contains("Did you mean SchedulerType?"));
    CHECK_THAT(errors, Contains("openhpc_config.MailProg:") && Contains("It needs Slurm 24.05"));
    CHECK_THAT(errors, Contains("openhpc_cgroup_config.ConstrainCore:") && Contains("Did you mean ConstrainCores?"));
    CHECK(cluster.plan.assignments.empty());
}

TEST_CASE("a new device that a node lacks is an error") {
    Scenario cluster("24.11");
    cluster.hosts["c1"].probed = {"/dev/nvidia1"};
    cluster.options["nodegroups"][0]["gres"] = Json::parse(R"([{"conf": "gpu:a30:2", "file": "/dev/nvidia[0-1]"}])");
    CHECK_THAT(cluster.refusal(), Contains("gres[0]: gpu:a30:2 needs /dev/nvidia1, missing on c1"));
}

TEST_CASE("a number that YAML may have made of an unquoted time is refused, and plain minutes are not") {
    Scenario cluster("24.11");
    for (const auto& [number, time] : std::map<int, std::string>{
             {36000, "10:00:00"}, {86399, "23:59:59"}, {86340, "23:59:00"}, {4500, "1:15:00"}, {5025, "1:23:45"}}) {
        cluster.options["nodegroups"][0]["maxtime"] = number;
        CHECK_THAT(cluster.refusal(), Contains("unquoted " + time));
    }
    for (const auto& minutes : Json::parse(R"([30, 1440, 4320, 5000, 10080, "36000", "23:59:59"])")) {
        cluster.options["nodegroups"][0]["maxtime"] = minutes;
        CHECK(cluster.refusal().empty());
    }
}

TEST_CASE("a word that YAML made a boolean of means none, or is refused") {
    Scenario cluster("24.11");
    cluster.options["config"] = {{"Epilog", false}, {"Prolog", "no"}, {"MpiDefault", false}};
    CHECK(cluster.steps().empty());
    cluster.options["config"] = {{"Epilog", true}};
    cluster.options["nodegroups"][0]["features"] = {"ib", false};
    cluster.options["nodegroups"][0]["partition_params"] = {{"AllowGroups", false}};
    CHECK_THAT(cluster.refusal(),
               Contains("Epilog: YAML") && Contains("features: YAML") && Contains("AllowGroups: YAML"));
}

TEST_CASE("a partition that is marked as the default wins over those that are not") {
    Scenario cluster("24.11");
    const auto* mark = GENERATE(R"("default": "YES")", R"("partition_params": {"default": true})");
    cluster.options["partitions"] = Json::parse(fmt::format(
        R"([{{"name": "usual", "nodegroups": "compute", {}}}, {{"name": "other", "nodegroups": "compute"}}])", mark));
    cluster.converge();
    CHECK(Config(cluster.controller.disk).default_partition == "usual");
}

TEST_CASE("a key in the wrong file is sent to the right one") {
    Scenario cluster("24.11");
    cluster.options["config"]["PurgeJobAfter"] = "1month";
    CHECK_THAT(cluster.refusal(), Contains("It is a parameter of slurmdbd.conf"));
    Findings findings;
    render_slurmdbd_conf({{"slurmdbd_config", {{"SlurmctldPidFile", "/run/x"}}}}, "openhpc_", {}, findings);
    CHECK_THAT(errors_of(findings), Contains("It belongs in slurm.conf: move it to openhpc_config"));
}

TEST_CASE("a default of ours never moves live state") {
    Scenario cluster("24.11");
    cluster.options["config"] = {{"StateSaveLocation", "/var/spool/slurm"}, {"SlurmdSpoolDir", "/var/spool/slurm"}};
    cluster.converge();
    cluster.options["config"] = Json::object();
    CHECK(cluster.steps().empty());
    CHECK_THAT(cluster.warnings(), Contains("keeps its live StateSaveLocation=/var/spool/slurm"));
}

TEST_CASE("legacy partitions may share nodes, and print their modern form") {
    Scenario cluster("24.11");
    cluster.options.erase("nodegroups");
    cluster.options["slurm_partitions"] =
        Json::parse(R"([{"name": "all", "groups": [{"name": "compute", "ram_mb": 400}]},
                                                          {"name": "quick", "groups": [{"name": "compute"}]}])");
    CHECK_THAT(line_of(cluster, "PartitionName=quick"), Contains("Nodes=c[0-1]"));
    CHECK_THAT(cluster.warnings(), Contains(R"(openhpc_nodegroups: [ { "name": "compute", "ram_mb": 400 } ])"));
}

TEST_CASE("topology follows the inventory, and drops empty switches") {
    Scenario cluster("24.11");
    cluster.options["groups"].update({{"rack1", {"c0", "c1", "ctl"}}, {"rack2", Json::array()}});
    cluster.options["topology"] = Json::parse(R"([{"name": "spine", "switches": ["leaf1", "leaf2"]},
        {"name": "leaf1", "group": "rack1"}, {"name": "leaf2", "group": "rack2"}])");
    cluster.converge();
    CHECK(cluster.controller.disk[topology_conf] ==
          managed_header + "SwitchName=leaf1 Nodes=c[0-1]\nSwitchName=spine Switches=leaf1\n");
    cluster.options["topology"][1] = {{"name", "leaf1"}, {"switches", "spine"}};
    CHECK_THAT(cluster.refusal(), Contains("cycle among leaf1 and spine"));
}

} // namespace slurmwright::testing
