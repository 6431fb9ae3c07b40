#pragma once

#include "adopt/roster.hpp"

namespace slurmwright {

// The variables of slurmdbd.conf. Its password stays on the host.
void declare_slurmdbd(const FoundCluster& found, const Roster& roster, Draft& draft);

// The variables `qos` and `accounts`.
void declare_accounts(const FoundCluster& found, Draft& draft);

} // namespace slurmwright
