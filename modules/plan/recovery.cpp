#include "plan/recovery.hpp"

#include "plan/holding.hpp"
#include "plan/service_steps.hpp"
#include "plan/transition.hpp"
#include "slurm/hostlist.hpp"

namespace slurmwright {
namespace {

// A backup that took over would serve the failed files again.
Steps take_backup_back(const std::string& host, const std::string& conf_path, const Config& live) {
    auto steps = mirror_primary({}, conf_path, live, true);
    if (contains(live.controllers, host)) {
        steps.push_back({Action::restart, slurmctld, "to hold the previous configuration"});
    } else {
        append(steps, {{Action::stop, slurmctld, "it was no controller"}, {Action::disable, slurmctld, "at boot"}});
    }
    return steps;
}

} // namespace

std::map<std::string, Steps> recovery_steps(const Order& order, const Tally& tally, const Config& live) {
    std::map<std::string, Steps> by_host;
    for (const auto& undo : order.brief.undo) {
        for (const auto& host : listed_hosts(undo.hosts)) {
            if (lookup(tally.reached, host) >= undo.reached) {
                append(by_host[host], undo.steps);
            }
        }
    }
    for (const auto& host : tally.backups) {
        std::erase_if(by_host[host], [](const Step& step) { return step.subject == slurmctld; });
        append(by_host[host], take_backup_back(host, order.run.conf_path, live));
    }
    const auto server = conf_server_for(live);
    for (const auto& host : tally.touched()) {
        append(by_host[host], {{Action::set_conf_server, slurmd, "to " + server, server},
                               {Action::restart, slurmd, "to hold the previous configuration"}});
    }
    // slurmrestd is a client of the other daemons on its host.
    for (auto& [host, steps] : by_host) {
        std::stable_partition(steps.begin(), steps.end(), [](const Step& step) { return step.subject != slurmrestd; });
    }
    return by_host;
}

} // namespace slurmwright
