#pragma once

#include "base/json.hpp"
#include "system/system.hpp"

// The file from which Ansible gathers ansible_local.slurm.
namespace slurmwright {

inline const std::string facts_path = "/etc/ansible/facts.d/slurm.fact";

// Its facts_digest(). Empty if it is missing or damaged, or if others than root could change it.
std::string facts_on_disk(System& system);

// Returns whether the file differed.
bool write_facts(System& system, const Json& facts, bool check_only = false);

} // namespace slurmwright
