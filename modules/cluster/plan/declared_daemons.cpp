#include "cluster/plan/declared_daemons.hpp"

#include "cluster/plan/delivery.hpp"
#include "cluster/plan/diff.hpp"
#include "cluster/plan/target.hpp"
#include "cluster/plan/wanted_state.hpp"
#include "slurm/accounting.hpp"

namespace slurmwright {
namespace {

DaemonState on_duty(const Observation& seen, LoadedConfig loaded) {
    return {.enabled = seen.duties.enabled, .running = seen.duties.started, .loaded = std::move(loaded)};
}

DaemonState off_duty(std::string reason) {
    return {.stop_reason = std::move(reason)};
}

HostState declared_munge(const Aim& aim, const Observation& seen) {
    if (aim.target.keys.munge.empty()) {
        return {};
    }
    return {.daemons = {{DaemonId::munge, on_duty(seen, {.digest = aim.key_digests.munge})}}};
}

HostState declared_slurmdbd(const Aim& aim, const Observation& seen, const std::string& host, Findings& findings) {
    const auto& config = aim.target.after;
    const auto& daemon = seen.daemon(DaemonId::slurmdbd);
    const auto old_text = from_base64(seen.slurmdbd_text).value_or("");
    const bool keeps_running = (daemon.answers || daemon.busy) && !daemon.program_replaced;
    const DatabaseHost facts{config.value("AuthType"),
                             aim.target.keys.jwt.empty() ? "" : jwt_key_file(config),
                             host,
                             seen.hostname_of(host),
                             old_text,
                             daemon.running || (daemon.enabled && aim.target.before.uses_slurmdbd())};
    auto text = render_slurmdbd_conf(lookup(aim.request.database_options, host), aim.request.declaration.prefix, facts,
                                     findings);
    if (settings_digest(text) == settings_digest((keeps_running ? slurmdbd_journal_key + "=info\n" : "") + old_text)) {
        text = old_text;
    }
    auto wanted = wanted_jwt_key(aim);
    const auto user = lookup(plain_settings(text), "slurmuser");
    wanted.files[aim.path_of(slurmdbd_conf)] = secret_file(text, (user.empty() ? "root" : user) + ":", 0600);
    wanted.daemons[DaemonId::slurmdbd] = on_duty(seen, with_keys(aim, {.digest = settings_digest(text)}, true));
    if (const auto log = lookup(plain_settings(text), "logfile");
        log.starts_with('/') && daemon_step(seen, DaemonId::slurmdbd, wanted.daemons[DaemonId::slurmdbd])) {
        wanted.files[folder_of(log)] = {{.owner = aim.slurm_owner()}, FileRule::folder};
    }
    return wanted;
}

// The primary's files, no others that Slurm reads, and a slurmctld in standby, which no reconfigure reaches.
HostState declared_backup(const Aim& aim, const Observation& seen, const std::string& host) {
    const auto& primary = aim.target.after;
    if (aim.going_back() && !contains(primary.controllers, seen.hostname_of(host))) {
        return {.daemons = {{DaemonId::slurmctld, off_duty("it was no controller")}}};
    }
    // A backup has no record of which further files are ours, so it is judged by those that Slurm looks for.
    auto read = primary.files;
    std::erase_if(read, [&](const auto& file) { return !primary.reads(file.first); });
    const auto loaded = LoadedConfigs::of(read, seen.daemon(DaemonId::slurmctld).release()).controller();
    const auto daemon = on_duty(seen, with_keys(aim, loaded, true));
    const bool reads_again = daemon_step(seen, DaemonId::slurmctld, daemon).has_value();
    HostState wanted{.daemons = {{DaemonId::slurmctld, daemon}}};
    for (const auto& name : known_files) {
        wanted.files[aim.path_of(name)] = {.rule = FileRule::set_aside, .reason = "the primary has no such file"};
    }
    for (const auto& [name, body] : primary.files) {
        const bool is_site_file = name.starts_with('/') && contains(aim.target.owned, name);
        if (!is_site_file && (reads_again || seen.files.contains(aim.path_of(name)))) {
            wanted.files[aim.path_of(name)] = {
                .rule = FileRule::content, .content = body, .access = lookup(aim.target.access, name)};
        }
    }
    return wanted;
}

// What slurmd and sackd have in common.
HostState fetching_daemon(const Aim& aim, DaemonId id, const Observation& seen, const LoadedConfig& loaded) {
    HostState wanted;
    auto& daemon = wanted.daemons[id] = on_duty(seen, with_keys(aim, loaded, false));
    daemon.reads_own_files = delivery_of(aim, seen) != Delivery::served;
    daemon.conf_server = daemon.reads_own_files ? "" : aim.conf_server;
    daemon.reload = Reload::pushed;
    for (const auto& [other, state] : seen.daemons) {
        if (other != id && spec_of(other).source == Source::served && state.running) { // they share /run/slurm
            wanted.daemons[other] = off_duty(name_of(id) + " takes its place");
        }
    }
    if (aim.target.keys.slurm.empty()) { // it fetches with auth/slurm whenever it finds that key
        wanted.files[aim.path_of(slurm_key)] = {.rule = FileRule::set_aside, .reason = "the cluster uses munge"};
    }
    return wanted;
}

// What calls for a new slurmd beside the files that it has loaded.
std::string node_restart_reason(const Aim& aim, const DaemonState& daemon, const Node& node) {
    if (aim.is_unknown_to_controller(node.name)) {
        return "it was no node of the cluster";
    }
    if (aim.change.avoids_reconfigure) {
        return "a reconfigure would make it forget its jobs";
    }
    if (aim.going_back()) {
        return "";
    }
    if (daemon.unrecorded_since > 0 && aim.need_restart.contains(node.name) &&
        daemon.unrecorded_since <= aim.controller.record.need_restart_since) {
        return "an earlier run left it in need of a restart";
    }
    const auto& live = lookup(aim.controller.nodes, node.name);
    if (live.name.empty() || live.dormant()) {
        return "";
    }
    if (live.invalid() || live.out_over_registration()) {
        return "the controller rejected its registration";
    }
    // Verification waits for one that has yet to register.
    return aim.controller.may_respond(live) ? "" : "it does not answer the controller";
}

HostState declared_slurmd(const Aim& aim, const Observation& seen, const std::string& host) {
    const auto& now = seen.daemon(DaemonId::slurmd);
    const auto* node = aim.node_for(seen, host);
    if (node == nullptr && seen.duties.started) {
        const auto& was = seen.previous.daemon(DaemonId::slurmd);
        if (!aim.going_back()) { // see removed_nodes.cpp
            return {};
        }
        auto daemon = off_duty("it is no node of the cluster");
        daemon.enabled = now.enabled && was.enabled;
        return {.daemons = {{DaemonId::slurmd, daemon}}};
    }
    const auto name = node != nullptr ? node->name : "";
    auto wanted =
        fetching_daemon(aim, DaemonId::slurmd, seen, aim.change.wanted().for_release(now.release()).node(name));
    auto& daemon = wanted.daemons[DaemonId::slurmd];
    if (node != nullptr) {
        daemon.restart_reason = node_restart_reason(aim, now, *node);
        // A node that Slurm has powered down stays so, until Slurm asks for it.
        daemon.running =
            daemon.running && (now.running || !aim.is_asleep(name) || lookup(aim.controller.nodes, name).is_awaited());
    }
    // %n and %h are slurmd's to expand.
    if (const auto spool = aim.target.after.value("SlurmdSpoolDir");
        !contains(spool, "%") && (seen.files.contains(spool) || daemon_step(seen, DaemonId::slurmd, daemon))) {
        wanted.files[spool] = {{.owner = aim.slurm_owner()}, FileRule::folder};
    }
    return wanted;
}

HostState declared_sackd(const Aim& aim, const Observation& seen) {
    const auto& now = seen.daemon(DaemonId::sackd);
    auto wanted = fetching_daemon(aim, DaemonId::sackd, seen, aim.change.wanted().for_release(now.release()).client());
    auto& daemon = wanted.daemons[DaemonId::sackd];
    if (daemon.reads_own_files && now.loaded.digest != daemon.loaded.digest) {
        daemon.restart_reason = "no reconfigure reaches one that reads its own files";
    } else if (aim.change.avoids_reconfigure) {
        daemon.restart_reason = "this change comes without a reconfigure";
    }
    return wanted;
}

HostState declared_slurmrestd(const Aim& aim, const Observation& seen) {
    std::string reach;
    for (const auto* key : {"ClusterName", "SlurmctldHost", "SlurmctldPort", "AuthType", "AuthAltTypes",
                            "AccountingStorageType", "AccountingStorageHost", "AccountingStoragePort"}) {
        reach += canonical_value(Scope::slurm, key, aim.target.after.value(key)) + "\n";
    }
    const auto quoted = [](const std::string& word) {
        return json_text(replace_all(replace_all(word, "%", "%%"), "$", "$$"));
    };
    // It refuses to run as root or as SlurmUser, and each package's unit has another idea of where to listen.
    const auto text = fmt::format("{}# Changes with the settings that slurmrestd reads at its start: {}\n"
                                  "[Unit]\nConditionPathExists=\nAfter=slurmd.service sackd.service\n"
                                  "[Service]\nUser=slurmrestd\nDynamicUser=yes\nEnvironment=SLURM_JWT=daemon\n"
                                  "UnsetEnvironment=SLURMRESTD_LISTEN\n"
                                  "ExecStart=\nExecStart={} -a rest_auth/jwt{} $SLURMRESTD_OPTIONS {}\n",
                                  managed_header, digest(reach), quoted(seen.rest_program),
                                  seen.duties.has(DaemonId::slurmctld) ? " -f " + quoted(aim.state.run.conf_path) : "",
                                  quoted(aim.request.rest_listen));
    return {.files = {{rest_drop_in, {.rule = FileRule::content, .content = text}}},
            .daemons = {{DaemonId::slurmrestd, on_duty(seen, {.digest = digest(text)})}}};
}

} // namespace

HostState declared_daemon(const Aim& aim, DaemonId id, const Observation& seen, const std::string& host,
                          Findings& findings) {
    switch (id) {
    case DaemonId::munge:
        return declared_munge(aim, seen);
    case DaemonId::slurmdbd:
        return declared_slurmdbd(aim, seen, host, findings);
    case DaemonId::slurmctld:
        return declared_backup(aim, seen, host);
    case DaemonId::slurmd:
        return declared_slurmd(aim, seen, host);
    case DaemonId::sackd:
        return declared_sackd(aim, seen);
    case DaemonId::slurmrestd:
        return declared_slurmrestd(aim, seen);
    }
    return {};
}

bool must_stop_first(const Aim& aim, const Node& node, bool controller_restarts) {
    // Between the controller's restart and its own, it would register hardware that no longer holds.
    return aim.is_unknown_to_controller(node.name) ||
           (controller_restarts && aim.change.changes_hardware_of(node.name));
}

} // namespace slurmwright
