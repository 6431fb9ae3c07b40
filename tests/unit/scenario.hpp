#pragma once

#include "base/encoding.hpp"
#include "plan/planner.hpp"
#include "plan/transition.hpp"
#include "slurm/hostlist.hpp"
#include "support.hpp"

namespace slurmwright::testing {

// A cluster as the planner sees it: `ctl` and its nodes, converged, until a test changes something.
class Scenario {
public:
    explicit Scenario(std::string release, const std::string& nodes = "c[0-1]") : release_(std::move(release)) {
        options =
            Json::parse(R"({"cluster_name": "hpc", "slurm_control_host": "ctl", "nodegroups": [{"name": "compute"}],
                                  "slurm_conf_path": "/etc/slurm/slurm.conf", "on_busy": "refuse", "config": {}})");
        controller.conf_path = "/etc/slurm/slurm.conf";
        controller.munge_key = std::string(shortest_key, 'k');
        controller.host = blank_host();
        controller.host.duties.control = true;
        for (const auto& name : expand_hostlist(nodes)) {
            add_node(name);
        }
        converge();
    }

    void add_node(const std::string& name) {
        options["groups"]["hpc_compute"].push_back(name);
        hosts[name] = blank_host();
        hosts[name].duties.batch = true;
    }

    void remove_node(const std::string& name) {
        std::erase(options["groups"]["hpc_compute"].get_ref<Json::array_t&>(), Json(name));
        hosts.erase(name);
    }

    // Makes every daemon hold what is declared now.
    void converge() {
        Findings unused;
        const auto target = make_target(request(unused), world(), unused);
        REQUIRE(errors_of(unused).empty());
        const Holdings holdings(target.after, Version::find_in(release_).value_or(Version{}));
        controller.held = controller.disk = controller.record.held = controller.record.verified = target.after.files;
        controller.record.owned = target.owned;
        controller.serving = true;
        controller.host.paths["/etc/slurm"] =
            controller.host.paths["/var/spool/slurmctld"] = {true, false, "slurm:slurm"};
        controller.host.paths["/var/spool/slurmctld/job_state"].exists = true;
        run_on(controller.host, slurmctld, holdings.controller());
        for (auto& [name, host] : hosts) {
            run_on(host, slurmd, holdings.node(name));
            controller.nodes[name] = {.name = name, .state = "IDLE", .slurmd_started = 1};
        }
    }

    // Each step as "hosts: what", less the facts and the verification that end every run.
    Strings steps() {
        findings = {};
        auto seen = world();
        plan = make_plan(request(findings), seen, findings);
        Strings lines;
        for (const auto& step : plan_steps(plan.assignments)) {
            const Step shown{step["action"].get<Action>(), step["subject"].get<std::string>()};
            if (shown.action != Action::write_facts && shown.action != Action::verify) {
                lines.push_back(step["hosts"].get<std::string>() + ": " + shown.text());
            }
        }
        return lines;
    }

    std::string refusal() {
        steps();
        return errors_of(findings);
    }

    std::string warnings() {
        steps();
        return join(findings.warnings, "\n");
    }

    Json options;
    ControllerState controller;
    std::map<std::string, Observation> hosts;
    Queue queue;
    Strings limit; // as --limit
    Findings findings;
    Plan plan;

private:
    [[nodiscard]] Observation blank_host() const {
        Observation host{.hardware = {2, 4, 1, 10000}};
        for (const auto& daemon : {munge, slurmctld, slurmd}) {
            host.daemons[daemon] = {.installed = true, .version = release_};
        }
        return host;
    }

    void run_on(Observation& host, const std::string& daemon, const Holding& holding) const {
        const auto key = digest(controller.munge_key);
        host.daemons[munge] = {true, true, true, true, false, "", {.meaning = key}};
        host.daemons[daemon] = {true, true, true, true, false, release_, holding, 0, host.conf_server = "ctl"};
        host.paths[munge_key_path] = {true, false, "munge:munge", 0400, key};
        host.paths[facts_path] = {true, false, "root:root", 0644};
        host.paths["/var/spool/slurmd"] = {true, false, "slurm:slurm", 0755};
        host.facts = facts_digest(controller.live.facts());
        host.generation = 1;
    }

    [[nodiscard]] bool plays(const std::string& host) const { return limit.empty() || contains(limit, host); }

    [[nodiscard]] Request request(Findings& found) const {
        auto read = read_request(options, "openhpc_", found);
        read.play = {limit.begin(), limit.end()};
        return read;
    }

    [[nodiscard]] World world() const {
        World seen{.controller = controller,
                   .read_queue = [this](const std::vector<Hazard>&) { return queue; },
                   .look_at = [](ControllerState&, const Strings&) {},
                   .read_includes = [](Files&) {}};
        auto all = hosts;
        all["ctl"] = controller.host;
        for (auto& [name, host] : all) {
            host.hosts = {name};
            if (plays(name)) {
                seen.hosts.push_back(host);
            }
        }
        return seen;
    }

    std::string release_;
};

inline Job running(const std::string& nodes) {
    return {.id = "7", .state = "RUNNING", .user = "ada", .partitions = "compute", .nodes = nodes};
}

inline Job pending() {
    return {.id = "8", .state = "PENDING", .user = "ada", .partitions = "compute"};
}

} // namespace slurmwright::testing
