#pragma once

#include "cluster/plan/planner.hpp"

namespace slurmwright {

// Whether the plan would change the cluster, beyond what we keep on record about it.
bool alters_cluster(const Plan& plan);

// Every way in which the cluster is not as declared: the plan's steps, what was set with scontrol, and what the
// accounting database holds that nobody declared.
Diagnostics find_drift(const Request& request, const World& world, const Plan& plan);

} // namespace slurmwright
