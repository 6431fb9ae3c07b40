#include "cluster/plan/removed_nodes.hpp"

#include "slurm/hostlist.hpp"

namespace slurmwright {
namespace {

bool is_slurmd_of(const SlurmdOrigin& slurmd, const Config& config) {
    if (config.empty()) {
        return false;
    }
    return slurmd.cluster.empty() ? same_conf_server(slurmd.conf_server, conf_server_for(config))
                                  : same_word(slurmd.cluster, config.value("ClusterName")) &&
                                        contains(config.controllers, slurmd.controller);
}

bool has_left_cluster(const Request& request, const World& world, const Observation& seen, const std::string& host) {
    const auto& slurmd = seen.slurmd_origin;
    const auto& declaration = request.declaration;
    const auto& target = world.target;
    const auto is_node_of = [&](const Config& config) {
        return config.node(slurmd.node) != nullptr || node_of(config, declaration, seen, host) != nullptr;
    };
    const auto is_dynamic = [&](const std::string& name) { return lookup(world.controller.nodes, name).dynamic(); };
    if (!(slurmd.running || slurmd.enabled) || !seen.duties.started || is_node_of(target.after) ||
        seen.duties.has(DaemonId::sackd) || contains(declaration.login_nodes, declaration.node_name(host)) ||
        slurmd.is_dynamic || std::ranges::any_of(Strings{slurmd.node, host, seen.hostname_of(host)}, is_dynamic)) {
        return false;
    }
    const bool is_ours = is_slurmd_of(slurmd, target.before) || is_slurmd_of(slurmd, target.after);
    if (seen.duties.has(DaemonId::slurmd)) {
        return is_ours || (slurmd.cluster.empty() && slurmd.conf_server.empty());
    }
    // Packages enable the unit on hosts that have never been nodes.
    return is_ours && (slurmd.is_on_record || is_node_of(target.before));
}

// What the way back does not reach by the host's duties: all of a slurmd that is none, and one that did not run.
Steps returning_steps(const Aim& aim, const Observation& seen, const std::string& host) {
    const auto& was = seen.previous.daemon(DaemonId::slurmd);
    const auto& now = seen.slurmd_origin;
    Steps steps;
    if (aim.node_for(seen, host) == nullptr || (seen.duties.has(DaemonId::slurmd) && (was.running || now.running))) {
        return steps;
    }
    if (was.enabled && !now.enabled) {
        steps.push_back({Enable{DaemonId::slurmd}, "it is a node again"});
    }
    if (was.running && !now.running) {
        steps.push_back({Start{DaemonId::slurmd}, "it is a node again"});
    }
    return steps;
}

} // namespace

void schedule_removed_nodes(const Aim& aim, Schedule& schedule, Findings& findings) {
    if (!aim.changes_files()) {
        return;
    }
    Strings busy;
    for (const auto& seen : aim.world.hosts) {
        for (const auto& host : seen.hosts) {
            if (aim.going_back()) {
                schedule.add(Wave::nodes, host, returning_steps(aim, seen, host));
            } else if (!has_left_cluster(aim.request, aim.world, seen, host)) {
                continue;
            } else if (seen.slurmd_origin.runs_jobs &&
                       node_of(aim.target.before, aim.request.declaration, seen, host) == nullptr) {
                busy.push_back(host);
            } else { // the guard sees to the jobs that it has now, and the step looks once more
                schedule.add(Wave::nodes, host,
                             {{RetireSlurmd{seen.slurmd_origin.running}, "it is no node of the cluster"}});
            }
        }
    }
    if (!busy.empty()) {
        findings.warn(still_runs_jobs_text(shortened(fold_hostlist(busy))));
    }
}

void foresee_removed_nodes(const Request& request, World& world) {
    std::vector<Observation> removed;
    for (auto& seen : world.hosts) {
        if (!seen.slurmd_origin.serves_commands) {
            continue;
        }
        const auto stays = std::stable_partition(seen.hosts.begin(), seen.hosts.end(), [&](const std::string& host) {
            return has_left_cluster(request, world, seen, host);
        });
        if (stays != seen.hosts.begin()) {
            removed.push_back(seen);
            removed.back().hosts.assign(seen.hosts.begin(), stays);
            removed.back().local.path = request.run.conf_path;
            seen.hosts.erase(seen.hosts.begin(), stays);
        }
    }
    std::erase_if(world.hosts, [](const Observation& seen) { return seen.hosts.empty(); });
    append(world.hosts, removed);
}

} // namespace slurmwright
