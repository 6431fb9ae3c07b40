#pragma once

#include "adopt/nodes.hpp"

namespace slurmwright {

// The controller's files, apart from the nodes and partitions: as variables, or else as they are.
void declare_settings(const FoundCluster& found, const Roster& roster, const Ambition& ambition, Draft& draft);

} // namespace slurmwright
