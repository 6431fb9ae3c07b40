#pragma once

#include "cluster/plan/world.hpp"
#include "cluster/state/round.hpp"
#include "slurm/render.hpp"

namespace slurmwright {

// The configuration of a cluster that has run. A slurm.conf that no controller ever ran, such as a package's example,
// gives an empty one.
const Config& live_config_of(const ControllerState& state);

HostFacts host_facts(const Request& request, const World& world, const Config& live);

// The rendered files, with those on the controller that are not ours: Slurm reads them too.
Files declared_files(const ControllerState& state, const Rendering& rendering);

// Renames the declared files that are among `includes` under another spelling of their path. Returns the old names.
Strings respell_as_included(Rendering& rendering, const Strings& includes, const std::string& conf_path);

// The target of a run that converges. `fresh_key` is random, for a cluster that has none.
Target declared_target(const Request& request, const World& world, Config before, Config declared,
                       const Rendering& rendering, const std::string& fresh_key, Findings& findings);

// The target of a run that goes back. It lacks its keys.
Target previous_target(const Request& request, const ControllerState& state, const RunState& run);

// Those of the keys that this configuration uses.
Keys keys_in_use(const Config& config, Keys keys);

// Whether the two mean the same, though one may include a file that says what the other says itself.
bool same_for_slurm(const Config& left, const Config& right);

// Keeps the files on disk that mean what ours would, since rewriting them changes nothing but Slurm's hash.
Files keep_equivalent(const Config& declared, const Files& disk, const Rendering& rendering);

// Whether a file of ours is one that the site gave, as opposed to one that describes the cluster.
bool is_site_file(const std::string& name);

// Where slurmctld reads the JWT key, or empty.
std::string jwt_key_file(const Config& config);

} // namespace slurmwright
