#pragma once

#include "slurm/declaration.hpp"
#include "slurm/entry.hpp"

namespace slurmwright {

std::vector<Switch> read_topology(const Entry& options, const Inventory& inventory);

// The lines of topology.conf, each with its subject. Hosts that are no nodes, and switches left empty, drop out.
std::vector<std::pair<Pairs, std::string>> topology_lines(const std::vector<Switch>& topology, const Strings& nodes);

} // namespace slurmwright
