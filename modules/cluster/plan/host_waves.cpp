#include "cluster/plan/host_waves.hpp"

#include "cluster/guard/changes.hpp"
#include "cluster/guard/guard.hpp"
#include "cluster/plan/declared_daemons.hpp"
#include "cluster/plan/diff.hpp"
#include "cluster/plan/host_files.hpp"
#include "cluster/plan/wanted_state.hpp"
#include "slurm/hostlist.hpp"

namespace slurmwright {
namespace {

bool is_primary(const Aim& aim, const Observation& seen) {
    return aim.world.has_controller && seen.hosts[0] == aim.state.decider;
}

bool in_service(const Observation& seen) {
    return std::ranges::any_of(seen.daemons,
                               [](const auto& entry) { return spec_of(entry.first).is_slurm && entry.second.running; });
}

// A daemon with no place of its own in the order of waves is a client of the others on its host, and follows them.
bool is_client(DaemonId id) {
    return spec_of(id).source == Source::own_file && spec_of(id).wave == Wave::nodes;
}

// Decides in which wave each part of the state of some hosts that are alike is reached.
class HostScheduler {
public:
    HostScheduler(const Aim& aim, const Observation& seen, const ControllerMoves& moves, Schedule& schedule,
                  SharedWrites& shared, HostDemands& demands, Findings& findings)
        : aim_(aim), seen_(seen), moves_(moves), schedule_(schedule), shared_(shared), demands_(demands),
          findings_(findings) {}

    void schedule() {
        auto keys = wanted_keys(aim_, seen_);
        if (seen_.duties.started) { // else munged stops last
            keys.daemons = wanted_daemon(aim_, DaemonId::munge, seen_, "", findings_).daemons;
        }
        const auto key_steps = diff(seen_, keys);
        // Running daemons cannot talk across two keys, so they all change at once, before anything else.
        const bool keys_at_once = (in_service(seen_) && has_step<Start, Restart>(key_steps)) || may_convert();
        for (const auto& host : seen_.hosts) {
            demands_.present.insert(host);
            keys_at_once ? schedule_.add(Wave::keys, host, key_steps) : schedule_.add_first(host, key_steps);
            schedule_files(host);
            if (seen_.runs_jobs && moves_.disconnects) {
                schedule_.depend_on(host);
            }
            for (const auto id : seen_.duties.daemons) {
                schedule_daemon(id, host);
            }
        }
    }

private:
    struct FileWork {
        HostFiles files;
        Steps steps;
    };

    // Hosts that are alike may still differ in whether gres.conf speaks of them.
    const FileWork& file_work(const std::string& host) {
        const auto* node = seen_.duties.has(DaemonId::slurmd) ? aim_.node_for(seen_, host) : nullptr;
        const bool has_gres = node != nullptr && !aim_.target.after.gres_lines(node->name).empty();
        const auto [work, is_new] = file_work_.try_emplace(has_gres);
        if (is_new) {
            auto& [files, steps] = work->second;
            files = wanted_host_files(aim_, seen_, has_gres, findings_);
            steps = diff(seen_, wanted_logs(aim_, seen_, is_primary(aim_, seen_)));
            append(steps, diff(seen_, files.wanted));
        }
        return work->second;
    }

    // A script must be there before the controller names it, and a copy before its reconfigure has slurmd read that.
    void schedule_files(const std::string& host) {
        const auto [own, awaited] = shared_.sort(seen_, file_work(host).steps);
        const bool is_awaited_by_others = std::ranges::any_of(
            own, [](const Step& step) { return step.is<WriteFile>() && std::get<WriteFile>(step.action).is_shared; });
        const bool serves = (in_service(seen_) || is_awaited_by_others) && !is_primary(aim_, seen_);
        serves ? schedule_.add(Wave::keys, host, own) : schedule_.add_first(host, own);
        schedule_.add(seen_.duties.has(DaemonId::slurmctld) ? Wave::backups : Wave::nodes, host, awaited);
        if (const auto& paths = file_work(host).files.to_note; !paths.empty()) {
            schedule_.add(Wave::nodes, host, {{NoteCopies{paths}, "later changes are to reach them"}});
        }
    }

    void schedule_daemon(DaemonId id, const std::string& host) {
        const auto source = spec_of(id).source;
        if (is_client(id) || (source == Source::config_folder && is_primary(aim_, seen_))) {
            return;
        }
        if (id == DaemonId::slurmd && std::ranges::binary_search(aim_.state.held, host)) {
            append(demands_.held_under_jobs, seen_.runs_jobs ? Strings{host} : Strings{});
            return;
        }
        auto wanted = wanted_daemon(aim_, id, seen_, host, findings_);
        if (source == Source::served) {
            schedule_node(id, host, std::move(wanted));
        } else if (source == Source::config_folder) {
            auto [steps, awaited] = shared_.sort(seen_, diff(seen_, wanted));
            schedule_.add(Wave::backups, host, awaited);
            schedule_backup(host, steps);
        } else if (id == DaemonId::slurmdbd) {
            schedule_database(host, wanted);
        } else {
            schedule_.add(spec_of(id).wave, host, diff(seen_, wanted));
        }
    }

