#pragma once

#include "slurm/config.hpp"

namespace slurmwright {

// For a controller outside the play: its files, changed only as far as these nodes need.
// They get their declared definitions and places in partitions. All else stays as it is.
Files narrow_to_nodes(const Config& current, const Config& declared, const Strings& nodes);

} // namespace slurmwright
