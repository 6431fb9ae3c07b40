#include "plan/host_steps.hpp"

#include "base/encoding.hpp"

namespace slurmwright {
namespace {

// Giving one of these to the slurm user would give it other programs' files.
bool is_shared_folder(std::string path) {
    static const Strings shared{"/var/spool", "/var/lib", "/var/log",       "/var/run",
                                "/var/tmp",   "/usr/etc", "/usr/local/etc", "/usr/local"};
    path.erase(path.find_last_not_of('/') + 1);
    return path.rfind('/') == 0 || path.empty() || contains(shared, path);
}

// An owner that ends in a colon leaves the group open.
bool owned_by(const PathState& state, const std::string& owner) {
    return owner.ends_with(':') ? state.owner.starts_with(owner) : state.owner == owner;
}

} // namespace

Steps want_folder(const Observation& host, const std::string& path, const std::string& owner, int mode) {
    const auto& state = host.path(path);
    if (state.exists && (owned_by(state, owner) || is_shared_folder(path))) {
        return {};
    }
    const auto* reason = state.exists ? "it has another owner" : "it is missing";
    return {{Action::make_folder, path, host.paths.contains(path) ? reason : "if it is missing", "",
             is_shared_folder(path) ? "" : owner, mode}};
}

Steps want_file(const Observation& host, const std::string& path, const std::string& content, const std::string& owner,
                int mode) {
    const auto& state = host.path(path);
    std::string reason;
    if (!state.exists) {
        reason = "it is missing";
    } else if (state.link) {
        reason = "it is a symbolic link";
    } else if (state.digest != digest(content)) {
        reason = "its content differs";
    } else if (!owned_by(state, owner) || state.mode != mode) {
        reason = "its owner or mode differs";
    }
    return reason.empty() ? Steps{} : Steps{{Action::write, path, reason, to_base64(content), owner, mode}};
}

Steps want_enabled(const Observation& host, const std::string& daemon) {
    if (host.daemon(daemon).enabled == host.duties.enabled) {
        return {};
    }
    return {{host.duties.enabled ? Action::enable : Action::disable, daemon, "at boot"}};
}

std::string restart_need(const Observation& host, const std::string& daemon) {
    const auto& state = host.daemon(daemon);
    if (state.binary_replaced) {
        return "its program was replaced";
    }
    if (state.stale_key) {
        return "it holds another " + slurm_key;
    }
    // Without munge no daemon answers, however healthy.
    const bool could_answer = daemon == munge || host.daemon(munge).answers || host.has_slurm_key;
    return !state.answers && could_answer ? "it does not answer" : "";
}

Steps want_running(const Observation& host, const std::string& daemon, const std::string& stale) {
    const auto& state = host.daemon(daemon);
    if (!host.duties.started) {
        return state.running ? Steps{{Action::stop, daemon, "services are declared stopped"}} : Steps{};
    }
    if (!state.running) {
        return {{Action::start, daemon, "it is not running"}};
    }
    if (state.converting) {
        return {{Action::await, daemon, "it is converting the database"}};
    }
    const auto reason = stale.empty() ? restart_need(host, daemon) : stale;
    return reason.empty() ? Steps{} : Steps{{Action::restart, daemon, reason}};
}

Steps want_munge(const Observation& host, const std::string& key) {
    constexpr int group_write = 0020;
    Steps steps;
    if ((host.path("/etc").mode & group_write) != 0) {
        steps.push_back({Action::close_to_group, "/etc", "munged refuses to start otherwise"});
    }
    append(steps, want_file(host, munge_key_path, key, "munge:munge", 0400));
    append(steps, want_enabled(host, munge));
    const bool same_key = host.daemon(munge).holds.meaning == digest(key);
    if (host.duties.started) {
        append(steps, want_running(host, munge, same_key ? "" : "it holds another key"));
    }
    return steps;
}

std::string slurm_owner(const Config& config) {
    return config.value("SlurmUser") + ":";
}

int mode_for(const std::string& content) {
    return content.starts_with("#!") ? 0755 : 0644;
}

bool has_step(const Steps& steps, Action action, const std::string& subject) {
    return std::ranges::any_of(
        steps, [&](const Step& step) { return step.action == action && (subject.empty() || step.subject == subject); });
}

bool starts_daemon(const Steps& steps, const std::string& daemon) {
    return has_step(steps, Action::start, daemon) || has_step(steps, Action::restart, daemon);
}

} // namespace slurmwright
