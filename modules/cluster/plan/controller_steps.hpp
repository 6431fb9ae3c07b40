#pragma once

#include "cluster/plan/aim.hpp"

namespace slurmwright {

// The writes and removals that turn the files on the controller's disk into `wanted`.
Steps config_steps(const ControllerState& state, const Files& disk, const Files& wanted, const Strings& owned,
                   const std::map<std::string, FileAccess>& access = {});
// The files as they will be after these steps.
Files with_steps(Files files, const Steps& steps);
std::string files_digest(const Files& files);

// What the primary slurmctld should be after the change. `reload_reason` is a further reason to reconfigure.
DaemonState wanted_primary(const Aim& aim, const std::string& reload_reason);

// The steps that bring it there: its state moved, its files written, and the mildest way to load them.
// With `started_previous`, it has by then been started on its previous configuration.
Steps primary_steps(const Aim& aim, const DaemonState& wanted, bool started_previous = false);

} // namespace slurmwright
