#pragma once

#include "cluster/state/round.hpp"

namespace slurmwright {

// The role's task for a wave. `host` counts where only one takes part.
WaveTask task_for(Wave wave, const std::string& host = {});
std::vector<WaveTask> tasks_for(const std::vector<Assignment>& assignments);

// A line for each step, with its hosts and reason.
Strings plan_lines(const std::vector<Assignment>& assignments);
// The same as data, without the bodies of files.
Json plan_steps(const std::vector<Assignment>& assignments);

} // namespace slurmwright
