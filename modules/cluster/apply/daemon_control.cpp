#include "cluster/apply/daemon_control.hpp"

#include "health/watch.hpp"
#include "system/files.hpp"

#include <spdlog/spdlog.h>

namespace slurmwright {
namespace {

void signal_daemon(const Daemon& daemon, const std::string& name) {
    daemon.system.systemctl({"kill", "--kill-who=main", "--signal=" + name, daemon.spec.unit});
}

// Waits until `has_ended`. Only a daemon that shows no sign of work for all of its patience is killed.
template <class Ended>
void await_end(Daemon& daemon, Ended has_ended) {
    auto& system = daemon.system;
    double work = -1;
    Stopwatch idle(system);
    const Stopwatch clock(system);
    for (daemon.refresh(); !has_ended(); clock.pause(), daemon.refresh()) {
        const auto process = system.process(daemon.unit.pid);
        const bool is_due = idle.past(Seconds(daemon.spec.stop_patience));
        if (std::exchange(work, process.work) != process.work || (is_due && waits_for_storage(daemon))) {
            idle.restart();
        } else if (is_due && process.exists) {
            spdlog::warn("{} ignored the request to stop, and was killed.", daemon.spec.unit);
            signal_daemon(daemon, "KILL");
            idle.restart();
        }
        if (clock.past(daemon.expected.timeout)) {
            throw Failure(Diagnostic{.summary = fmt::format("{} on {{hosts}} does not stop.", daemon.spec.unit),
                                     .cause = "it is still at work, and was not killed",
                                     .remedy = "Look for a slow or hung mount under its folders."});
        }
    }
}

// systemd allows five starts in ten seconds, and this clears the count. It fails for a unit that systemd has unloaded,
// which has none.
void forget_failed_starts(const Daemon& daemon) {
    daemon.system.run({{"systemctl", "reset-failed", daemon.spec.unit}});
}

// scontrol gives up after MessageTimeout, which says nothing of what slurmctld then does.
Answer reconfigure_controller(Daemon& daemon, const LogMark& mark, bool by_new_process) {
    auto& system = daemon.system;
    spdlog::info("scontrol reconfigure");
    const auto began = static_cast<std::int64_t>(system.now());
    const auto output =
        SlurmClient(system, daemon.config(Config::Depth::settings))
            .run({"scontrol", "reconfigure"}, daemon.expected.timeout, by_new_process ? nullptr : daemon.dies());
    if (!output.ok() && no_answer(output).timed_out) {
        daemon.expected.loaded_since = by_new_process ? began : 0;
    } else if (!output.ok()) {
        daemon.refresh();
        if (system.has_process(daemon.unit.pid)) {
            system.run({{"journalctl", "--sync"}, Seconds(2)});
            fail_with_cause(
                daemon,
                {.summary = "slurmctld on {hosts} could not take the new configuration.",
                 .evidence = {fmt::format("{}, scontrol reconfigure: {}", system.hostname(), output.complaint())}},
                mark.read());
        }
    }
    return await_working(daemon, mark, Occasion::reconfigure);
}

// From 25.05, a slurmctld with accounting that finds the file clustername demands files that it first writes at a stop,
// or after five minutes. So it cannot start on the state of a younger one that crashed or was backed up. Without
// clustername it keeps its jobs, and takes its id from slurmdbd.
void admit_young_state(const Daemon& slurmctld) {
    constexpr Version first_to_demand_files{25, 5};
    auto& system = slurmctld.system;
    const auto& config = slurmctld.config(Config::Depth::settings);
    if (!config.uses_slurmdbd() || place_among_controllers(system, config) > 0) {
        return;
    }
    const auto folder = config.value("StateSaveLocation") + "/";
    system.work_as(config.value("SlurmUser"), config.value("StateSaveLocation"));
    const auto has = [&](const std::string& name) {
        return system.stat(folder + name).exists || system.stat(folder + name + ".old").exists;
    };
    if (has("assoc_usage") || has("fed_mgr_state") || !has("node_state") ||
        Version::find_in(slurmctld.version()).value_or(newest_known) < first_to_demand_files) {
        return;
    }
    // The state of another cluster is still refused.
    if (const auto name = read_file(system, folder + "clustername").value_or("");
        same_word(name.substr(0, name.find('|')), config.value("ClusterName"))) {
        spdlog::info("removing {}clustername, since slurmctld has never saved all of its state", folder);
        system.remove(folder + "clustername");
    }
}

} // namespace

Answer start_daemon(Daemon& daemon) {
    const auto& unit = daemon.unit;
    const auto& name = daemon.spec.unit;
    if (!unit.loaded || unit.masked) {
        throw Failure(
            Diagnostic{.summary = fmt::format("{} is {} on {{hosts}}.", name, unit.masked ? "masked" : "not installed"),
                       .remedy = unit.masked ? fmt::format("Run `systemctl unmask {}`.", name) : "Install it.",
                       .kind = "no_unit"});
    }
    if (unit.running()) {
        return await_working(daemon, LogMark(daemon, unit.started_at), Occasion::start);
    }
    if (unit.needs_reload || contains(daemon.spec.own_file, ".service.d/")) { // systemd can miss a new drop-in
        daemon.system.systemctl({"daemon-reload"});
    }
    if (unit.state == "failed") {
        forget_failed_starts(daemon);
    }
    if (daemon.spec.id == DaemonId::slurmctld) {
        admit_young_state(daemon);
    }
    const LogMark mark(daemon);
    // A blocking start of a Type=notify unit would hide a hang until systemd's own timeout.
    daemon.system.systemctl({"start", "--no-block", name});
    return await_working(daemon, mark, Occasion::start);
}

void stop_daemon(Daemon& daemon) {
    const auto& unit = daemon.unit;
    if (unit.state == "inactive" || unit.state == "failed") {
        return;
    }
    if (is_converting(daemon)) {
        throw Failure(Diagnostic{
            .summary =
                fmt::format("Refused: {} on {{hosts}} is converting the database, and must not be stopped.", unit.name),
            .remedy = "Run again when it is done.",
            .kind = "refused"});
    }
    // systemd kills what has not stopped within TimeoutStopSec, however busy it is. So it hears of the stop afterwards.
    if (daemon.spec.saves_state && unit.pid > 0 && !unit.has_job) {
        if (daemon.system.process(unit.pid).frozen) {
            signal_daemon(daemon, "CONT");
        }
        signal_daemon(daemon, "TERM");
        await_end(daemon, [&, pid = unit.pid] { return unit.pid != pid; });
    }
    daemon.system.systemctl({"stop", "--no-block", unit.name});
    await_end(daemon, [&] { return !unit.has_job; });
}

Answer restart_daemon(Daemon& daemon) {
    stop_daemon(daemon);
    forget_failed_starts(daemon);
    return start_daemon(daemon);
}

Answer reload_daemon(Daemon& daemon) {
    const LogMark mark(daemon);
    const bool by_new_process = Version::find_in(daemon.version()).value_or(newest_known) >= reconfigure_by_exec;
    if (daemon.spec.source == Source::config_folder) {
        return reconfigure_controller(daemon, mark, by_new_process);
    }
    if (const auto boot_time = daemon.spec.probe->answers(daemon, Seconds(4)).boot_time;
        by_new_process && boot_time > 0) {
        daemon.expected.replaces = {daemon.unit.pid, boot_time};
        // Where the pid stays, only a later boot time shows the new process.
        daemon.system.sleep(Seconds(std::clamp(static_cast<double>(boot_time + 1) - daemon.system.now(), 0.0, 1.0)));
    }
    signal_daemon(daemon, "HUP");
    return await_working(daemon, mark, Occasion::reload);
}

void check_can_start(const Daemon& daemon) {
    Findings findings;
    if (daemon.spec.probe->check_files != nullptr && daemon.unit.running()) {
        daemon.spec.probe->check_files(daemon, findings);
    }
    if (!findings.errors.empty()) {
        findings.errors[0].now = fmt::format("{} was left running on the configuration that it had.", daemon.spec.unit);
    }
    findings.throw_errors();
}

} // namespace slurmwright
