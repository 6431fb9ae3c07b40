#pragma once

#include "slurm/declaration.hpp"

namespace slurmwright {

// One entry of a nodegroup's `gres`. Absent if it is unusable, which is reported.
std::optional<GresItem> read_gres_item(const Entry& entry, bool autodetected);

} // namespace slurmwright
