#include "plan/transition.hpp"

#include "base/encoding.hpp"
#include "plan/changes.hpp"
#include "plan/host_steps.hpp"

namespace slurmwright {
namespace {

constexpr Version first_with_cluster_id{24, 11};

// Whether slurmd would have to load something that no node has proved.
bool differs_for_slurmd(const Config& proved, const Holdings& old, const Config& after, const Holdings& wanted) {
    auto reasons = restart_reasons(old.node(""), wanted.node(""));
    std::erase(reasons, node_table);
    return !reasons.empty() || std::ranges::any_of(after.nodes, [&](const Node& node) {
        return proved.node(node.name) != nullptr && proved.gres_lines(node.name) != after.gres_lines(node.name);
    });
}

} // namespace

Transition::Transition(const ControllerState& state, const Config& before, const Config& after, std::string jwt)
    : state_(state), before_(before), after_(after), jwt_(std::move(jwt)),
      version_(state.host.daemon(slurmctld).release()), had_(before, version_), wanted_(after, version_),
      changes_meaning_(had_.controller().meaning != wanted_.controller().meaning) {
    if (changes_meaning_) {
        summary_ = before.empty() ? "a new cluster" : prose_list(describe_changes(before, after), 6);
    }
    const auto& verified = state.record.verified;
    if (version_ < reconfigure_by_exec && !before.empty()) {
        if (verified.empty() || verified == before.files) {
            needs_trial_ = differs_for_slurmd(before, had_, after, wanted_);
        } else {
            const Config proved(verified);
            needs_trial_ = differs_for_slurmd(proved, Holdings(proved, version_), after, wanted_);
        }
    }
}

const Holdings& Transition::wanted_by(Version release) const {
    return release == version_ ? wanted_ : wanted_by_others_.try_emplace(release, after_, release).first->second;
}

Steps Transition::file_steps(const Files* start) const {
    const auto& disk = start != nullptr ? *start : state_.disk;
    Steps steps;
    for (const auto& [name, body] : after_.files) {
        const auto old = disk.find(name);
        const auto& path = state_.host.path(config_path(state_.conf_path, name));
        std::string reason;
        if (old == disk.end()) {
            reason = "it is missing";
        } else if (old->second != body) {
            const bool by_hand = state_.record.held.contains(name) && state_.record.held.at(name) == body;
            reason = by_hand ? "it was edited by hand" : "its content differs";
            reason += path.link ? ", and it is a symbolic link" : "";
        }
        if (!reason.empty()) {
            steps.push_back({Action::write_config, name, reason, to_base64(body), "root:root", mode_for(body)});
        }
    }
    for (const auto& [name, body] : disk) {
        if (!after_.files.contains(name)) {
            steps.push_back({Action::remove_config, name, "it is no longer declared"});
        }
    }
    return steps;
}

Steps Transition::state_steps() const {
    const auto live_folder = state_.live.value("StateSaveLocation");
    const auto old_folder = live_folder.empty() ? before_.value("StateSaveLocation") : live_folder;
    const auto folder = after_.value("StateSaveLocation");
    Steps steps;
    if (before_.empty() || (!state_.serving && !has_saved_state(state_.host, old_folder))) {
        return steps;
    }
    // With the controller down, state in the new folder is what an admin moved there.
    if (words(old_folder, "/") != words(folder, "/") &&
        (state_.host.daemon(slurmctld).running || !has_saved_state(state_.host, folder))) {
        steps.push_back({Action::copy_state, folder, "from " + old_folder, old_folder, slurm_owner(after_)});
    }
    if (!same_word(before_.value("ClusterName"), after_.value("ClusterName"))) {
        steps.push_back({Action::forget_cluster, folder, "the cluster is renamed"});
    } else if (version_ >= first_with_cluster_id && !before_.uses_slurmdbd() && after_.uses_slurmdbd()) {
        steps.push_back({Action::forget_cluster, folder, "accounting gives the cluster a new id"});
    }
    return steps;
}

std::string Transition::restart_reason() const {
    const auto& daemon = state_.host.daemon(slurmctld);
    if (!daemon.running) {
        return "";
    }
    if (!state_.held) {
        return "it holds a configuration that is not on disk";
    }
    auto wanted = wanted_.controller();
    auto held = daemon.unrecorded_since > 0 ? had_.controller() : daemon.holds;
    held.at_start[jwt_key_aspect] = jwt_.empty() ? "" : lookup(daemon.holds.at_start, jwt_key_aspect);
    wanted.at_start[jwt_key_aspect] = jwt_;
    auto reasons = restart_reasons(held, wanted);
    if (contains(reasons, node_table)) { // with other nodes, all that is said of nodes differs
        std::erase_if(reasons, [](const std::string& name) { return name.starts_with("the hardware"); });
    }
    if (!reasons.empty()) {
        return fmt::format("Slurm {} takes {} only at a start", version_.text(), prose_list(reasons));
    }
    return needs_trial_ && changes_meaning_ ? "a reconfigure would reach nodes with a change that none has tried" : "";
}

Steps Transition::daemon_steps(const std::string& also) const {
    const auto& host = state_.host;
    if (auto steps = state_steps(); !steps.empty()) {
        if (host.daemon(slurmctld).running) {
            steps.insert(steps.begin(), {Action::stop, slurmctld, "its state must be at rest"});
        }
        if (host.duties.started) {
            steps.push_back({Action::start, slurmctld, summary_});
        }
        return steps;
    }
    auto steps = want_running(host, slurmctld, restart_reason());
    if (has_step(steps, Action::restart) && changes_meaning_) {
        steps[0].reason = fmt::format("{}; {}", summary_, steps[0].reason);
    }
    if (!steps.empty() || !host.duties.started) {
        return steps;
    }
    if (changes_meaning_ || (!also.empty() && !needs_trial_)) {
        return {{Action::reconfigure, slurmctld, changes_meaning_ ? summary_ : also}};
    }
    return host.daemon(slurmctld).answers ? Steps{} : Steps{{Action::await, slurmctld, "munge was down"}};
}

Strings Transition::nodes_to_restart() const {
    Strings names;
    const bool all = !restart_reasons(had_.node(""), wanted_.node("")).empty();
    for (const auto& node : changes_meaning_ ? std::span(after_.nodes) : std::span<const Node>()) {
        if (before_.node(node.name) != nullptr && !same_word(node.field("state"), "FUTURE") &&
            (all || had_.node(node.name).at_start != wanted_.node(node.name).at_start)) {
            names.push_back(node.name);
        }
    }
    return names;
}

bool Transition::changes_hardware_of(const std::string& node) const {
    const auto* old = before_.node(node);
    const auto* now = after_.node(node);
    return changes_meaning_ && old != nullptr && now != nullptr &&
           hardware_of(before_, *old) != hardware_of(after_, *now);
}

bool Transition::stops_all() const {
    return std::ranges::any_of(
        changed_keys(Scope::slurm, before_.settings, after_.settings), [&](const KeyChange& change) {
            return !before_.empty() && effect_of(Scope::slurm, change.name, version_) == Effect::stop_all;
        });
}

std::string files_digest(const Files& files) {
    std::string text;
    for (const auto& [name, body] : files) {
        text += name + " " + digest(body) + "\n";
    }
    return digest(text);
}

Files with_steps(Files files, const Steps& steps) {
    for (const auto& step : steps) {
        if (step.action == Action::write_config) {
            files[step.subject] = from_base64(step.content).value_or("");
        } else if (step.action == Action::remove_config) {
            files.erase(step.subject);
        }
    }
    return files;
}

} // namespace slurmwright
