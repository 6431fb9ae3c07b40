#pragma once

#include "adopt/draft.hpp"

namespace slurmwright {

// The lines of a gres.conf, by the node that each names. Those for all nodes are under the empty name.
std::map<std::string, std::vector<Line>> gres_lines_by_node(const Config& config);

// The keys `gres` and `gres_autodetect` of a nodegroup, from a node's Gres and its lines.
Json declared_gres(const std::string& gres, const std::vector<Line>& lines);

} // namespace slurmwright
