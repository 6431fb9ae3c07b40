#pragma once

#include "slurm/render.hpp"

#include <functional>

namespace slurmwright {

// Gives the installed Slurm's parser a slurm.conf. Returns what it printed if it rejects the text.
using SlurmParser = std::function<std::optional<std::string>(const std::string& text)>;

// Everything wrong with the files themselves. Without `parser`, the parameter tables stand in for it.
void validate_config(const Config& config, const Rendering& rendering, Version version, const SlurmParser& parser,
                     Findings& findings);

// What Slurm would silently leave out is an error. Where `live` has the same, it is a warning: the cluster runs so.
void validate_passed_over(const Config& config, const Config& live, const Rendering& rendering, Findings& findings);

// The part of `validate_config` for cgroup.conf and gres.conf, which no Slurm command checks.
void validate_side_files(const Config& config, const Rendering& rendering, Version version, Findings& findings);

// The memory, cores and devices that the files ask of hosts which do not have them. Each error names those hosts.
void validate_against_hosts(const Config& config, const Rendering& rendering, const Declaration& declaration,
                            const HostFacts& facts, Findings& findings);

// The paths on a node that validation and rendering will ask about.
Strings paths_to_probe(const Settings& settings, const std::vector<NodeGroup>& groups);

} // namespace slurmwright
