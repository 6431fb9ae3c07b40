#include "cluster/observe/host.hpp"

#include "cluster/observe/host_files.hpp"
#include "cluster/observe/log_rotation.hpp"
#include "cluster/observe/records.hpp"
#include "cluster/observe/slurmd_origin.hpp"
#include "cluster/observe/ssh_access.hpp"
#include "daemons/installed.hpp"
#include "daemons/packages.hpp"
#include "daemons/state_volume.hpp"
#include "daemons/unit_options.hpp"
#include "health/examine_need.hpp"
#include "health/host_check.hpp"
#include "health/watch.hpp"
#include "system/files.hpp"

namespace slurmwright {
namespace {

// Slow is not dead: a daemon that takes the connection and is at work, or may be, is not restarted for its silence.
Answer ask_daemon(const Daemon& daemon, bool munge_works, DaemonState& state) {
    constexpr Seconds usual_limit(4);
    constexpr Seconds long_limit(15);
    constexpr double some_work = 0.2;
    auto answer = daemon.spec.probe->answers(daemon, usual_limit);
    if (!answer.ready && !answer.timed_out && munge_works) { // the client may have been at fault
        answer = daemon.spec.probe->answers(daemon, usual_limit);
    }
    if (answer.ready) {
        return answer;
    }
    state.converting = is_converting(daemon);
    const auto before = daemon.system.process(daemon.unit.pid);
    if (!answer.timed_out || !munge_works || state.converting || before.frozen) {
        return answer;
    }
    state.busy = waits_for_storage(daemon);
    if (!state.busy) {
        answer = daemon.spec.probe->answers(daemon, long_limit);
        state.busy = answer.timed_out && daemon.system.process(daemon.unit.pid).work - before.work > some_work;
    }
    return answer;
}

// Whether a slurmd that fetches nothing has a file that it may not have read. From 23.11, each reading is a boot.
bool has_newer_copy(const Daemon& daemon, std::int64_t boot_time) {
    const auto path = daemon.conf_path();
    return std::ranges::any_of(daemon.config(Config::Depth::settings).files, [&](const auto& file) {
        const auto written = daemon.system.stat(config_path(path, file.first)).modified;
        return written > daemon.unit.started_at && static_cast<std::int64_t>(written) > boot_time;
    });
}

// Without a record, a daemon is taken to have loaded the files on disk, unless they are newer than it is.
LoadedConfig inferred_config(const Daemon& daemon, Version release, std::int64_t boot_time) {
    const auto is_newer = [&](const std::string& path) {
        return daemon.system.stat(path).modified > daemon.unit.started_at;
    };
    auto loaded = daemon.on_disk(release);
    const auto path = daemon.spec.source == Source::own_file ? daemon.own_file() : daemon.conf_path();
    if (path != served_conf_path &&
        (daemon.spec.id == DaemonId::slurmd ? has_newer_copy(daemon, boot_time) : is_newer(path))) {
        loaded.digest = older_than_its_file;
    }
    if (!loaded.slurm_key.empty() && is_newer(config_path(daemon.expected.conf_path, slurm_key))) {
        loaded.slurm_key = older_than_its_file;
    }
    return loaded;
}

// A site's own spelling of --conf-server stays, as long as it leads to the controllers of the configuration.
void accept_other_spelling(const Daemon& daemon, DaemonState& state) {
    const auto ours = conf_server_for(daemon.config(Config::Depth::settings));
    if (!state.answers || state.reads_own_files || same_conf_server(state.conf_server, ours)) {
        return;
    }
    const auto endpoints = [&](const std::string& servers) {
        Strings found;
        for (const auto& server : words(servers, ",")) {
            const auto host = server.substr(0, server.find(':'));
            const auto address = daemon.system.address_of(host);
            found.push_back((address.empty() ? host : address) + server.substr(host.size()));
        }
        return found;
    };
    const auto theirs = endpoints(state.conf_server);
    const auto wanted = endpoints(ours);
    // With none, it has found them through DNS.
    const bool leads_to_all = theirs.empty() || same_conf_server(join(theirs, ","), join(wanted, ","));
    if (leads_to_all && state.next_conf_server == state.conf_server) {
        state.next_conf_server = ours;
    }
    if (leads_to_all || (!wanted.empty() && same_conf_server(theirs[0], wanted[0]))) {
        state.conf_server = ours;
    }
}

// A daemon with a file of its own is in no other daemon's way.
bool matters(const DaemonSpec& spec, const ObserveRequest& request) {
    return !spec.is_slurm || spec.source != Source::own_file || request.whatever_runs || request.duties.has(spec.id);
}

// systemd loads each unit that it is asked about, which takes time.
std::map<std::string, Unit> read_units_that_matter(System& system, const ObserveRequest& request) {
    Strings names;
    for (const auto& spec : daemon_specs()) {
        if (matters(spec, request)) {
            names.push_back(spec.unit);
        }
    }
    return system.read_units(names);
}

// Returns the slurm.conf that they would read if they fetched none.
std::string observe_daemons(System& system, const ObserveRequest& request, const HostRecord& record,
                            const std::map<std::string, Unit>& units, Observed& observed) {
    auto& seen = observed.observation;
    auto local_path = request.conf_path;
    const bool fetches =
        std::ranges::any_of(seen.duties.daemons, [](DaemonId id) { return spec_of(id).source == Source::served; });
    for (const auto& spec : daemon_specs()) {
        if (!matters(spec, request)) {
            continue;
        }
        const Daemon daemon(system, spec.id, {.conf_path = request.conf_path, .node = request.name},
                            units.at(spec.unit));
        if (request.whatever_runs && spec.is_slurm &&
            (daemon.unit.running() || seen.previous.daemon(spec.id).running || seen.stopped.contains(spec.id))) {
            seen.duties.daemons.push_back(spec.id);
        }
        // Of slurmd and sackd, the one that is not wanted must be stopped.
        const bool in_the_way = fetches && spec.source == Source::served && daemon.unit.running();
        if (spec.is_slurm && !seen.duties.has(spec.id) && !in_the_way) {
            // Packages enable the unit everywhere, but only a host that is listed in its own file can start it.
            seen.stray_controller |= spec.id == DaemonId::slurmctld && (daemon.unit.running() || daemon.unit.enabled) &&
                                     contains(daemon.config(Config::Depth::settings).controllers, system.hostname());
            continue;
        }
        if (spec.saves_state && !daemon.unit.running()) {
            refuse_half_restored(system, spec.id);
        }
        const bool munge_works = !spec.is_slurm || seen.daemon(DaemonId::munge).answers || seen.has_slurm_key;
        seen.daemons[spec.id] =
            observe_daemon(daemon, record, munge_works, spec.id == DaemonId::slurmd ? &observed.note.slurmd : nullptr);
        if (auto& state = seen.daemons[spec.id]; spec.source == Source::served && seen.duties.has(spec.id)) {
            accept_other_spelling(daemon, state);
            if (state.reads_own_files && !seen.duties.has(DaemonId::slurmctld)) {
                local_path = daemon.conf_path();
            }
        }
        if (spec.id == DaemonId::slurmctld && request.whatever_runs) {
            seen.is_primary = place_among_controllers(system, daemon.config(Config::Depth::settings)) == 0;
        }
    }
    const auto program_of = [&](DaemonId id) { return seen.duties.has(id) ? units.at(name_of(id)).program : ""; };
    seen.rest_program = program_of(DaemonId::slurmrestd);
    if (request.with_hardware) {
        seen.hardware = read_hardware(system, program_of(DaemonId::slurmd));
        seen.hardware.gpus = request.detect_gpus ? gpu_gres(read_gpu_models(system)) : "";
    }
    return local_path;
}

void observe_health(System& system, const ObserveRequest& request, const std::map<std::string, Unit>& units,
                    Observation& seen) {
    const HostCheck check{request.conf_path, request.name, request.context.user, request.logins,
                          seen.has_only_commands()};
    const RunningHost host(system, check, units);
    seen.faults = check_running_host(system, host, check);
    observe_needs(system, request.needs, request.context, seen);
    if (!host.config->empty()) {
        observe_needs(system, needs_of(*host.config, host.part), context_of(*host.config, check.user), seen);
    }
}

std::string oldest_job_release(System& system, const HostRecord& record) {
    Strings versions;
    for (const auto& step : job_steps(system)) {
        append(versions, words(lookup(record.old_steps, step)));
    }
    return versions.empty() ? "" : std::ranges::min(versions);
}

// What lies around the daemons: whose slurmd this is, who may log in, and what rotates the logs.
void observe_surroundings(System& system, const ObserveRequest& request, const HostRecord& record,
                          const std::map<std::string, Unit>& units, Observation& seen) {
    const auto daemon = [&](DaemonId id) {
        return Daemon(system, id, {.conf_path = request.conf_path, .node = request.name}, units.at(name_of(id)));
    };
    seen.slurmd_origin = observe_slurmd_origin(daemon(DaemonId::slurmd), record, seen);
    if (!request.with_previous) {
        seen.ssh = observe_ssh_access(daemon(DaemonId::slurmd), *request.ssh,
                                      seen.duties.has(DaemonId::slurmd) && !seen.duties.has(DaemonId::slurmctld));
        std::vector<Daemon> daemons;
        std::ranges::transform(seen.duties.daemons, std::back_inserter(daemons), daemon);
        seen.rotation = observe_log_rotation(system, daemons);
        seen.rotation.declared = request.logrotate;
    }
}

} // namespace

Strings job_steps(System& system) {
    Strings steps;
    for (const auto& arguments : system.command_lines()) {
        if (const auto title = join(arguments, " "); title.starts_with("slurmstepd: [")) {
            steps.emplace_back(text_after(title, "[", " ]"));
        }
    }
    return steps;
}

void observe_needs(System& system, const HostNeeds& needs, const NeedContext& context, Observation& seen) {
    for (const auto& need : needs) {
        if (!seen.needs.contains(need.text())) {
            seen.needs[need.text()] = examine_need(system, need, context).value_or(Diagnostic{});
        }
    }
    for (const auto& folder : log_folders(needs)) {
        seen.files[folder] = {system.stat(folder)};
    }
    if (const auto uid = system.user_id(context.slurm_user)) {
        seen.uids[context.slurm_user] = *uid;
    }
}

std::string copies_digest(const Daemon& daemon) {
    if (daemon.spec.id != DaemonId::slurmd || daemon.fetches()) {
        return "";
    }
    auto files = daemon.config(Config::Depth::settings).files;
    files.erase("job_submit.lua");
    return LoadedConfigs::of(files, newest_known).controller().digest;
}

DaemonState observe_daemon(const Daemon& daemon, const HostRecord& record, bool munge_works, ProcessMark* process) {
    auto& system = daemon.system;
    const auto& unit = daemon.unit;
    DaemonState state{
        .enabled = unit.enabled, .running = unit.running(), .installed = unit.loaded, .version = daemon.version()};
    const auto arguments = daemon.spec.source == Source::own_file ? Strings{} : next_arguments(system, unit);
    state.start_loses_jobs = has_short_option(arguments, daemon.spec.id == DaemonId::slurmctld ? 'c' : 'b');
    if (daemon.spec.source == Source::served) {
        state.next_conf_server = option_value(arguments, "--conf-server");
        state.needs_local_conf = demands_local_conf(system, unit);
        state.reads_own_files = !daemon.fetches();
    }
    if (!state.running) {
        return state;
    }
    const auto answer = ask_daemon(daemon, munge_works, state);
    const auto running = system.process(unit.pid);
    const ProcessMark now{unit.pid, answer.boot_time};
    state.answers = answer.ready;
    state.boot_order_outdated = boot_order_is_outdated(daemon); // any start sees to it too
    state.program_replaced = running.program_replaced;
    state.conf_server = option_value(running.arguments, "--conf-server");
    if (process != nullptr) {
        *process = now;
    }
    const auto& recorded = lookup(record.daemons, daemon.spec.id);
    if (recorded.invocation != unit.invocation) {
        state.unrecorded_since = static_cast<std::int64_t>(unit.started_at);
        state.loaded = inferred_config(daemon, state.release(), answer.boot_time);
        return state;
    }
    state.loaded = recorded.loaded;
    // A reconfigure needs no help from us. From 23.11 on, one that worked leaves a new process of slurmd.
    const bool may_have_reloaded = daemon.spec.id != DaemonId::slurmd || state.release() < reconfigure_by_exec ||
                                   recorded.process.is_replaced_by(now);
    if (daemon.spec.source != Source::served) {
        return state;
    }
    if (!state.reads_own_files) {
        if (may_have_reloaded) {
            state.loaded.digest = daemon.spec.probe->on_disk(daemon, state.release()).digest;
        }
    } else if (!recorded.copies.empty() && recorded.copies != copies_digest(daemon)) {
        const bool has_read = recorded.process.is_replaced_by(now) && !has_newer_copy(daemon, answer.boot_time);
        state.loaded.digest =
            has_read ? daemon.spec.probe->on_disk(daemon, state.release()).digest : older_than_its_file;
    }
    return state;
}

Observed observe_host(System& system, const ObserveRequest& request) {
    Observed observed{.note = {.observed_at = system.now()}};
    auto& seen = observed.observation;
    const auto record = load_host_record(system);
    seen.duties = request.duties;
    seen.probed = request.named;
    seen.generation = record.generation;
    seen.hostname = system.hostname() == short_name(request.name) ? "" : system.hostname();
    seen.copies = record.copies;
    seen.own_files = request.own_files;
    seen.unevaluated = request.unevaluated;
    seen.has_faulty_files = request.has_faulty_files;
    seen.has_slurm_key = system.stat(config_path(request.conf_path, slurm_key)).exists;
    for (const auto& [path, original] : record.originals) {
        seen.site_files.push_back(path);
    }
    if (request.with_previous) {
        seen.previous = record.previous;
    }
    if (request.for_upgrade) {
        seen.stopped = record.stopped;
        seen.oldest_job_release = oldest_job_release(system, record);
    }
    const auto units = read_units_that_matter(system, request);
    observe_files(system, request, observe_daemons(system, request, record, units, observed), seen);
    if (request.with_health && seen.gets_health_check()) {
        observe_health(system, request, units, seen);
    }
    seen.minutes_ahead = request.sent_at > 0 ? minutes_between(request.sent_at, observed.note.observed_at) : 0;
    seen.runs_jobs = (seen.duties.has(DaemonId::slurmd) || seen.duties.has(DaemonId::sackd)) && has_job_steps(system);
    if (request.ssh) {
        observe_surroundings(system, request, record, units, seen);
    }
    observed.note.daemons = seen.daemons;
    return observed;
}

Observed observe(System& system, const ObserveRequest& request) {
    const auto lock = lock_host(system, false);
    auto observed = observe_host(system, request);
    if (request.for_upgrade && !request.with_previous) {
        observed.observation.packages = read_package_offer(system, true);
    }
    return observed;
}

} // namespace slurmwright
