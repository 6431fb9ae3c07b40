#pragma once

#include "plan/target.hpp"

namespace slurmwright {

// Hosts whose variables, packages or state contradict the declared cluster. `installing` excuses missing
// packages, since a check-mode run has not installed them.
void check_hosts(const Request& request, const World& world, const Target& target, bool installing, Findings& findings);

// Versions that cannot take over what is stored or running.
void check_versions(const Request& request, const World& world, Findings& findings);

// Changes that would lose the controller's state, whatever the queue holds.
void check_state(const Request& request, const World& world, const Target& target, Findings& findings);

} // namespace slurmwright
