#pragma once

#include "cluster/plan/aim.hpp"
#include "cluster/plan/planner.hpp"

// The playbook `upgrade`: new packages under running jobs.
namespace slurmwright {

// What the host's `daemon` will be after the upgrade, such as "24.11.5".
std::string version_after_upgrade(const Observation& seen, DaemonId daemon);
// Whether that daemon has yet to be started on it.
bool awaits_upgrade(const Observation& seen, DaemonId daemon);

// Refuses what would leave Slurm's window of versions, or could not be carried through.
void check_upgrade(const Request& request, const World& world, Findings& findings);

// Nothing of it can be rolled back. After a failure, the second plan only starts what still has its old program.
Plan make_upgrade_plan(const Request& request, const World& world, RunState state, Findings& findings);

} // namespace slurmwright
