#include "cluster/plan/absent_hosts.hpp"

#include "cluster/plan/delivery.hpp"
#include "slurm/host_names.hpp"
#include "slurm/hostlist.hpp"
#include "slurm/render.hpp"

namespace slurmwright {
namespace {

void warn_of_restarts(const Aim& aim, const std::set<std::string>& present, Strings nodes, Findings& findings) {
    const auto& record = aim.controller.record;
    std::ranges::copy_if(record.need_restart, std::back_inserter(nodes), [&](const std::string& name) {
        return !has_restarted(lookup(aim.controller.nodes, name), record.need_restart_since);
    });
    const std::set<std::string> lost(aim.world.unobserved.begin(), aim.world.unobserved.end());
    const auto has_its_turn = [&](const std::string& host) {
        return aim.request.play.contains(host) && !lost.contains(host);
    };
    std::set<std::string> later;
    for (const auto& host : aim.request.play) {
        if (has_its_turn(host) && !present.contains(host)) {
            later.insert(node_name_for(aim.request.declaration, aim.target.after, host));
        }
    }
    const auto is_not_left = [&](const std::string& name) { return present.contains(name) || later.contains(name); };
    std::erase_if(nodes,
                  [&](const std::string& name) { return is_not_left(name) || aim.target.after.node(name) == nullptr; });
    auto with_copies = aim.change.changes_meaning ? deliveries_after(aim).copied : Strings{};
    std::erase_if(with_copies, [&](const std::string& name) { // a FUTURE node has no slurmd to read one
        return is_not_left(name) || lookup(aim.controller.nodes, name).is("FUTURE");
    });
    if (!with_copies.empty()) {
        findings.warn(fmt::format("{} still has the old copy of the configuration. The next run that includes it "
                                  "gives it the new one.",
                                  fold_hostlist(with_copies)));
    }
    if (!nodes.empty()) {
        findings.warn(fmt::format("slurmd on {} still needs a restart. The next run that includes it restarts it.",
                                  fold_hostlist(nodes)));
    }
    auto backups = aim.request.declaration.backup_hosts;
    std::erase_if(backups, has_its_turn);
    if (!backups.empty() && aim.change.changes_meaning) {
        findings.warn(fmt::format("The backup controller {} keeps the old configuration, and still needs a restart.",
                                  fold_hostlist(backups)));
    }
}

// The keys change before slurmctld could be started and asked which nodes are busy.
void refuse_to_cut_off_unseen(const Aim& aim, const std::set<std::string>& present, const Strings& disconnecting,
                              Findings& findings) {
    Strings unseen;
    for (const auto& node : aim.target.before.nodes) {
        if (!present.contains(node.name) && aim.target.after.node(node.name) != nullptr &&
            !same_word(node.field("state"), "FUTURE") && node.name != placeholder_node) {
            unseen.push_back(node.name);
        }
    }
    if (!unseen.empty() && aim.controller.state_folder(aim.target.before).has_state) {
        findings.add({.summary = fmt::format("Refused: changing {} without {} in this batch may lose jobs.",
                                             prose_list(disconnecting), shortened(fold_hostlist(unseen))),
                      .cause = "slurmctld does not answer, so it is unknown which nodes are busy",
                      .remedy = fmt::format("Include them, or start slurmctld first. {}on_busy: force goes on.",
                                            aim.request.declaration.prefix),
                      .kind = "refused"});
    }
}

} // namespace

bool has_restarted(const LiveNode& node, std::int64_t since) {
    constexpr std::int64_t clock_skew = 300; // munge tolerates no more
    return node.dormant() || node.slurmd_started > since + clock_skew;
}

AbsentNodes plan_absent_nodes(const Aim& aim, const std::set<std::string>& present, const Strings& disconnecting,
                              Findings& findings) {
    const auto& state = aim.controller;
    const auto changed = aim.state.nodes_of(aim.state.setback.changed_hosts);
    AbsentNodes absent;
    Strings cut_off;
    for (const auto& [name, node] : state.nodes) {
        if (node.dormant() || present.contains(name) || (aim.target.after.node(name) == nullptr && !node.dynamic())) {
            continue;
        }
        // Going back joins a node again that the change never reached. One that is silent may still run jobs.
        if (!disconnecting.empty() && (!aim.going_back() || std::ranges::binary_search(changed, name))) {
            cut_off.push_back(name);
        } else if (state.may_respond(node) && !node.dynamic()) {
            absent.may_listen = true;
            if (node.responds()) {
                absent.waited_for.push_back(name);
            }
        }
    }
    if (!state.serving && !disconnecting.empty() && !aim.going_back() && aim.request.on_busy != OnBusy::force) {
        refuse_to_cut_off_unseen(aim, present, disconnecting, findings);
    }
    if (!cut_off.empty()) {
        const auto change = fmt::format("Changing {} without {} in this batch", prose_list(disconnecting),
                                        shortened(fold_hostlist(cut_off)));
        absent.cut_off[change] = cut_off;
        findings.warn(change + " cuts them off from the controller, until a run includes them.");
    }
    for (const auto& node : aim.target.after.nodes) {
        if (aim.is_unknown_to_controller(node.name) && !present.contains(node.name)) {
            absent.unseen.push_back(node.name);
        }
    }
    if (!aim.going_back()) {
        absent.need_restart = aim.change.nodes_to_restart();
        std::erase_if(absent.need_restart, [&](const std::string& name) {
            const auto& node = lookup(state.nodes, name);
            return state.serving && (node.name.empty() || node.dormant() || !state.may_respond(node));
        });
        warn_of_restarts(aim, present, absent.need_restart, findings);
    }
    return absent;
}

} // namespace slurmwright
