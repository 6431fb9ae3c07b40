#pragma once

#include "plan/target.hpp"
#include "plan/transition.hpp"

namespace slurmwright {

// What a change means for the hosts that this batch does not reach: who is waited for, who is cut off, and who is
// left owing a restart. `present` holds the batch's hosts and their node names, `cuts` the changes that cut off.
void plan_absent_hosts(const Request& request, const World& world, const Target& target, const Transition& transition,
                       const std::set<std::string>& present, const Strings& cuts, ControllerBrief& brief,
                       Findings& findings);

// Whether a node that owed a restart since that time has had one, or will when it is powered up.
bool has_paid(const LiveNode& node, std::int64_t owed_since);

} // namespace slurmwright
