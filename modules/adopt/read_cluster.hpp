#pragma once

#include "adopt/found.hpp"
#include "system/system.hpp"

// Both only read.
namespace slurmwright {

// `conf_path` is empty unless the user gave one.
FoundHost read_found_host(System& system, const std::string& name, const std::string& conf_path);

// On the primary controller: adds its files and what the running cluster says. A Failure if there is none to adopt.
void read_found_cluster(System& system, FoundCluster& cluster);

} // namespace slurmwright
