#include "cluster/observe/slurmd_origin.hpp"

#include "cluster/observe/host.hpp"
#include "daemons/unit_options.hpp"

namespace slurmwright {

SlurmdOrigin observe_slurmd_origin(const Daemon& slurmd, const HostRecord& record, const Observation& seen) {
    SlurmdOrigin origin{.running = slurmd.unit.running(), .enabled = slurmd.unit.enabled};
    if (!origin.running && !origin.enabled) {
        return origin;
    }
    const bool is_duty = seen.duties.has(DaemonId::slurmd);
    const auto arguments = slurmd.arguments();
    origin.runs_jobs = is_duty ? seen.runs_jobs : has_job_steps(slurmd.system);
    origin.is_dynamic = has_short_option(arguments, 'Z') ||
                        std::ranges::any_of(arguments, [](const std::string& word) { return word.starts_with("-F"); });
    origin.is_on_record = record.daemons.contains(DaemonId::slurmd);
    if (const auto node = option_value(arguments, "-N"); node != slurmd.expected.node) {
        origin.node = node;
    }
    try {
        const auto& config = slurmd.config(Config::Depth::settings);
        origin.cluster = config.empty() ? "" : config.value("ClusterName");
        origin.controller = config.controllers.empty() ? "" : config.controllers[0];
        origin.conf_server = option_value(arguments, "--conf-server");
    } catch (const Failure&) { // NOLINT(bugprone-empty-catch): it is then not known to be ours, and stays
    }
    origin.serves_commands =
        !is_duty && seen.duties.runtime && seen.local.path.empty() && !slurmd.system.find_program("sbatch").empty();
    return origin;
}

} // namespace slurmwright
