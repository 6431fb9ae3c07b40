#pragma once

#include "slurm/node_hardware.hpp"

// A machine has a name in the inventory, a host name and a node name. Slurm's daemons find themselves by the second.
namespace slurmwright {

// The node name of a host of the inventory. A live node that goes by the host's short name keeps that.
std::string node_name_for(const Declaration& declaration, const Config& live, const std::string& host);

// Gives the nodes those names, and a NodeHostname to each new one whose host is called otherwise.
void settle_node_names(Declaration& declaration, const HostFacts& facts, const Config& live);

// Makes SlurmctldHost list every controller, each by a name that its slurmctld will know itself by.
void settle_controllers(Declaration& declaration, const HostFacts& facts, const Config& live);

// Whether `squeue --nodelist=localhost` on the node's host finds the node. Where it does not, OpenHPC's epilog takes a
// user's other jobs for stray processes, and kills them.
bool is_found_as_localhost(const Node& node, const std::string& hostname);

} // namespace slurmwright
