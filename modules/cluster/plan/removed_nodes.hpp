#pragma once

#include "cluster/plan/aim.hpp"
#include "cluster/plan/schedule.hpp"

namespace slurmwright {

// Stops and disables the slurmd of each host that is no longer a node, and on the way back undoes that.
void schedule_removed_nodes(const Aim& aim, Schedule& schedule, Findings& findings);

// Commands lose their configuration with the slurmd that fetched it, so such a host is given a use for a copy.
void foresee_removed_nodes(const Request& request, World& world);

} // namespace slurmwright
