#pragma once

#include "slurm/declaration.hpp"
#include "slurm/entry.hpp"

namespace slurmwright {

// Fills the groups, partitions and login nodes of `declaration`, from the modern or the legacy variables.
void read_nodes_and_partitions(const Entry& options, const Inventory& inventory, Declaration& declaration);

// "off" where YAML made false of it.
std::string read_autodetect(const Entry& entry, std::string_view key);

} // namespace slurmwright
