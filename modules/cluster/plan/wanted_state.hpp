#pragma once

#include "cluster/plan/aim.hpp"

namespace slurmwright {

// The parts of the state that a host should be in. Going back changes only what these functions return: the target is
// then the previous configuration, and what that does not describe is wanted as the host had it.

// The keys of munge and of auth/slurm.
HostState wanted_keys(const Aim& aim, const Observation& seen);

// The folders of the daemons' logs, and the log of completed jobs.
HostState wanted_logs(const Aim& aim, const Observation& seen, bool is_primary);

// One daemon with the files that it needs. Mistakes in the host's own variables go to `findings`.
HostState wanted_daemon(const Aim& aim, DaemonId id, const Observation& seen, const std::string& host,
                        Findings& findings);

// Files that the target no longer has, as they were before a run wrote them.
HostState wanted_leftovers(const Aim& aim, const Observation& seen);

// The files that a rollback leaves as the change made them, each with its reason.
Strings files_left_changed(const Aim& aim);

// The JWT key, where the cluster has one.
HostState wanted_jwt_key(const Aim& aim);

// What a daemon that reads `loaded` has loaded once it has read the cluster's keys too.
LoadedConfig with_keys(const Aim& aim, LoadedConfig loaded, bool with_jwt);

// Slurm makes no folder for a log, and without one logs nothing.
HostState wanted_log_folders(const Aim& aim, const Observation& seen, HostPart part);

} // namespace slurmwright
