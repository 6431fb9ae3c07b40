#include "upkeep/maintain/plan_state.hpp"

#include "slurm/hostlist.hpp"

namespace slurmwright::maintain {

Strings Run::names(Stage stage) const {
    Strings found;
    for (const auto& node : nodes) {
        if (node.stage == stage && !node.host.empty()) {
            found.push_back(node.name);
        }
    }
    return found;
}

std::size_t Run::size() const {
    return static_cast<std::size_t>(
        std::ranges::count_if(nodes, [](const NodeRecord& node) { return !node.host.empty(); }));
}

NodeRecord* Run::find(const std::string& name) {
    const auto found = std::ranges::lower_bound(nodes, name, {}, &NodeRecord::name);
    return found != nodes.end() && found->name == name ? &*found : nullptr;
}

Standing standing_of(const LiveNode& node) {
    if (node.is_awaited() || node.is("REBOOT_REQUESTED")) {
        return Standing::in_transit;
    }
    // A reboot can leave a node DOWN as well as drained, and it keeps our reason.
    if (node.is("DRAIN") && (node.reason == working_reason || node.reason.starts_with(failed_reason))) {
        return Standing::touched;
    }
    if (node.name.empty() || node.dormant() || node.is("DOWN")) {
        return Standing::away;
    }
    if (!node.out_of_service()) {
        return Standing::in_service;
    }
    if (node.reason == waiting_reason) {
        return Standing::waiting;
    }
    return node.reason.starts_with("Slurmwright") ? Standing::in_transit : Standing::drained_by_others;
}

Look::Look(LiveNodes live, const std::vector<Job>& jobs, std::int64_t time) : nodes(std::move(live)), now(time) {
    for (const auto& job : jobs) {
        if (job.is_allocated()) {
            for (const auto& name : listed_hosts(job.nodes)) {
                jobs_on[name].push_back({.id = job.id, .state = job.state, .asks = job.asks, .ends = job.ends});
            }
        }
    }
}

bool Look::is_empty(const std::string& name) const {
    const auto& node = lookup(nodes, name);
    return !jobs_on.contains(name) && !node.is("ALLOCATED") && !node.is("MIXED") && !node.is("COMPLETING");
}

std::int64_t Look::empty_by(const std::string& name) const {
    // Slurm ends a job without a limit a year after its start.
    constexpr std::int64_t longest_limit = std::int64_t{180} * 86400;
    auto latest = now;
    for (const auto& job : lookup(jobs_on, name)) {
        const bool is_open = job.state == "SUSPENDED" || job.ends <= 0 || job.ends - now > longest_limit;
        latest = std::max(latest, is_open ? never : job.ends);
    }
    return latest;
}

bool is_excused(const NodeRecord& node, const Look& look) {
    const auto standing = look.standing(node.name);
    return node.stage == Stage::unreachable ? standing == Standing::away || standing == Standing::drained_by_others
                                            : node.stage == Stage::todo && standing == Standing::away;
}

} // namespace slurmwright::maintain
