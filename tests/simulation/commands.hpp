#pragma once

#include "cluster.hpp"
#include "system/system.hpp"

namespace slurmwright::simulation {

// Runs one of the programs of a simulated machine. Time passes as it would, up to the command's limit.
Output run_command(Cluster& cluster, Machine& machine, const Command& command);
bool has_program(const Machine& machine, std::string_view name);

} // namespace slurmwright::simulation
