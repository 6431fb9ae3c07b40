#pragma once

#include "cluster/plan/world.hpp"
#include "cluster/state/round.hpp"
#include "system/system.hpp"

namespace slurmwright {

// Joins the hosts' observations with what this host sees of the cluster, and works out the target of the next plan.
// The caller has the host's lock. Mistakes in the declared files go to `findings`.
World observe_world(System& system, const Request& request, const RunState& state, std::vector<Observation> hosts,
                    Findings& findings);

// Returns once the fences on record are known to belong to a run that is over, or to one that is still at work.
void await_fence_owner(System& system, const Strings& other_plays);

} // namespace slurmwright
