#include "upkeep/maintain/on_node.hpp"

#include "cluster/observe/host.hpp"
#include "daemons/unit_options.hpp"
#include "health/watch.hpp"

namespace slurmwright::maintain {
namespace {

// In the order in which they need each other.
constexpr std::array watched_daemons{DaemonId::munge, DaemonId::slurmdbd, DaemonId::slurmctld, DaemonId::slurmd};

Config config_here(System& system, const HostCheck& check) {
    try {
        return local_config(system, check.conf_path);
    } catch (const Failure&) {
        return {};
    }
}

// sshd lets Ansible in while the other units are still starting. At the limit, the daemons' own checks decide.
void await_end_of_boot(System& system) {
    std::ignore = system.run({{"systemctl", "is-system-running", "--wait"}, Seconds(300)});
}

void await_daemon(System& system, DaemonId id, const HostCheck& check, bool has_rebooted) {
    Daemon daemon(system, id, {.conf_path = check.conf_path, .node = check.name});
    const LogMark mark(daemon, daemon.unit.started_at > 0 ? daemon.unit.started_at : system.now());
    const bool is_stopped = daemon.unit.state == "inactive" && !daemon.unit.has_job;
    if (is_stopped && !has_rebooted) {
        throw Failure(Diagnostic{.summary = fmt::format("{} is not running on {{hosts}}.", daemon.spec.unit),
                                 .cause = "it was stopped, and the tasks did not start it",
                                 .remedy = "Start it, or end maintain_tasks with a task that does."});
    }
    // Some sites start Slurm by hand. It was our reboot that stopped it.
    if (is_stopped) {
        system.systemctl({"start", "--no-block", daemon.spec.unit});
    }
    await_working(daemon, mark, Occasion::maintenance);
}

} // namespace

SeenHost see_host(System& system, const HostCheck& check) {
    SeenHost seen{.host = check.name, .hostname = system.hostname()};
    const auto units = system.has_systemd() ? system.read_units(daemon_units()) : std::map<std::string, Unit>{};
    for (const auto id : watched_daemons) {
        const auto& unit = lookup(units, name_of(id));
        if (unit.running()) {
            seen.daemons.emplace_back(name_of(id));
        }
        if (id == DaemonId::slurmd && unit.loaded) {
            seen.node = option_value(Daemon(system, id, {.conf_path = check.conf_path}, unit).arguments(), "-N");
        }
    }
    return seen;
}

std::string primary_of(System& system, const HostCheck& check) {
    for (const auto& path : {check.conf_path, served_conf_path}) {
        const auto& config = Config::settings_of(read_config_files(system, path));
        if (!config.controllers.empty()) {
            return config.controllers[0];
        }
    }
    return "";
}

void refuse_reboot_under_jobs(System& system, const HostCheck& check) {
    const auto config = config_here(system, check);
    const auto listed =
        config.empty()
            ? Output{}
            : SlurmClient(system, config)
                  .run({"squeue", "--all", "--noheader", "--Format=JobID:0 ", "--nodelist=" + check.name}, Seconds(20));
    // The tasks may have left the node unable to ask until it has rebooted.
    if (listed.ok() ? !words(listed.out).empty() : has_job_steps(system)) {
        throw Failure(Diagnostic{.summary = "{hosts} was not rebooted.",
                                 .cause = "someone resumed it during its turn, and a job runs there",
                                 .remedy = "Run again, which waits for the job."});
    }
}

Diagnostics check_after_tasks(System& system, const HostCheck& check, const Strings& before, bool has_rebooted) {
    if (has_rebooted) {
        await_end_of_boot(system);
    }
    try {
        for (const auto id : watched_daemons) {
            if (id == DaemonId::slurmd || contains(before, name_of(id))) {
                await_daemon(system, id, check, has_rebooted);
            }
        }
    } catch (const Failure& failure) {
        return failure.diagnostics;
    }
    return check_host(system, check);
}

} // namespace slurmwright::maintain
