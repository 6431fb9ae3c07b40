#pragma once

#include "plan/transition.hpp"

namespace slurmwright {

// What a host that fetches its configuration must do about the daemon that fetches it.
struct NodeNeed {
    Steps steps;
    bool stop_first = false; // it would register what the new controller rejects
    bool stale = false;      // a reconfigure is enough for it
};

struct NodeContext {
    const ControllerState& controller;
    const Config& after;
    const Transition& transition;
    std::set<std::string> owed;
    bool stop_everything = false;
    bool controller_restarts = false;
    std::string conf_server = conf_server_for(after);
};

// Whether the controller has powered the node down.
bool is_asleep(const ControllerState& controller, const std::string& node);

// The node that `host` is, or null.
const Node* node_for(const Config& config, const Observation& seen, const std::string& host);

NodeNeed node_need(const NodeContext& context, const Observation& seen, const std::string& host);
// Takes back a restart of sackd among the steps. The verifier knows which slurmd to take back by its outcome.
Steps undo_sackd(const Steps& steps, const Observation& seen);

// The declared files with absolute paths, such as a prolog, which every host gets.
Steps want_shared_files(const Observation& seen, const Config& config, const Strings& owned);
// Takes those of the writes back that replace a file of the earlier configuration.
Steps undo_shared_files(const Steps& writes, const Config& before);

} // namespace slurmwright
