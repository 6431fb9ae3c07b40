#include "cluster/apply/host_work.hpp"

#include "base/encoding.hpp"
#include "cluster/apply/daemon_control.hpp"
#include "cluster/observe/facts_file.hpp"
#include "cluster/observe/host.hpp"
#include "cluster/observe/records.hpp"
#include "cluster/plan/diff.hpp"
#include "daemons/state_volume.hpp"
#include "daemons/unit_options.hpp"
#include "health/examine_need.hpp"
#include "health/host_check.hpp"
#include "health/watch.hpp"
#include "system/files.hpp"

#include <spdlog/spdlog.h>

namespace slurmwright {
namespace {

std::string shared_mark_path(const std::string& state_folder) {
    return state_folder + "/slurmwright_shared";
}

} // namespace

HostWork::HostWork(System& system, const Order& order, const OrderContext& context, OrderResult& result)
    : system_(system), order_(order), context_(context), result_(result), record_(load_host_record(system)) {
    const auto& run = order.run;
    if (run.generation == 0 || run.generation == record_.generation) { // a module on its own has no generation
        return;
    }
    if (run.generation < record_.generation) {
        throw Failure(newer_run_came());
    }
    const bool settled = record_.generation <= run.settled_generation;
    if (settled) {
        record_.previous = {};
    }
    record_.generation = run.generation;
    for (const auto& [id, was] : context.note.daemons) {
        record_.previous.daemons.emplace(id, DaemonState{.enabled = was.enabled,
                                                         .running = was.running,
                                                         .loaded = was.loaded,
                                                         .answers = was.answers,
                                                         .busy = was.busy,
                                                         .reads_own_files = was.reads_own_files});
        // An edit by hand may lie between the file that the daemon works with and the one on disk.
        if (const auto& known = lookup(record_.daemons, id); known.own_file.exists && known.loaded == was.loaded) {
            record_.previous.files.emplace(config_path(run.conf_path, spec_of(id).own_file), FileState{known.own_file});
        }
    }
    save_host_record(system_, record_);
    if (settled) {
        drop_unused_copies(system_, record_);
    }
}

void HostWork::take(const Step& step) {
    spdlog::info("{}: {}", step.text(), step.reason);
    // Said first, since a step that fails may have done part of its work. These know better by themselves.
    result_.outcome.changed |=
        step.changes() &&
        !step.is<WriteFacts, BackUp, EndBackup, BackUpState, RetireSlurmd, RestrictLogins, UpdateRotation>();
    std::visit(
        [&](const auto& action) {
            if constexpr (requires { this->apply(action); }) {
                apply(action);
            } else {
                throw Failure(Diagnostic{
                    .summary = fmt::format("{{hosts}} cannot take the step \"{}\" in this wave.", step.text())});
            }
        },
        step.action);
}

// systemd shows that a unit is enabled only after a reload, which is slow.
void HostWork::finish() {
    if (std::exchange(units_changed_, false)) {
        if (const auto output = system_.run({{"systemctl", "daemon-reload"}}); !output.ok()) {
            spdlog::warn("`systemctl daemon-reload` failed: {}", output.complaint());
        }
    }
}

void HostWork::keep_original(const std::string& path, bool also_absence) {
    if (!record_.originals.contains(path) && (also_absence || system_.stat(path).exists)) {
        record_.originals[path] = keep_file(system_, path);
        save_host_record(system_, record_);
    }
}

void HostWork::keep_previous(const std::string& path) {
    if (!order_.run.undoing && !record_.previous.files.contains(path)) {
        record_.previous.files[path] = {keep_file(system_, path)};
        save_host_record(system_, record_);
    }
}

void HostWork::put_back(const std::string& path, const PathState& state) {
    // What was set aside still has its label and its ACL.
    if (const auto aside = path + ".unused";
        state.exists && !system_.stat(path).exists && path_state(system_, aside).digest == state.digest) {
        system_.rename(aside, path);
    }
    if (state.exists) {
        write_file(system_, state.link && system_.stat(path).link ? system_.real_path(path) : path,
                   kept_content(system_, path, state), {state.owner, state.mode});
    } else {
        system_.remove(path);
    }
}

Daemon HostWork::daemon(DaemonId id) const {
    const auto& run = order_.run;
    const bool is_primary = id == DaemonId::slurmctld && !order_.controller.conf_path.empty();
    return {system_,
            id,
            {.conf_path = is_primary ? order_.controller.conf_path : run.conf_path,
             .also_read = order_.controller.owned,
             .node = context_.host,
             .digest = lookup(run.served, id),
             .timeout = Seconds(run.start_timeout),
             .conversion_timeout = Seconds(run.conversion_timeout)}};
}

void HostWork::record(const Daemon& daemon, const Answer& answer, std::optional<LoadedConfig> loaded) {
    const auto version = daemon.version();
    const bool has_file = daemon.spec.source == Source::own_file && daemon.spec.is_slurm;
    if (!loaded) {
        loaded = daemon.on_disk(Version::find_in(version).value_or(newest_known));
        // A reconfigure may have met other files than it was meant to, as when their rollback failed.
        if (const auto& known = lookup(record_.daemons, daemon.spec.id);
            daemon.spec.source == Source::served && known.invocation == daemon.unit.invocation) {
            loaded->at_start = known.loaded.at_start;
        }
    }
    record_.daemons[daemon.spec.id] = {daemon.unit.invocation,
                                       {daemon.unit.pid, answer.boot_time},
                                       std::move(*loaded),
                                       version,
                                       has_file ? keep_file(system_, daemon.own_file()) : PathState{},
                                       copies_digest(daemon)};
    record_.stopped.erase(daemon.spec.id);
    save_host_record(system_, record_);
}

template <class Act>
void HostWork::bring_up(Daemon daemon, SlurmdFate on_failure, Act act) {
    const bool is_slurmd = daemon.spec.id == DaemonId::slurmd;
    auto& outcome = result_.outcome;
    const auto before = daemon.unit.invocation;
    if (order_.run.generation != 0 && boot_order_is_outdated(daemon)) { // a module on its own leaves the unit alone
        outcome.changed = true;
        update_boot_order(daemon);
        daemon.refresh();
    }
    units_changed_ = units_changed_ && !daemon.unit.needs_reload; // else the start reloads systemd
    outcome.slurmd = is_slurmd ? on_failure : outcome.slurmd;
    const auto answer = act(daemon);
    if (is_slurmd) {
        outcome.slurmd = SlurmdFate::working;
        const auto started = earliest_registration(answer.boot_time, static_cast<std::int64_t>(daemon.unit.started_at));
        outcome.slurmd_started = daemon.unit.invocation != before ? started : outcome.slurmd_started;
    }
    // A daemon that only came to answer again has read no file.
    if (daemon.unit.invocation != before || daemon.spec.source != Source::own_file ||
        lookup(context_.note.daemons, daemon.spec.id).converting || record_.stopped.contains(daemon.spec.id)) {
        record(daemon, answer);
    }
}

void HostWork::apply(const MakeFolder& step) {
    system_.make_folder(step.path, {step.owner});
    if (step.takes_over && !system_.can_write(std::string(split(step.owner, ':')[0]), step.path)) {
        system_.set_access(step.path, {step.owner, system_.stat(step.path).mode | 0700});
    }
}

void HostWork::apply(const WriteFile& step) {
    if (step.is_site_file) {
        keep_original(step.path, true);
    }
    keep_previous(step.path);
    if (step.is_copy) {
        record_.copies[step.path] = digest(step.content.text());
    }
    if (step.is_copy || record_.copies.erase(step.path) > 0) {
        save_host_record(system_, record_);
    }
    if (const auto old = step.keeps_replaced ? read_file(system_, step.path) : std::nullopt;
        old && *old != step.content.text()) {
        write_file(system_, step.path + ".replaced", *old, {.mode = 0600});
        spdlog::warn("{0} differed from the controller's. It is kept as {0}.replaced.", step.path);
    }
    write_file(system_, step.is_shared ? system_.real_path(step.path) : step.path, step.content.text(),
               {step.owner,
                step.mode != 0 || step.is_secret ? step.mode : mode_for(step.content.text(), system_.stat(step.path))});
}

// NFS may show the old file for up to a minute. Only a host that could write its own need not wait that out.
void HostWork::apply(const AwaitFile& step) {
    const auto shows = [&] { return read_file(system_, step.path) == step.content.text(); };
    if (shows()) {
        return;
    }
    has_late_files_ = true;
    const Seconds patience(system_.can_write("root", folder_of(system_.real_path(step.path))) ? 5 : 70);
    for (const Stopwatch clock(system_); !shows(); clock.pause()) {
        if (clock.past(patience)) {
            result_.outcome.changed = true;
            apply(static_cast<const WriteFile&>(step));
            return;
        }
    }
}

void HostWork::apply(const NoteCopies& step) {
    for (const auto& path : step.paths) {
        record_.copies[path] = path_state(system_, path).digest;
    }
    save_host_record(system_, record_);
}

void HostWork::apply(const RetireCopy& step) {
    if (!has_job_steps(system_)) {
        apply(SetAside{step.path});
        std::erase_if(record_.copies, [&](const auto& copy) { return !system_.stat(copy.first).exists; });
        save_host_record(system_, record_);
    }
}

void HostWork::apply(const CreateFile& step) {
    if (!system_.stat(step.path).exists) {
        write_file(system_, step.path, "", {step.owner});
    }
}

void HostWork::apply(const RestoreFile& step) {
    if (step.keeps_rejected) {
        apply(KeepRejected{step.path});
    }
    put_back(step.path, step.state);
    if (record_.copies.contains(step.path)) {
        apply(NoteCopies{{step.path}});
    }
}

void HostWork::apply(const GiveBack& step) {
    if (const auto original = record_.originals.extract(step.path)) {
        put_back(step.path, original.mapped());
        save_host_record(system_, record_);
    }
}

void HostWork::apply(const KeepRejected& step) {
    const auto path = config_path(order_.run.conf_path, step.path);
    if (const auto content = read_file(system_, path)) {
        write_file(system_, path + ".rejected", *content, {.mode = 0600});
        spdlog::warn("{} was set aside as {}.rejected.", step.path, path);
    }
}

void HostWork::apply(const SetAside& step) {
    if (system_.stat(step.path).exists) {
        if (contains(known_files, split(step.path, '/').back())) {
            keep_previous(step.path);
        }
        system_.rename(step.path, step.path + ".unused");
    }
}

void HostWork::apply(const CloseToGroup& step) {
    constexpr int group_write = 0020;
    system_.set_access(step.path, {.mode = system_.stat(step.path).mode & ~group_write});
}

void HostWork::apply(const WriteFacts& /*step*/) {
    result_.wrote_facts = context_.facts.is_object() && write_facts(system_, context_.facts);
    result_.outcome.changed |= result_.wrote_facts;
}

void HostWork::apply(const SetConfServer& step) {
    set_conf_server(system_, read_unit(system_, name_of(step.daemon)), step.servers);
}

void HostWork::apply(const AllowConfigless& step) {
    allow_configless(system_, name_of(step.daemon));
    units_changed_ = false;
}

void HostWork::apply(const OrderBoot& step) {
    update_boot_order(daemon(step.daemon));
}

void HostWork::apply(const Enable& step) {
    units_changed_ = true;
    system_.systemctl({"enable", "--no-reload", name_of(step.daemon)});
}

void HostWork::apply(const Disable& step) {
    units_changed_ = true;
    system_.systemctl({"disable", "--no-reload", name_of(step.daemon)});
}

void HostWork::apply(const CheckFiles& step) {
    check_can_start(daemon(step.daemon));
}

void HostWork::apply(const CheckNeeds& step) {
    Findings findings;
    for (const auto& need : step.needs) {
        if (auto unmet = examine_need(system_, need, step.context)) {
            findings.add(std::move(*unmet));
        }
    }
    findings.throw_errors();
}

void HostWork::apply(const CheckHealth& step) {
    const auto& run = order_.run;
    result_.outcome.faults =
        on_host(check_host(system_, {run.conf_path, context_.host, run.proof_user, run.logins, step.has_only_commands}),
                context_.host);
}

void HostWork::apply(const Start& step) {
    if (order_.run.upgrades && order_.wave == Wave::database) {
        start_converting();
    } else {
        bring_up(daemon(step.daemon), SlurmdFate::failed, start_daemon);
    }
}

// It comes back every few seconds, so that the play can show that the conversion goes on.
void HostWork::start_converting() {
    auto slurmdbd = daemon(DaemonId::slurmdbd);
    slurmdbd.expected.conversion_timeout = Seconds(5);
    try {
        bring_up(slurmdbd, SlurmdFate::failed, start_daemon);
    } catch (Failure& failure) {
        if (failure.diagnostics[0].kind != still_converting) {
            throw;
        }
        if (context_.waited > Seconds(order_.run.conversion_timeout)) {
            failure.diagnostics[0].summary =
                fmt::format("slurmdbd on {{hosts}} is not ready after {:.0f} s.", context_.waited.count());
            throw;
        }
        result_.waiting_for = {"slurmdbd is at work on the database, and must not be stopped"};
    }
}

void HostWork::apply(const Restart& step) {
    bring_up(daemon(step.daemon), SlurmdFate::broken, restart_daemon);
}

void HostWork::apply(const Stop& step) {
    auto stopping = daemon(step.daemon);
    note_stop(stopping);
    stop_daemon(stopping);
}

void HostWork::apply(const Reconfigure& step) {
    bring_up(daemon(step.daemon), SlurmdFate::broken, reload_daemon);
}

void HostWork::apply(const Await& step) {
    auto awaited = daemon(step.daemon);
    const auto& note = context_.note;
    // The controller's reconfigure came before the files did.
    if (step.pushed && has_late_files_ && step.daemon == DaemonId::slurmd && !awaited.fetches()) {
        apply(Reconfigure{step.daemon});
        return;
    }
    if (step.pushed && step.daemon == DaemonId::slurmd &&
        lookup(note.daemons, step.daemon).release() >= reconfigure_by_exec) {
        awaited.expected.replaces = note.slurmd;
    }
    awaited.expected.digest = step.pushed ? awaited.expected.digest : "";
    const auto since = note.observed_at > 0 ? note.observed_at : system_.now();
    bring_up(awaited, SlurmdFate::broken,
             [&](Daemon& each) { return await_working(each, LogMark(each, since), Occasion::reconfigure); });
}

void HostWork::apply(const MarkShared& step) {
    system_.work_as(step.user, step.path);
    write_file(system_, shared_mark_path(step.path), order_.run.id);
}

void HostWork::apply(const CheckShared& step) {
    system_.work_as(step.user, step.path);
    // NFS may cache the absence of a file for some seconds.
    for (const Stopwatch clock(system_); read_file(system_, shared_mark_path(step.path)) != order_.run.id;
         clock.pause()) {
        if (clock.past(Seconds(5))) {
            throw Failure(
                Diagnostic{.summary = "Refused: slurmctld was not started on the backup {hosts}.",
                           .cause = fmt::format("its {} is not the folder that the primary writes to", step.path),
                           .remedy = "Put StateSaveLocation on storage that every controller mounts.",
                           .kind = "state_not_shared"});
        }
    }
}

Diagnostic newer_run_came() {
    return {.summary = "Refused: a newer run has already changed {hosts}.",
            .remedy = "Let that run end, then run this play again.",
            .kind = superseded};
}

} // namespace slurmwright
