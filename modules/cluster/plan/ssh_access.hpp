#pragma once

#include "cluster/plan/aim.hpp"
#include "cluster/plan/schedule.hpp"

namespace slurmwright {

// Switches pam_slurm_adopt on and off. Returns the faults of the hosts that cannot have it, which fail alone.
Diagnostics schedule_ssh_access(const Aim& aim, Schedule& schedule, Findings& findings);

} // namespace slurmwright
