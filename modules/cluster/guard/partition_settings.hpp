#pragma once

#include "cluster/state/observation.hpp"

namespace slurmwright {

// A partition's limits, access lists and priorities, by Slurm's name for each and in one spelling. What the partition
// takes from the cluster is filled in, and what restricts nothing is left out. Times are in minutes.
Fields declared_settings(const Config& config, const Partition& partition);
// The same as the controller holds them, which an admin may have changed with scontrol.
Fields live_settings(const Config& loaded, const ControllerState& state, const std::string& partition);

// Its nodes as the controller holds them, sorted.
Strings live_members(const Config& loaded, const ControllerState& state, const std::string& partition);

// Each difference between the controller's partitions and the files that it has loaded, in words.
Strings partition_drift(const Config& loaded, const ControllerState& state);

} // namespace slurmwright
