#pragma once

#include "cluster/plan/next.hpp"
#include "system/system.hpp"

namespace slurmwright {

// Judges a plan from the controller, lifts its fences, and puts what it has proved on record. Where a second plan
// follows, it only gathers evidence. What slurmctld logged about failed nodes is added to their `outcomes`.
Verification verify_cluster(System& system, const RunState& state, Outcomes& outcomes);

} // namespace slurmwright
