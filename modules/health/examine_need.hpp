#pragma once

#include "health/needs.hpp"
#include "system/system.hpp"

namespace slurmwright {

// Why this host does not meet the need. It looks, and runs none of the site's programs.
std::optional<Diagnostic> examine_need(System& system, const Need& need, const NeedContext& context);

// Where this host's Slurm keeps its plugins. Empty if that cannot be told.
Strings plugin_folders(System& system, const NeedContext& context);

} // namespace slurmwright
