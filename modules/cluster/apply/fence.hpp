#pragma once

#include "cluster/observe/controller.hpp"

namespace slurmwright {

struct Guarded {
    Strings waiting_for; // not empty: a drain is under way
    Strings lost;        // what `force` accepts
};

// Keeps new jobs away from the change, then looks at the queue again. Throws the refusal, and leaves the fences to the
// verification. `waited` is how long earlier calls have drained.
Guarded guard_change(System& system, ControllerState& state, const Config& after, const Order& order, Seconds waited);

// Drains them, and waits for none of their jobs.
void hold_nodes(System& system, ControllerState& state, const Order& order, const Strings& nodes);

// Whether this run raised the fences, or has seen that the run which did is over.
bool may_lift(const Fences& fences, const RunSettings& run, const ControllerChange& change);

// Resumes only what is still as the fences left it.
// Slurm counts a node that it undrains as silent, until that has registered again.
// The nodes in `kept`, which is sorted, stay drained for a later run.
void lift_fences(const SlurmClient& client, ClusterRecord& record, const Strings& kept);

// Sets the partition states again that the record has kept for an admin.
void restore_partition_states(const SlurmClient& client, ClusterRecord& record);

} // namespace slurmwright