    // Whether the host's slurmdbd has yet to meet its database. One that waits for the server has not.
    [[nodiscard]] bool may_convert() const {
        const auto& daemon = seen_.daemon(DaemonId::slurmdbd);
        return seen_.duties.has(DaemonId::slurmdbd) && seen_.duties.started && !aim_.going_back() &&
               !daemon.converting && (daemon.program_replaced || !(daemon.answers || daemon.busy));
    }

    [[nodiscard]] bool has_old_slurm_key(DaemonId id) const {
        const auto& daemon = seen_.daemon(id);
        return aim_.target.before.uses_slurm_key() && !aim_.key_digests.slurm.empty() && daemon.running &&
               daemon.loaded.slurm_key != aim_.key_digests.slurm;
    }

    void schedule_database(const std::string& host, const HostState& wanted) {
        const auto daemon_steps = diff(seen_, {.daemons = wanted.daemons});
        const auto file_steps = diff(seen_, {.files = wanted.files});
        if (may_convert() && !daemon_steps.empty()) {
            schedule_.add(Wave::keys, host, file_steps); // the check needs slurmdbd.conf
            schedule_.add(Wave::upgrade, host, {{CheckConversion{}}});
            schedule_backup_before(seen_.daemon(DaemonId::slurmdbd).version, aim_, host, schedule_);
            schedule_.add(Wave::database, host, daemon_steps);
            return;
        }
        // Commands get their credentials from slurmctld where it runs, so that must have a new key first.
        const auto wave = has_old_slurm_key(DaemonId::slurmctld) ? Wave::backups : Wave::database;
        schedule_.add(wave, host, file_steps);
        schedule_.add(wave, host, daemon_steps);
    }

    void schedule_backup(const std::string& host, const Steps& steps) {
        const auto& config = aim_.target.after;
        if (has_step<Start, Restart>(steps) && aim_.request.purpose == Purpose::converge &&
            !aim_.target.spares_controller) {
            demands_.starts_backup = true;
            schedule_.add(Wave::backups, host,
                          {{CheckShared{config.value("StateSaveLocation"), config.value("SlurmUser")},
                            "two controllers need one state"}});
        }
        schedule_.add(Wave::backups, host, steps);
        // It would take over from a primary that it can no longer reach, or that has moved its state.
        if ((!aim_.change.disconnecting.empty() || moves_.moves_state) && has_step<Restart>(steps) &&
            aim_.controller.daemon().answers) {
            schedule_.add(Wave::stop, host, {{Stop{DaemonId::slurmctld}, "it would take over during the change"}});
            schedule_.depend_on(host);
        }
    }

    // The guard compares the controller's files, and so sees no change that only a node has yet to make.
    void note_missed_changes(const Node& node, const LoadedConfig& wanted) {
        const auto& daemon = seen_.daemon(DaemonId::slurmd);
        if (wanted.digest.empty() || daemon.loaded.digest.empty() || daemon.program_replaced) { // nothing to compare
            return;
        }
        const auto& held = aim_.change.had().for_release(daemon.release());
        const auto guarded = changed_at_start(held.node(node.name), wanted);
        for (const auto& name : changed_at_start(daemon.loaded, wanted)) {
            const auto* row = find_parameter(Scope::slurm, name);
            row = row != nullptr ? row : find_parameter(Scope::cgroup, name);
            if (row != nullptr && row->needs(daemon.release()) != Needs::nothing && !contains(guarded, name) &&
                !(aim_.request.force_spool_change && name == "SlurmdSpoolDir")) {
                demands_.catching_up[name].push_back(node.name);
            }
        }
    }

    // The same for a slurmd whose own files change in more than the controller's do.
    void note_own_changes(const Node& node, const Config& wanted) {
        const auto release = seen_.daemon(DaemonId::slurmd).release();
        const auto& before = aim_.target.before;
        if (seen_.local.digest.empty() || before.empty() || aim_.going_back()) {
            return;
        }
        if (!had_) {
            had_ = Config(seen_.local.texts);
        }
        const auto compare = [&](Scope scope, const Fields& own, const Fields& had, const Fields& will_have) {
            for (const auto& change : changed_keys(scope, own, will_have)) {
                if (change.row != nullptr && change.row->needs(release) != Needs::nothing &&
                    canonical_value(scope, change.name, lookup(own, lower(change.name))) !=
                        canonical_value(scope, change.name, lookup(had, lower(change.name))) &&
                    !(aim_.request.force_spool_change && change.name == "SlurmdSpoolDir")) {
                    demands_.catching_up[change.name].push_back(node.name);
                }
            }
        };
        compare(Scope::slurm, seen_.local.settings, before.settings, wanted.settings);
        compare(Scope::cgroup, had_->cgroup, before.cgroup, wanted.cgroup);
        const auto own = had_->gres_lines(node.name);
        const auto next = wanted.gres_lines(node.name);
        if (own != next && had_->includes.empty() &&
            (own != before.gres_lines(node.name) || next != aim_.target.after.gres_lines(node.name))) {
            demands_.catching_up[gres_conf].push_back(node.name);
        }
    }

