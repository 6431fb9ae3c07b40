#pragma once

#include "plan/verdict.hpp"
#include "slurm/config.hpp"

namespace slurmwright {

// What each host must do to follow a controller that is back on `live`. Hosts with nothing to take back are left out.
std::map<std::string, Steps> recovery_steps(const Order& order, const Tally& tally, const Config& live);

} // namespace slurmwright
