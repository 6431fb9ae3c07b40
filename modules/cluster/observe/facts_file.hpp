#pragma once

#include "cluster/state/observation.hpp"
#include "system/system.hpp"

// The file from which Ansible gathers ansible_local.slurm.
namespace slurmwright {

// Its facts_digest(). Empty if it is missing or damaged, or if others than root could change it.
std::string facts_on_disk(System& system);

// Returns whether the file differed.
bool write_facts(System& system, const Json& facts, bool check_only = false);

} // namespace slurmwright
