#include "cluster/plan/wanted_state.hpp"

#include "cluster/plan/declared_daemons.hpp"
#include "cluster/plan/host_files.hpp"
#include "cluster/plan/target.hpp"
#include "slurm/hostlist.hpp"

namespace slurmwright {
namespace {

// A daemon that no variable of the cluster describes, as it is now.
HostState as_it_is(const Aim& aim, DaemonId id, const Observation& seen) {
    DaemonState daemon{.enabled = seen.daemon(id).enabled, .running = true};
    if (aim.request.purpose == Purpose::restart && !aim.going_back()) {
        daemon.restart_reason = "it was asked for";
    }
    return {.daemons = {{id, daemon}}};
}

// Why going back leaves a daemon and its own file as the change made them. Empty if it does not.
std::string why_it_stays(const Aim& aim, DaemonId id, const Observation& seen) {
    const auto& was = seen.previous.daemon(id);
    const auto& now = seen.daemon(id);
    if (!was.answers && !was.busy) { // there is nothing to go back to
        return name_of(id) + " did not answer before it";
    }
    if (now.converting) {
        return name_of(id) + " is converting its database";
    }
    if (id == DaemonId::slurmdbd && (now.program_replaced || (aim.state.setback.conversion_due && !now.answers))) {
        return "a start of slurmdbd could convert its database without a backup";
    }
    return "";
}

// A daemon with the file of its own as it was before the change.
HostState as_it_was(const Aim& aim, DaemonId id, const Observation& seen) {
    if (!why_it_stays(aim, id, seen).empty()) {
        return {};
    }
    auto wanted = as_it_is(aim, id, seen);
    const auto path = aim.path_of(spec_of(id).own_file);
    if (aim.state.phase == Phase::roll_back && seen.previous.files.contains(path)) {
        wanted.files[path] = seen.previous.file(path);
        wanted.files[path].rule = aim.request.purpose == Purpose::restart ? FileRule::rejected : FileRule::as_it_was;
    }
    if (aim.state.phase == Phase::roll_back) {
        wanted.daemons[id].loaded = seen.previous.daemon(id).loaded;
    }
    if (id == DaemonId::slurmdbd) {
        wanted.files.merge(wanted_jwt_key(aim).files);
    }
    return wanted;
}

HostState previous_daemon(const Aim& aim, DaemonId id, const Observation& seen, const std::string& host,
                          Findings& findings) {
    const auto& spec = spec_of(id);
    const bool declared = aim.request.purpose == Purpose::converge;
    // munged follows the cluster's key, so that a host which had a wrong one does not get that back.
    const bool own_file = spec.source == Source::own_file && (spec.is_slurm || !declared);
    auto wanted = own_file   ? as_it_was(aim, id, seen)
                  : declared ? declared_daemon(aim, id, seen, host, findings)
                             : as_it_is(aim, id, seen);
    const bool runs = seen.daemon(id).running;
    const bool ran = seen.previous.daemon(id).running;
    const bool stays_as_it_is = aim.state.phase == Phase::resume ? runs || !ran : !runs && !ran;
    if (stays_as_it_is) {
        wanted.daemons.clear();
    }
    if (aim.state.phase == Phase::resume) {
        wanted.files.clear();
    }
    return wanted;
}

} // namespace

HostState wanted_keys(const Aim& aim, const Observation& seen) {
    HostState wanted;
    const auto& keys = aim.target.keys;
    if (!aim.changes_files()) {
        return wanted;
    }
    if (!keys.munge.empty() && seen.daemons.contains(DaemonId::munge)) {
        wanted.files["/etc"] = {.rule = FileRule::closed_to_group, .reason = "munged refuses to start otherwise"};
        wanted.files[munge_key_path] = secret_file(keys.munge, "munge:munge", 0400);
    }
    if (!keys.slurm.empty()) {
        wanted.files[aim.path_of(slurm_key)] = secret_file(keys.slurm, aim.slurm_owner(), 0600);
    }
    return wanted;
}

HostState wanted_log_folders(const Aim& aim, const Observation& seen, HostPart part) {
    HostState wanted;
    if (aim.going_back() || !seen.duties.started) {
        return wanted;
    }
    const auto folders_of = [](const Config& config, HostPart of) {
        Pairs settings;
        for (const auto* key : {"SlurmctldLogFile", "SlurmSchedLogFile", "SlurmdLogFile"}) {
            settings.push_back({key, config.value(key)});
        }
        return log_folders(needs_of(settings, of));
    };
    const auto had = folders_of(aim.target.before, part);
    const auto of_controller = folders_of(aim.target.after, {.controls = seen.duties.has(DaemonId::slurmctld)});
    for (const auto& folder : folders_of(aim.target.after, part)) {
        if (seen.files.contains(folder) || !contains(had, folder)) {
            wanted.files[folder] = {{.owner = contains(of_controller, folder) ? aim.slurm_owner() : ""},
                                    FileRule::folder};
        }
    }
    return wanted;
}

HostState wanted_logs(const Aim& aim, const Observation& seen, bool is_primary) {
    HostState wanted;
    const auto& config = aim.target.after;
    if (!aim.changes_files()) {
        return wanted;
    }
    const HostPart part{seen.duties.has(DaemonId::slurmctld) && !is_primary, seen.duties.has(DaemonId::slurmd)};
    wanted.files.merge(wanted_log_folders(aim, seen, part).files);
    if (const auto log = config.value("JobCompLoc");
        same_word(config.value("JobCompType"), "jobcomp/filetxt") && seen.files.contains(log)) {
        wanted.files[log] = {{.owner = aim.slurm_owner()}, FileRule::present};
    }
    return wanted;
}

HostState wanted_daemon(const Aim& aim, DaemonId id, const Observation& seen, const std::string& host,
                        Findings& findings) {
    if (aim.going_back()) {
        return previous_daemon(aim, id, seen, host, findings);
    }
    switch (aim.request.purpose) {
    case Purpose::converge:
        return declared_daemon(aim, id, seen, host, findings);
    case Purpose::restart:
        return seen.daemon(id).running ? as_it_is(aim, id, seen) : HostState{};
    default:
        return id == DaemonId::slurmdbd && seen.duties.started ? as_it_is(aim, id, seen) : HostState{};
    }
}

HostState wanted_leftovers(const Aim& aim, const Observation& seen) {
    HostState wanted;
    if (!aim.changes_files() || (seen.site_files.empty() && seen.previous.files.empty())) {
        return wanted;
    }
    const auto& config = aim.target.after;
    wanted.files = seen.previous.files;
    for (const auto& [name, body] : config.files) {
        if ((contains(aim.target.owned, name) && name.starts_with('/')) || seen.duties.has(DaemonId::slurmctld)) {
            wanted.files.erase(aim.path_of(name));
        }
    }
    // Those of its own, and its copies, go back before the controller does.
    const auto own = own_files_of(aim, seen);
    const bool reads_copies = delivery_of(aim, seen) != Delivery::served && !seen.duties.has(DaemonId::slurmctld);
    std::erase_if(wanted.files, [&](const auto& file) {
        const auto is_it = [&](const std::string& name) { return config_path(seen.local.path, name) == file.first; };
        return own.contains(file.first) || contains(config.includes, file.first) ||
               (reads_copies && !seen.local.path.empty() &&
                (std::ranges::any_of(known_files, is_it) || std::ranges::any_of(config.includes, is_it)));
    });
    for (const auto& spec : daemon_specs()) {
        wanted.files.erase(aim.path_of(spec.own_file));
    }
    wanted.files.erase(aim.target.keys.slurm.empty() ? "" : aim.path_of(slurm_key));
    wanted.files.erase(aim.target.keys.jwt.empty() ? "" : jwt_key_file(config));
    const auto is_needed = [&](const std::string& path) {
        const auto is_it = [&](const std::string& name) { return aim.path_of(name) == path; };
        const auto names_it = [&](const auto& setting) { return contains(words(setting.second, ","), path); };
        // A backup controller has no record of which files are ours, and the primary's may be damaged.
        const auto declares_it = [&](const auto& text) { return aim.target.narrowed && is_it(text.first); };
        return std::ranges::any_of(aim.request.declaration.texts, declares_it) ||
               std::ranges::any_of(aim.target.owned, is_it) || std::ranges::any_of(config.document.includes, is_it) ||
               std::ranges::any_of(config.settings, names_it);
    };
    for (const auto& path : seen.site_files) {
        // What its own variables would say is unknown, so only the controller's can take a file away.
        const bool may_be_own = own.contains(path) ||
                                (!seen.unevaluated.empty() && !contains(aim.controller.record.owned, path)) ||
                                (reads_copies && seen.copies.contains(path));
        if (!is_needed(path) && !may_be_own) {
            wanted.files[path] = {.rule = FileRule::original};
        }
    }
    return wanted;
}

Strings files_left_changed(const Aim& aim) {
    Strings left;
    for (const auto& seen : aim.world.hosts) {
        for (const auto id : seen.duties.daemons) {
            const auto path = aim.path_of(spec_of(id).own_file);
            const auto& was = seen.previous.file(path);
            if (!spec_of(id).is_slurm || !was.exists || was.digest == seen.file(path).digest) {
                continue;
            }
            if (const auto why = why_it_stays(aim, id, seen); !why.empty()) {
                left.push_back(fmt::format("the change to {} on {}, since {}", path, fold_hostlist(seen.hosts), why));
            }
        }
    }
    return left;
}

HostState wanted_jwt_key(const Aim& aim) {
    if (aim.target.keys.jwt.empty()) {
        return {};
    }
    const auto& config = aim.target.after;
    return {
        .files = {{jwt_key_file(config), secret_file(aim.target.keys.jwt, "root:" + config.value("SlurmUser"), 0640)}}};
}

LoadedConfig with_keys(const Aim& aim, LoadedConfig loaded, bool with_jwt) {
    loaded.slurm_key = aim.key_digests.slurm;
    loaded.jwt_key = with_jwt ? aim.key_digests.jwt : "";
    return loaded;
}

} // namespace slurmwright
