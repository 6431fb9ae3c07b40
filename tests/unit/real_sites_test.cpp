#include "scenario.hpp"
#include "slurm/accounting.hpp"
#include "slurm/host_names.hpp"

namespace slurmwright::testing {
namespace {

const Config& converged(Scenario& cluster) {
    cluster.converge();
    return Config::of(cluster.controller.disk);
}

// The cluster runs on this slurm.conf, and no run of ours has met it.
void run_by_hand(Scenario& cluster, const std::string& lines) {
    cluster.controller.record = {};
    cluster.controller.loaded = cluster.controller.disk = config_from(lines).files;
}

} // namespace

TEST_CASE("CPUs beats Procs on a node line, as in Slurm") {
    const auto config = config_from("NodeName=a CPUs=4 Procs=8\nNodeName=b Procs=8 CPUs=4\nNodeName=c Procs=8\n");
    CHECK(config.node("a")->definition->geometry.cpus == 4);
    CHECK(config.node("b")->definition->geometry.cpus == 4);
    CHECK(config.node("c")->definition->geometry.cpus == 8);
}

TEST_CASE("addresses pair with a group's hosts in inventory order, whatever lines they end up on") {
    Scenario cluster("24.11", "z1,a1,m1");
    cluster.options["nodegroups"][0]["node_params"] = {{"NodeAddr", "127.0.0.[1-3]"}};
    cluster.options["nodes"] = {{"a1", {{"Weight", 9}}}};
    const auto& config = converged(cluster);
    CHECK(config.node("z1")->address == "127.0.0.1");
    CHECK(config.node("a1")->address == "127.0.0.2");
    CHECK(config.node("m1")->address == "127.0.0.3");
    CHECK(config.node("a1")->field("weight") == "9");
    CHECK(config.node("m1")->field("weight").empty());

    cluster.options["nodegroups"][0]["node_params"] = {{"NodeAddr", "127.0.0.[1-2]"}};
    CHECK_THAT(cluster.refusal(), Contains("has 2 values for the 3 nodes z1,a1,m1"));
}

TEST_CASE("a later entry for a single node wins, and one for no node draws a warning") {
    Scenario cluster("24.11");
    cluster.options["nodes"] = Json::parse(
        R"({"c[0-1]": {"weight": "2", "NodeName": "n[5-6]"}, "c1": {"Weight": 3, "RealMemory": 500}, "c7": {"Weight": 1}})");
    CHECK_THAT(cluster.warnings(), Contains("openhpc_nodes has values for c7"));
    const auto& config = converged(cluster);
    CHECK(config.partition("compute")->nodes == Strings{"n5", "n6"});
    CHECK(config.node("n5")->field("weight") == "2");
    CHECK(config.node("n6")->field("weight") == "3");
    CHECK(config.node("n6")->field("realmemory") == "500");
    CHECK(config.node("n6")->hostname == "c1");
}

TEST_CASE("qualified inventory names work on hosts with short names") {
    Scenario cluster("24.11", "c0.example.org");
    cluster.options["slurm_backup_control_hosts"] = {"ctl2.example.org"};
    const auto& config = converged(cluster);
    CHECK(config.value("SlurmctldHost") == "ctl,ctl2(ctl2.example.org)");
    REQUIRE(config.node_on_host("c0") != nullptr);
    CHECK(config.node_on_host("c0")->reached_at() == "c0.example.org");
    CHECK(is_found_as_localhost(*config.node_on_host("c0"), "c0"));
}

TEST_CASE("a live node keeps its short name under a qualified inventory name") {
    Scenario cluster("24.11", "c0.example.org");
    run_by_hand(cluster, "NodeName=c0\nPartitionName=compute Nodes=c0\n");
    CHECK(converged(cluster).node_names() == Strings{"c0"});
}

TEST_CASE("Cores and Links are given for all devices, or for each") {
    Scenario cluster("24.11", "c0");
    auto& gres = cluster.options["nodegroups"][0]["gres"];
    gres = Json::parse(R"([{"conf": "gpu:2", "file": "/dev/g[0-1]", "cores": "0-3"}])");
    CHECK_THAT(converged(cluster).files.at(gres_conf), Contains("Name=gpu File=/dev/g[0-1] Cores=0-3\n"));
    gres[0].update(Json::parse(R"({"cores": ["0-3", "4-7"], "links": ["-1, 2", "2,-1"]})"));
    CHECK_THAT(converged(cluster).files.at(gres_conf),
               Contains("File=/dev/g0 Cores=0-3 Links=-1,2\n") && Contains("File=/dev/g1 Cores=4-7 Links=2,-1\n"));
    gres[0]["cores"].push_back("8");
    CHECK_THAT(cluster.refusal(), Contains("has 3 values for 2 devices"));
}

TEST_CASE("a default changes nothing in a cluster that is taken over, until a value is declared") {
    Scenario cluster("24.11");
    run_by_hand(cluster, "NodeName=c[0-1] CPUs=2\nPartitionName=compute Nodes=c[0-1] Default=YES\n");
    const Config theirs(cluster.controller.disk);
    cluster.options["default_config"] = {{"SlurmdTimeout", 77}};
    cluster.options["cgroup_default_config"] = {{"ConstrainCores", true}};
    cluster.options["defaulted"] = {"default_config", "cgroup_default_config", "job_maxtime", "ram_multiplier"};
    CHECK_THAT(cluster.warnings(), Contains("SlurmdTimeout=unset (default 77)") && Contains("MaxTime of compute"));
    CHECK(same_for_slurm(converged(cluster), theirs));
    CHECK(same_for_slurm(converged(cluster), theirs)); // now by the record
    cluster.options["config"]["SlurmdTimeout"] = 77;
    CHECK(converged(cluster).value("SlurmdTimeout") == "77");
}

TEST_CASE("a slurmdbd that has run keeps its password and what a default would change") {
    const auto options = Json::parse(R"({"slurmdbd_host": "ctl", "slurmdbd_port": 6819, "slurmdbd_mysql_host": "ctl",
        "slurmdbd_mysql_username": "slurm", "slurmdbd_mysql_database": "slurm_acct_db",
        "defaulted": ["slurmdbd_mysql_database"]})");
    DatabaseHost host{"auth/munge", "", "ctl", "ctl", "DbdHost=ctl\nStoragePass=theirs\nStorageLoc=jobs\n", true};
    for (int run = 0; run < 2; ++run) {
        Findings findings;
        host.old_text = render_slurmdbd_conf(options, "", host, findings);
        CHECK(errors_of(findings).empty());
        CHECK_THAT(host.old_text, Contains("StoragePass=theirs\n") && Contains("StorageLoc=jobs\n"));
    }
}

TEST_CASE("a file's mode is octal, however it was typed") {
    const auto mode_of = [](const Json& mode) {
        Findings findings;
        const Json options{{"files", {{"/etc/x", {{"content", ""}, {"mode", mode}}}}}};
        const auto files = read_site_files({options, "", findings}, "files");
        return findings.errors.empty() ? files.at("/etc/x").access.mode : -1;
    };
    for (const Json& mode : {Json("0640"), Json("640"), Json("0o640"), Json(0640)}) {
        CHECK(mode_of(mode) == 0640);
    }
    for (const Json& mode : {Json(644), Json(755), Json("rw"), Json("0999"), Json(true)}) {
        CHECK(mode_of(mode) == -1);
    }
}

} // namespace slurmwright::testing
