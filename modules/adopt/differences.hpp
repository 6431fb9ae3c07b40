#pragma once

#include "adopt/roster.hpp"

namespace slurmwright {

// What differs between hosts, and between files and running daemons, each with what the role will do about it.
Strings find_differences(const FoundCluster& found, const Roster& roster);

} // namespace slurmwright
