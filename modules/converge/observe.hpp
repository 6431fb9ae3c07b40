#pragma once

#include "converge/probe.hpp"
#include "host/state_folder.hpp"
#include "plan/guard.hpp"

namespace slurmwright {

struct ObserveRequest {
    std::string name; // in the inventory
    Duties duties;
    std::string conf_path;
    Strings probe = {}; // paths that must exist
    Strings watch = {}; // paths whose owner and content matter
    bool detect_gpus = false;
    bool with_secrets = false;
};

// What to look at, from the host's own variables. Faults in them are the plan's to report.
ObserveRequest read_observe_request(const Json& options, const std::string& name, const std::string& prefix);

// Reads this host, and changes nothing.
Observation observe_host(const ObserveRequest& request);

DaemonState observe_daemon(const Unit& unit, const Expectation& expected, const HostRecord& record);

// Reads the controller's files, its record, and what the running cluster says. `also` names further files of ours.
// `host` is what observe_host() saw there. The list of nodes is the slow part on a large cluster.
ControllerState observe_controller(Observation host, const std::string& conf_path, const Strings& also = {},
                                   bool with_nodes = true);
// The same for a module that knows nothing else of the host.
ControllerState observe_controller(const std::string& conf_path, const Strings& also = {}, bool with_nodes = true);

void look_at(ControllerState& state, const Strings& paths);

// A client that reaches the running controller, whatever the files on disk now say.
SlurmClient client_for(const ControllerState& state);

// The queue, in the detail that these hazards need.
Queue read_queue(const ControllerState& state, const std::vector<Hazard>& hazards);

} // namespace slurmwright
