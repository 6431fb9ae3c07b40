#pragma once

#include "slurm/declaration.hpp"

// Values that belong to one node, and not to its nodegroup.
namespace slurmwright {

// Slurm pairs these lists with the names of a node line, by position.
inline const Strings paired_keys{"NodeAddr", "NodeHostname", "BcastAddr"};
bool is_paired_key(std::string_view key);

// Reads the variable `nodes`. From then on, `inventory` lists each host under its node's name.
void read_single_nodes(const Entry& options, Inventory& inventory, Declaration& declaration);

// Moves the paired lists of `params` to the nodes that they are for. What a node has already stays.
void pair_with_nodes(Settings& params, const Strings& nodes, Declaration& declaration, Findings& findings);

// Warns of values for a node that no nodegroup has.
void check_single_nodes(const Entry& options, const Declaration& declaration);

// The group in parts whose nodes have the same values of their own, each with those values among its parameters.
// Only the keys that `counts` accepts are looked at. Of a paired key, only its presence is.
std::vector<NodeGroup> split_group(const NodeGroup& group, const Declaration& declaration,
                                   bool (*counts)(std::string_view key));

// The shortest text that Slurm expands to these names, in this order.
std::string ordered_hostlist(const Strings& names);

} // namespace slurmwright
