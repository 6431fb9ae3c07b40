#include "health/local_client.hpp"

#include "health/log_mark.hpp"

namespace slurmwright {

SlurmClient local_client(System& system, const Config& config, const std::string& conf_path) {
    // Reading the units also shows where a site keeps its own Slurm's commands.
    const auto units = system.has_systemd() ? system.read_units(daemon_units()) : std::map<std::string, Unit>{};
    SlurmClient client(system, config);
    if (client.reaches_controller()) {
        return client;
    }
    Diagnostic diagnostic{.summary =
                              fmt::format("slurmctld on {} does not answer {{hosts}}.", prose_list(config.controllers)),
                          .remedy = "Check that it runs, that its port is open, and that both hosts share a munge key.",
                          .kind = "controller_unreachable"};
    const auto& munge = lookup(units, name_of(DaemonId::munge));
    const auto& controller = lookup(units, name_of(DaemonId::slurmctld));
    if (munge.loaded && !munge.running() && same_word(config.value("AuthType"), "auth/munge")) {
        diagnostic.cause = "munged is not running on this host";
        diagnostic.remedy = "Start munge.";
    } else if (contains(config.controllers, system.hostname()) && !controller.running()) {
        diagnostic.cause = "it is not running";
        diagnostic.remedy = "Start it, with slurm_service.";
        if (controller.state == "failed") {
            const Daemon daemon(system, DaemonId::slurmctld, {.conf_path = conf_path}, controller);
            LogMark(daemon, controller.started_at).read().explain(diagnostic, system.hostname());
        }
    }
    throw Failure(diagnostic);
}

} // namespace slurmwright
