#pragma once

#include "slurm/config.hpp"
#include "slurm/declaration.hpp"

namespace slurmwright {

// Whether this role or stackhpc.openhpc wrote the configuration, going by what only they put there.
bool is_made_by_a_role(const Config& live);

// Puts the live cluster's values in the place of defaults that the user never chose. `withheld` names the defaults that
// the cluster has done without so far; for one that is being taken over, it is absent. Returns those that it still
// does without.
Strings keep_live_values(Declaration& declaration, const Config& live, const std::optional<Strings>& withheld,
                         Findings& findings);

} // namespace slurmwright
