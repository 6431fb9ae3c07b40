#pragma once

#include "cluster/guard/workload.hpp"
#include "cluster/state/observation.hpp"
#include "system/system.hpp"

namespace slurmwright {

// How a second slurmctld fared. Just one of the members is set.
struct Rehearsal {
    std::optional<Rehearsed> result = {};
    std::optional<Diagnostic> failure = {}; // why it did not start
    std::string obstacle = {};              // why none could be tried
};

// Starts a slurmctld on `config` and a copy of the controller's saved state, where it can reach and change nothing.
Rehearsal rehearse(System& system, const ControllerState& state, const Config& config);

// Where the controller keeps its state now.
std::string live_state_folder(const ControllerState& state);

} // namespace slurmwright
