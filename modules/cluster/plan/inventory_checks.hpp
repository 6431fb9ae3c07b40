#pragma once

#include "cluster/plan/world.hpp"

namespace slurmwright {

// Slips in the inventory that would be a valid cluster, only not this one.

// Refuses a new control host until the state is there, and the old one can never start on it again.
void check_control_host(const Request& request, const World& world, Findings& findings);
// Refuses to remove every node, or those of a nodegroup whose inventory group is misspelt.
void check_lost_nodes(const Request& request, const World& world, Findings& findings);

} // namespace slurmwright
