#pragma once

#include "cluster/plan/aim.hpp"
#include "cluster/plan/schedule.hpp"

namespace slurmwright {

// For Target::withheld: the logs that the cluster had when it was taken over. Its site may rotate them in some other
// way.
Strings withheld_rotations(const World& world, const Config& before);

// Comes after all other steps of a host, since the step goes by the files that the host has by then.
void schedule_log_rotation(const Aim& aim, Schedule& schedule, Findings& findings);

} // namespace slurmwright
