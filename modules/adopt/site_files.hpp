#pragma once

#include "adopt/roster.hpp"

namespace slurmwright {

// The variable `files` of hosts that have files of their own, by the path of its file in the inventory.
using OwnFiles = std::map<std::string, Json>;

// Adds the site's scripts and the other files beside slurm.conf. Each host is to keep what it has.
OwnFiles declare_site_files(const FoundCluster& found, const Roster& roster, Draft& draft);

} // namespace slurmwright
