#include "daemons/unit_options.hpp"
#include "health/connections.hpp"
#include "health/examine_need.hpp"
#include "health/job_fit.hpp"
#include "health/node_service.hpp"
#include "scenario.hpp"

#include <filesystem>

namespace slurmwright::testing {
namespace {

Config files_with(const std::string& lines, const std::string& gres = "") {
    return Config(Files{{slurm_conf, "ClusterName=hpc\nSlurmctldHost=ctl\n" + lines}, {gres_conf, gres}});
}

// A network on which every port answers, but for those given.
class Network : public LinuxSystem {
public:
    std::map<std::pair<std::string, int>, Knock::Result> results; // the port 0 stands for all
    std::vector<Endpoint> tried;

    std::vector<Knock> knock(const std::vector<Endpoint>& endpoints) override {
        std::vector<Knock> knocks;
        for (const auto& [host, port] : endpoints) {
            const auto found = results.find({host, results.contains({host, 0}) ? 0 : port});
            knocks.push_back({found == results.end() ? Knock::open : found->second, host});
        }
        append(tried, endpoints);
        return knocks;
    }
};

void lacks(Scenario& cluster, const std::string& host, const std::string& path) {
    const Need need{NeedKind::program, "Prolog", path};
    for (auto& [name, seen] : cluster.hosts) {
        seen.needs[need.text()] = name == host || host == "all" ? need.unmet("it is missing", "Add it.") : Diagnostic{};
    }
}

} // namespace

TEST_CASE("a program is judged as the kernel would run it") {
    LinuxSystem system;
    const auto folder = (std::filesystem::temp_directory_path() / digest(system.random_bytes(8))).string();
    const auto cause_for = [&](const std::string& text, int mode, const std::string& name = "10-check") {
        write_file(system, folder + "/10-check", text, {.mode = mode});
        const Need need{NeedKind::program, "Prolog", folder + "/" + name};
        return examine_need(system, need, {}).value_or(Diagnostic{}).cause;
    };
    CHECK(cause_for("#!/bin/sh\ntrue\n", 0755).empty());
    CHECK(cause_for("#!/usr/bin/env sh\n", 0755, "*").empty());
    CHECK_THAT(cause_for("#!/bin/sh\r\n", 0755), Contains("CRLF"));
    CHECK_THAT(cause_for("#!/bin/sh\r\n", 0755, "1*"), Contains("CRLF"));
    CHECK_THAT(cause_for("\n#!/bin/sh\n", 0755), Contains("does not begin with #!"));
    CHECK_THAT(cause_for("#!/usr/bin/env nosuch9\n", 0755), Contains("nosuch9, is not installed"));
    CHECK_THAT(cause_for("#!/bin/sh\n", 0644), Contains("mode 0644"));
    CHECK_THAT(cause_for("#!/bin/sh\n", 0755, "other"), Contains("does not exist"));
    std::filesystem::remove_all(folder);
}

TEST_CASE("a new need is refused where it would fail jobs, and otherwise fails its host alone") {
    Scenario cluster("24.11");
    cluster.options["config"]["Prolog"] = "/opt/prolog";
    lacks(cluster, "c1", "/opt/prolog");
    CHECK_THAT(cluster.refusal(), Contains("Refused: Prolog=/opt/prolog cannot be used"));

    cluster.controller.nodes["c1"].state = "IDLE+DRAIN";
    CHECK(cluster.refusal().empty());
    CHECK(cluster.plan.state.faults.at(0).hosts == Strings{"c1"});

    cluster.converge();
    cluster.add_node("c2");
    lacks(cluster, "c2", "/opt/prolog");
    CHECK_THAT(join(cluster.steps(), "\n"), Contains("write slurm.conf") && !Contains("start slurmd"));
    CHECK(cluster.plan.state.held == Strings{"c2"});
}

TEST_CASE("a declared script is judged by its text, and one that only a template names is looked for first") {
    Scenario cluster("24.11");
    cluster.options["config"]["Epilog"] = "/opt/epilog";
    cluster.steps();
    CHECK(cluster.plan.assignments.at(0).order.steps.at(0).is<CheckNeeds>());
    CHECK(cluster.plan.assignments.at(0).order.halts);
    cluster.options["files"]["/opt/epilog"] = "#!/bin/sh\r\n";
    CHECK_THAT(cluster.refusal(), Contains("Refused: Epilog=/opt/epilog") && Contains("Unix line ends"));
}

TEST_CASE("a node that has lost a device holds no other change back, unless that would end its jobs") {
    const std::string release = GENERATE("22.05", "24.11");
    Scenario cluster(release);
    cluster.options["nodegroups"][0]["gres"] = Json::parse(R"([{"conf": "gpu:1", "file": "/dev/nvidia0"}])");
    cluster.converge();
    cluster.hosts["c1"].probed = {"/dev/nvidia0"};
    cluster.options["config"]["MinJobAge"] = 456;
    CHECK(cluster.refusal().empty());
    CHECK(cluster.plan.state.held == Strings{"c1"});
    cluster.hosts["c1"].runs_jobs = true;
    cluster.queue.jobs = {running("c1")};
    CHECK(cluster.refusal().empty() == (release == "24.11"));
}

TEST_CASE("hosts must agree on SlurmUser's uid and on the time") {
    Scenario cluster("24.11");
    cluster.controller.host.uids["slurm"] = 202;
    cluster.controller.host.minutes_ahead = cluster.hosts["c0"].minutes_ahead = 60;
    cluster.hosts["c0"].uids["slurm"] = 999;
    cluster.hosts["c1"].minutes_ahead = 52;
    cluster.steps();
    const auto& faults = cluster.plan.state.faults;
    REQUIRE(faults.size() == 2);
    CHECK_THAT(faults[0].cause, Contains("uid 999 there, and 202"));
    CHECK_THAT(faults[1].summary, Contains("8 minutes behind"));
    CHECK(minutes_between(1000, 1040) == 0);
}

TEST_CASE("only a change that can affect how jobs start is proven") {
    Scenario cluster("24.11");
    cluster.options["proof_job"] = "yes";
    const auto proves = [&] {
        cluster.steps();
        return cluster.plan.state.proves;
    };
    CHECK(!proves());
    cluster.options["config"]["MinJobAge"] = 456;
    CHECK(!proves());
    cluster.options["config"]["PropagateResourceLimits"] = "NONE";
    CHECK(proves());
    cluster.converge();
    cluster.controller.record.unproved = {"c0"};
    CHECK(proves());
}

TEST_CASE("a daemon whose options would lose jobs is not started") {
    CHECK((has_short_option({"slurmctld", "-Dvc"}, 'c') && has_short_option({"-D", "-c"}, 'c')));
    CHECK(!has_short_option({"slurmctld", "--systemd", "-f/etc/c.conf", "-L", "c.log"}, 'c'));
    Scenario cluster("22.05");
    cluster.controller.host.daemons[slurmctld].start_loses_jobs = true;
    CHECK(cluster.steps().empty());
    cluster.options["config"]["SchedulerType"] = "sched/builtin";
    CHECK_THAT(cluster.refusal(), Contains("SLURMCTLD_OPTIONS"));
}

TEST_CASE("a plain job must fit, and a GRES must name cores that its node has") {
    const std::string nodes = "NodeName=c0 CPUs=4 RealMemory=2000 Gres=gpu:1\nPartitionName=p Nodes=c0 Default=YES";
    CHECK(check_job_fit(files_with("DefMemPerCPU=2000\n" + nodes, "Name=gpu Cores=0-3")).empty());
    CHECK(check_job_fit(files_with("DefMemPerNode=9000\n" + nodes + " DefMemPerCPU=100")).empty());
    CHECK_THAT(check_job_fit(files_with("DefMemPerNode=2001\n" + nodes)).at(0).cause, Contains("DefMemPerNode=2001"));
    CHECK_THAT(check_job_fit(files_with(nodes, "Name=gpu Cores=0,4")).at(0).cause, Contains("it has 0-3"));
    CHECK(check_job_fit(files_with(nodes, "NodeName=c0 Name=gpu Cores=0,4")).at(0).hosts == Strings{"c0"});
    CHECK_THAT(check_job_fit(files_with(nodes + "\nPartitionName=q Default=YES")).at(0).cause,
               Contains("q, has no node"));
}

TEST_CASE("each node tries a few connections, whatever the size of the cluster") {
    const auto config = files_with("SrunPortRange=61001-61500\nNodeName=c[0000-9999]\nNodeName=login\n"
                                   "PartitionName=p Nodes=c[0000-9999]");
    Network network;
    const auto faults = [&] { return check_outward(network, config, {false, true, true}, "c0000", {}).faults; };
    CHECK(faults().empty());
    CHECK(network.tried.size() == 6);

    network.results = {{{"login", 61500}, Knock::blocked}};
    CHECK_THAT(faults().at(0).cause, Contains("a firewall blocks port 61500 of SrunPortRange"));
    CHECK(faults().at(0).hosts == Strings{"login"});
    network.results = {{{"login", 0}, Knock::blocked}}; // it is off
    CHECK(faults().empty());
    network.results = {{{"c0001", 0}, Knock::unresolved}};
    CHECK_THAT(faults().at(0).cause, Contains("the name c0001 does not resolve"));
    network.results = {{{"ctl", 6817}, Knock::blocked}};
    CHECK(faults().at(0).kind == "controller_unreachable");
}

TEST_CASE("a cluster has a usable node only where a job could start") {
    const auto config = files_with("NodeName=c0\nNodeName=login\nPartitionName=p Nodes=c0");
    const auto with = [&](const std::string& state) {
        return has_usable_node(config, {{"c0", {.name = "c0", .state = state, .slurmd_started = 1}},
                                        {"login", {.name = "login", .state = "IDLE", .slurmd_started = 1}}});
    };
    CHECK((with("ALLOCATED") && with("IDLE+CLOUD+POWERED_DOWN")));
    CHECK(!(with("IDLE+DRAIN") || with("FUTURE") || with("IDLE+NOT_RESPONDING")));
}

} // namespace slurmwright::testing
