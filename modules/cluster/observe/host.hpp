#pragma once

#include "cluster/state/request.hpp"
#include "daemons/probe.hpp"

namespace slurmwright {

struct Observed {
    Observation observation;
    HostNote note;
};

// The wave `observe`. It changes nothing, and waits while another run works on this host.
Observed observe(System& system, const ObserveRequest& request);
// The same for a caller that has the host's lock.
Observed observe_host(System& system, const ObserveRequest& request);

// A daemon that cannot answer without munge gets no second chance unless `munge_works`.
DaemonState observe_daemon(const Daemon& daemon, const HostRecord& record, bool munge_works = true,
                           ProcessMark* process = nullptr);

// A job's slurmstepd outlives slurmd, and is in this host's own process table.
Strings job_steps(System& system); // such as "17.batch"
inline bool has_job_steps(System& system) {
    return !job_steps(system).empty();
}

// For DaemonRecord::copies.
std::string copies_digest(const Daemon& daemon);

// Adds those that `seen` lacks, with the folders of logs and SlurmUser's uid.
void observe_needs(System& system, const HostNeeds& needs, const NeedContext& context, Observation& seen);

} // namespace slurmwright
