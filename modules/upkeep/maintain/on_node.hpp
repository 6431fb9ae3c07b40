#pragma once

#include "health/host_check.hpp"
#include "upkeep/maintain/plan_roster.hpp"

// What a node does for its own maintenance.
namespace slurmwright::maintain {

// Without the recipe and the faults.
SeenHost see_host(System& system, const HostCheck& check);

// The short name of the primary controller, or empty if this host has no slurm.conf.
std::string primary_of(System& system, const HostCheck& check);

// Throws a Failure if a job has got onto the node, as after someone resumed it.
void refuse_reboot_under_jobs(System& system, const HostCheck& check);

// Waits for the daemons that ran `before` its turn, and makes the checks of a working host.
Diagnostics check_after_tasks(System& system, const HostCheck& check, const Strings& before, bool has_rebooted);

} // namespace slurmwright::maintain
