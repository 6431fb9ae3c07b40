#include "converge/local_client.hpp"

#include "converge/probe.hpp"
#include "host/layout.hpp"
#include "plan/observation.hpp"

namespace slurmwright {

SlurmClient local_client(const Config& config, const std::string& conf_path) {
    const auto units = has_systemd() ? read_units({slurmctld, slurmd, munge}) : std::map<std::string, Unit>{};
    SlurmClient client(this_host(), config);
    if (client.reaches_controller()) {
        return client;
    }
    Diagnostic diagnostic{.summary =
                              fmt::format("slurmctld on {} does not answer {{hosts}}.", prose_list(config.controllers)),
                          .remedy = "Check that it runs, that its port is open, and that both hosts share a munge key.",
                          .kind = "controller_unreachable"};
    const auto& controller = lookup(units, slurmctld);
    if (lookup(units, munge).loaded && !lookup(units, munge).running() &&
        same_word(config.value("AuthType"), "auth/munge")) {
        diagnostic.cause = "munged is not running on this host";
        diagnostic.remedy = "Start munge.";
    } else if (contains(config.controllers, short_hostname()) && !controller.running()) {
        diagnostic.cause = "it is not running";
        diagnostic.remedy = "Start it, with slurm_service.";
        if (controller.state == "failed") {
            LogMark(controller, {.conf_path = conf_path}, controller.started_at)
                .read()
                .explain(diagnostic, short_hostname());
        }
    }
    throw Failure(diagnostic);
}

} // namespace slurmwright
