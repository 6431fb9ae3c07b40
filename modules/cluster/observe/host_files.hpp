#pragma once

#include "cluster/state/request.hpp"
#include "system/system.hpp"

namespace slurmwright {

// Fills in the files of `seen`, and its own copy of the configuration. Its daemons are observed already.
// `local_path` is the slurm.conf that they would read if they fetched none.
void observe_files(System& system, const ObserveRequest& request, const std::string& local_path, Observation& seen);

// Two hosts that see one file get the same text for it. For a missing file, it is that of its folder.
std::string stamp_of(System& system, const std::string& path);

} // namespace slurmwright