    void note_reader(const std::string& host, const DaemonState& wanted) {
        const auto& [files, steps] = file_work(host);
        const auto& now = seen_.daemon(DaemonId::slurmd);
        const bool is_controller = seen_.duties.has(DaemonId::slurmctld);
        demands_.readers[host] = {
            .is_behind = now.loaded.digest != wanted.loaded.digest || files.must_reload ||
                         (is_controller && aim_.change.changes_meaning),
            .is_touched = !steps.empty() || (is_controller && aim_.controller.disk != aim_.target.after.files),
            .hears_push = now.release() >= reconfigure_by_exec && (!is_controller || is_primary(aim_, seen_))};
    }

    void schedule_node(DaemonId id, const std::string& host, HostState wanted) {
        if (!wanted.daemons.contains(id)) {
            return;
        }
        auto& daemon = wanted.daemons.at(id);
        const auto* node = id == DaemonId::slurmd ? aim_.node_for(seen_, host) : nullptr;
        const bool reads_copies = node != nullptr && daemon.reads_own_files;
        if (const auto* own = file_work(host).files.config; reads_copies && !daemon.loaded.digest.empty()) {
            daemon.loaded =
                with_keys(aim_, LoadedConfigs::of(*own, seen_.daemon(id).release()).node(node->name), false);
            if (seen_.daemon(id).running && seen_.daemon(id).reads_own_files) {
                note_own_changes(*node, *own);
            }
        }
        if (const auto& now = seen_.daemon(id); now.running && aim_.changes_files()) {
            demands_.changes_own_files |= now.reads_own_files != daemon.reads_own_files ||
                                          (file_work(host).files.must_reload && !seen_.own_files.empty());
        }
        const bool stops_first = node != nullptr && must_stop_first(aim_, *node, moves_.restarts);
        if (stops_first && daemon.restart_reason.empty()) {
            daemon.restart_reason = "its cores or GRES change";
        }
        schedule_.add(Wave::nodes, host, diff(seen_, wanted));

        const auto step = daemon_step(seen_, id, daemon).value_or(Step{Await{id}});
        if (step.is<Start, Restart>() && seen_.runs_jobs && seen_.daemon(id).start_loses_jobs &&
            aim_.request.on_busy != OnBusy::force) {
            findings_.add(refuse_losing_start(id, {host}, aim_.request.declaration.prefix + "on_busy to force"));
        }
        const bool serves_commands = seen_.duties.has(DaemonId::slurmctld) || seen_.duties.has(DaemonId::slurmdbd);
        if (step.is<Restart>() && node != nullptr && (stops_first || aim_.change.stops_all)) {
            schedule_.add(Wave::stop, host, {{Stop{id}, "the new controller would reject what it reports"}});
        } else if (step.is<Restart>() && serves_commands && has_old_slurm_key(id)) {
            schedule_.add(Wave::stop, host, {{Stop{id}, "commands would get the old key from it"}});
        }
        if (step.is<Restart>() && node != nullptr) {
            note_missed_changes(*node, daemon.loaded);
        }
        if (step.is<Await>() && daemon.running && daemon.reads_own_files) {
            if (reads_copies) {
                note_reader(host, daemon);
            }
        } else if (step.is<Await>() && daemon.running && daemon.reload == Reload::pushed) {
            demands_.listeners[host] = id;
            demands_.some_are_behind |= seen_.daemon(id).loaded.digest != daemon.loaded.digest;
        } else if (step.is<Restart>() && id == DaemonId::slurmd) {
            (seen_.runs_jobs ? demands_.busy_restarts : demands_.idle_restarts).push_back(host);
        } else if (step.is<Start>() && id == DaemonId::slurmd) {
            demands_.started.push_back(host);
        }
        if (node != nullptr && daemon.running && !aim_.is_asleep(node->name)) {
            demands_.nodes.insert(node->name);
            demands_.present.insert(node->name);
            if (step.is<Start, Restart>() || seen_.daemon(id).unrecorded_since > aim_.controller.live.booted_at) {
                demands_.may_have_moved.push_back(node->name);
            }
        } else if (node != nullptr && step.is<Stop>()) {
            demands_.stopped_nodes.push_back(node->name);
        }
    }

