#include "plan/absent_hosts.hpp"

#include "slurm/hostlist.hpp"

namespace slurmwright {

bool has_paid(const LiveNode& node, std::int64_t owed_since) {
    constexpr std::int64_t clock_skew = 300; // munge tolerates no more
    return node.dormant() || node.slurmd_started > owed_since + clock_skew;
}

void plan_absent_hosts(const Request& request, const World& world, const Target& target, const Transition& transition,
                       const std::set<std::string>& present, const Strings& cuts, ControllerBrief& brief,
                       Findings& findings) {
    const auto& state = world.controller;
    Strings outside;
    for (const auto& [name, node] : state.nodes) {
        if (node.responds() && !node.dormant() && !present.contains(name) && target.after.node(name) != nullptr) {
            outside.push_back(name);
        }
    }
    if (!cuts.empty() && !outside.empty()) {
        const auto change =
            fmt::format("Changing {} without {} in this batch", prose_list(cuts), shortened(fold_hostlist(outside)));
        brief.guard.unsafe[change] = outside;
        findings.warn(change + " cuts them off from the controller, until a run includes them.");
    }
    brief.responded = cuts.empty() ? fold_hostlist(outside) : "";

    auto owed = transition.nodes_to_restart();
    std::erase_if(owed, [&](const std::string& name) {
        const auto& node = lookup(state.nodes, name);
        return state.serving && (!node.responds() || node.dormant());
    });
    brief.owed = fold_hostlist(owed);
    std::ranges::copy_if(state.record.owed, std::back_inserter(owed), [&](const std::string& name) {
        return !has_paid(lookup(state.nodes, name), state.record.owed_since);
    });
    const std::set<std::string> lost(world.unreachable.begin(), world.unreachable.end());
    std::erase_if(owed, [&](const std::string& name) {
        return present.contains(name) || target.after.node(name) == nullptr ||
               (request.play.contains(name) && !lost.contains(name));
    });
    if (!owed.empty()) {
        findings.warn(fmt::format("slurmd on {} still owes a restart. A run that includes it will pay that.",
                                  fold_hostlist(owed)));
    }

    auto backups = request.declaration.backup_hosts;
    std::erase_if(backups,
                  [&](const std::string& host) { return request.play.contains(host) && !lost.contains(host); });
    if (!backups.empty() && transition.changes_meaning()) {
        findings.warn(fmt::format("The backup controller {} keeps the old configuration, and still owes a restart.",
                                  fold_hostlist(backups)));
    }
}

} // namespace slurmwright
