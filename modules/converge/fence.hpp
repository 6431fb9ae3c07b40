#pragma once

#include "converge/observe.hpp"
#include "plan/order.hpp"

namespace slurmwright {

struct Guarded {
    Strings waiting_for; // not empty: a drain is under way, and the call should be made again
    Strings lost;        // what `force` accepts
};

// Keeps new jobs away from the change, then looks at the queue again. Throws the refusal, with the fences lifted.
// `waited` is how long earlier calls have drained.
Guarded guard_change(ControllerState& state, const Config& after, const ControllerBrief& brief, Seconds waited);

// Resumes only what is still as our fence left it. Returns whether there was anything.
// Slurm counts a node that it undrains as silent, until that has registered again.
bool lift_fences(const SlurmClient& client, ClusterRecord& record);

// For a batch of nodes that one argument can name.
void update_nodes(const SlurmClient& client, const Strings& nodes, const Strings& fields);

} // namespace slurmwright