    const Aim& aim_;
    const Observation& seen_;
    const ControllerMoves& moves_;
    Schedule& schedule_;
    SharedWrites& shared_;
    HostDemands& demands_;
    Findings& findings_;
    std::map<bool, FileWork> file_work_;
    std::optional<Config> had_; // its own cgroup.conf and gres.conf
};

Steps reading_steps(const Reader& reader, bool pushes) {
    if (pushes && reader.hears_push) {
        return {{Await{DaemonId::slurmd, true}, "the controller has it read its files again"}};
    }
    if (reader.is_behind) {
        return {{Reconfigure{DaemonId::slurmd}, "to read its files again"}};
    }
    return reader.is_touched ? Steps{{Await{DaemonId::slurmd}, "its files mean what they did"}} : Steps{};
}

} // namespace

void schedule_backup_before(const std::string& version, const Aim& aim, const std::string& host, Schedule& schedule) {
    const auto& controller = aim.controller;
    const auto& config = controller.state_folder(aim.target.before).has_state ? aim.target.before : aim.target.after;
    const bool has_state = aim.world.has_controller && controller.state_folder(config).has_state;
    const auto* reason = schedule.uses(Wave::upgrade) ? "if its start will convert it" : "before the new one starts";
    schedule.add(Wave::backup, host, {{BackUp{version, aim.world.has_controller && !has_state}, reason}});
    schedule.add(Wave::after_backup, host, {{EndBackup{}}});
    if (!schedule.uses(Wave::state_backup) && (has_state || !aim.world.has_controller)) {
        const auto step = has_state ? BackUpState{config.value("StateSaveLocation"), config.value("SlurmUser"), version}
                                    : BackUpState{.version = version};
        schedule.add(Wave::state_backup, has_state ? aim.state.decider : host, {{step, "with the database"}});
    }
}

HostDemands schedule_hosts(const Aim& aim, const ControllerMoves& moves, Schedule& schedule, Findings& findings) {
    HostDemands demands;
    SharedWrites shared(aim);
    Strings shadowed;
    for (const auto& seen : aim.world.hosts) {
        HostScheduler(aim, seen, moves, schedule, shared, demands, findings).schedule();
        if (!seen.local.digest.empty() && aim.request.purpose == Purpose::converge && !aim.going_back() &&
            delivery_of(aim, seen) == Delivery::served && !keeps_retired_copy(aim, seen) &&
            !seen.stamps.contains(seen.local.path) && seen.local.digest != aim.change.wanted().node("").digest) {
            append(shadowed, seen.hosts);
        }
        for (const auto& [id, daemon] : seen.daemons) {
            if (daemon.busy) {
                findings.warn(
                    fmt::format("{} on {} is at work, but answers late.", name_of(id), fold_hostlist(seen.hosts)));
            }
        }
    }
    if (!shadowed.empty()) {
        findings.warn(fmt::format("On {}, commands read the stale {} in place of what the controller serves. "
                                  "Remove that file.",
                                  fold_hostlist(shadowed), aim.state.run.conf_path));
    }
    return demands;
}

void schedule_last_steps(const Aim& aim, const HostDemands& demands, bool pushes, bool reloads, Schedule& schedule,
                         Findings& findings) {
    const auto& controller = aim.controller;
    const bool keeps_facts =
        aim.request.purpose == Purpose::converge && controller.host.duties.started && aim.state.phase != Phase::resume;
    const auto live_digest = keeps_facts && controller.serving && !reloads ? facts_digest(controller.facts) : "";
    for (const auto& seen : aim.world.hosts) {
        auto steps = diff(seen, wanted_leftovers(aim, seen));
        append(steps, retiring_steps(aim, seen));
        for (const auto id : seen.duties.daemons) {
            if (is_client(id)) {
                append(steps, diff(seen, wanted_daemon(aim, id, seen, "", findings)));
            }
        }
        if (!seen.duties.started) {
            append(steps, diff(seen, wanted_daemon(aim, DaemonId::munge, seen, "", findings)));
        } else if (keeps_facts && (live_digest.empty() || seen.facts != live_digest || seen.generation == 0)) {
            // Any order also replaces a record that is missing or damaged, and so has no generation.
            steps.push_back({WriteFacts{facts_path}, "it shows the running configuration"});
        }
        for (const auto& host : seen.hosts) {
            if (const auto listener = demands.listeners.find(host); pushes && listener != demands.listeners.end()) {
                schedule.add(Wave::nodes, host,
                             {{Await{listener->second, true}, "it takes the configuration from the controller"}});
            }
            schedule.add(Wave::nodes, host, reading_steps(lookup(demands.readers, host), pushes));
            schedule.add(Wave::nodes, host, steps);
        }
    }
}

} // namespace slurmwright
