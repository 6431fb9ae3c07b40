#pragma once

#include "cluster/state/observation.hpp"
#include "daemons/probe.hpp"

namespace slurmwright {

// The duties and the files of `seen` are observed already.
SlurmdOrigin observe_slurmd_origin(const Daemon& slurmd, const HostRecord& record, const Observation& seen);

} // namespace slurmwright
