#pragma once

#include "cluster/state/observation.hpp"
#include "cluster/state/step.hpp"

namespace slurmwright {

// The steps that take a host to the wanted state, whether that is a declared one or an earlier one.
// What `wanted` does not name stays as it is.
Steps diff(const Observation& observed, const HostState& wanted);

// The mildest step that leaves a daemon as wanted: the only answer to "does this need a restart?".
std::optional<Step> daemon_step(const Observation& observed, DaemonId id, const DaemonState& wanted);

// The owner and the mode to give a file, each left empty where the one that it has will do.
std::pair<std::string, int> access_for(const std::string& content, const FileAccess& declared, const PathState& old);

// The mode for a file with this content. 0 keeps the one that it has.
int mode_for(const std::string& content, const PathState& old);

} // namespace slurmwright
