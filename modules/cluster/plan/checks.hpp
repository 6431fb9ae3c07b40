#pragma once

#include "cluster/plan/world.hpp"

namespace slurmwright {

// Everything about the hosts that rules the run out, whatever steps it would take.
void check_world(const Request& request, const World& world, Findings& findings);

} // namespace slurmwright
