#pragma once

#include "cluster/plan/aim.hpp"

namespace slurmwright {

// What a change means for the nodes that this batch does not reach.
struct AbsentNodes {
    Strings waited_for;
    bool may_listen = false; // one of them may run a slurmd, even if the controller has yet to hear from it
    std::map<std::string, Strings> cut_off; // by the change that does it
    Strings unseen;       // new to the controller, which must not reconfigure them before they have registered
    Strings need_restart; // with those in the batch
};

// `present` holds the batch's hosts and their node names. `disconnecting` are the changes that cut off, in words.
AbsentNodes plan_absent_nodes(const Aim& aim, const std::set<std::string>& present, const Strings& disconnecting,
                              Findings& findings);

// Whether a node that has needed a restart since that time has had one, or will when it is powered up.
bool has_restarted(const LiveNode& node, std::int64_t since);

} // namespace slurmwright
