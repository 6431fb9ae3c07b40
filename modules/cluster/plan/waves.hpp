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
// "c[0-1]: restart slurmd (why)", for an entry of plan_steps(), or from its parts.
std::string step_line(const Json& step);
std::string step_line(std::string_view hosts, std::string_view text, const std::string& reason);

} // namespace slurmwright
