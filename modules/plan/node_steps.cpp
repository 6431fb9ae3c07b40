#include "plan/node_steps.hpp"

#include "plan/host_steps.hpp"

namespace slurmwright {
namespace {

// Why the controller's view of a node calls for a new slurmd.
std::string unwell(const ControllerState& controller, const std::string& node) {
    const auto found = controller.nodes.find(node);
    if (found == controller.nodes.end() || found->second.dormant()) {
        return "";
    }
    const auto& live = found->second;
    if (live.invalid() || live.out_over_registration()) {
        return "the controller rejected its registration";
    }
    // UNKNOWN is normal for some seconds after the controller starts, and verification waits for it.
    return live.responds() || (live.is("UNKNOWN") && !live.is("NOT_RESPONDING")) ? ""
                                                                                 : "it does not answer the controller";
}

} // namespace

bool is_asleep(const ControllerState& controller, const std::string& node) {
    const auto& live = lookup(controller.nodes, node);
    return live.dormant() && !live.is("FUTURE");
}

const Node* node_for(const Config& config, const Observation& seen, const std::string& host) {
    const auto* node = config.node(host);
    return node != nullptr ? node : config.node_on_host(seen.hostname.empty() ? host : seen.hostname);
}

NodeNeed node_need(const NodeContext& context, const Observation& seen, const std::string& host) {
    const auto& daemon = seen.duties.batch ? slurmd : sackd;
    const auto& state = seen.daemon(daemon);
    const auto* node = seen.duties.batch ? node_for(context.after, seen, host) : nullptr;
    NodeNeed need;
    if (seen.duties.batch && node == nullptr && seen.duties.started) {
        need.steps = state.running ? Steps{{Action::stop, slurmd, "it is no node of the cluster"}} : Steps{};
        return need;
    }
    // The two share /run/slurm.
    if (const auto& other = seen.duties.batch ? sackd : slurmd; seen.daemon(other).running) {
        need.steps = {{Action::stop, other, daemon + " takes its place"}, {Action::disable, other, "at boot"}};
    }
    append(need.steps, want_enabled(seen, daemon)); // first, to share the reload of systemd that a drop-in needs
    if (!same_conf_server(seen.conf_server, context.conf_server)) {
        need.steps.push_back({Action::set_conf_server, daemon, "to " + context.conf_server, context.conf_server});
    }
    if (seen.duties.batch && seen.needs_local_conf) {
        need.steps.push_back({Action::allow_configless, slurmd, "its unit demands the file"});
    }

    const auto& holdings = context.transition.wanted_by(state.release());
    const auto wanted = node != nullptr ? holdings.node(node->name) : holdings.client();
    const auto reasons = state.holds.meaning.empty() ? Strings{} : restart_reasons(state.holds, wanted);
    const bool owes = node != nullptr && state.unrecorded_since > 0 && context.owed.contains(node->name) &&
                      state.unrecorded_since <= context.controller.record.owed_since;
    need.stale = state.running && state.holds.meaning != wanted.meaning;
    // Between the controller's restart and its own, an old slurmd would register what no longer holds.
    const bool misleads =
        node != nullptr && context.controller_restarts && context.transition.changes_hardware_of(node->name);
    std::string why;
    if (!same_conf_server(state.conf_server, context.conf_server)) {
        why = "it runs with other options";
    } else if (!reasons.empty()) {
        why = fmt::format("it takes {} only at a start", prose_list(reasons));
    } else if (state.holds.meaning.empty()) {
        why = "what it holds is unknown";
    } else if (misleads) {
        why = "its cores or GRES change";
    } else if (owes) {
        why = "an earlier run left it owing a restart";
    } else if (node != nullptr) {
        why = unwell(context.controller, node->name);
    }
    // Slurm's own power saving starts the slurmd of such a node.
    const bool asleep = node != nullptr && !state.running && is_asleep(context.controller, node->name);
    const auto action = asleep ? Steps{} : want_running(seen, daemon, why);
    const auto spool = context.after.value("SlurmdSpoolDir");
    // %n and %h are slurmd's to expand.
    if (seen.duties.batch && !contains(spool, "%") && (seen.paths.contains(spool) || starts_daemon(action, slurmd)) &&
        (!seen.path(spool).exists || !state.running)) {
        append(need.steps, want_folder(seen, spool, slurm_owner(context.after)));
    }
    append(need.steps, action);
    need.stale = need.stale && action.empty();
    need.stop_first = has_step(action, Action::restart, slurmd) && (context.stop_everything || misleads);
    return need;
}

Steps undo_sackd(const Steps& steps, const Observation& seen) {
    if (!has_step(steps, Action::restart, sackd)) {
        return {};
    }
    Steps back;
    if (has_step(steps, Action::set_conf_server, sackd) && !seen.conf_server.empty()) {
        back.push_back({Action::set_conf_server, sackd, "to " + seen.conf_server, seen.conf_server});
    }
    back.push_back({Action::restart, sackd, "to hold the previous configuration"});
    return back;
}

Steps want_shared_files(const Observation& seen, const Config& config, const Strings& owned) {
    Steps steps;
    for (const auto& name : owned) {
        if (name.starts_with('/') && config.files.contains(name)) {
            const auto& body = config.files.at(name);
            append(steps, want_file(seen, name, body, "root:root", mode_for(body)));
        }
    }
    const auto log = config.value("JobCompLoc");
    if (same_word(config.value("JobCompType"), "jobcomp/filetxt") && seen.paths.contains(log) &&
        !seen.path(log).exists) {
        steps.push_back({Action::create_empty, log, "it is missing", "", slurm_owner(config), 0644});
    }
    return steps;
}

Steps undo_shared_files(const Steps& writes, const Config& before) {
    Steps steps;
    for (const auto& write : writes) {
        if (const auto old = before.files.find(write.subject); old != before.files.end()) {
            append(steps, want_file({}, old->first, old->second, write.owner, mode_for(old->second)));
        }
    }
    return steps;
}

} // namespace slurmwright
