#include "cluster/apply/host_work.hpp"
#include "cluster/observe/host.hpp"
#include "cluster/observe/records.hpp"

#include <spdlog/spdlog.h>

namespace slurmwright {

void HostWork::apply(const RetireSlurmd& step) {
    constexpr auto id = DaemonId::slurmd;
    // The last step of a drained node may end a moment after its job.
    for (const Stopwatch clock(system_); has_job_steps(system_); clock.pause()) {
        if (clock.past(Seconds(5))) {
            spdlog::warn("{}", still_runs_jobs_text(context_.host));
            return;
        }
    }
    result_.outcome.changed = true;
    const auto unit = read_unit(system_, name_of(id));
    // For the way back, and so that the next run knows this slurmd for ours if this one is killed half way.
    record_.previous.daemons.try_emplace(id, DaemonState{.enabled = unit.enabled, .running = step.was_running});
    record_.daemons.try_emplace(id);
    save_host_record(system_, record_);
    if (unit.enabled) {
        apply(Disable{id});
    }
    apply(Stop{id});
    record_.daemons.erase(id);
    save_host_record(system_, record_);
}

} // namespace slurmwright
