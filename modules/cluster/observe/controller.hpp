#pragma once

#include "cluster/guard/guard.hpp"
#include "daemons/slurm_client.hpp"

namespace slurmwright {

// Reads the controller's files, its record, and what the running cluster says. `also` names further files of ours.
// `host` is what observe_host() saw there. The list of nodes is the slow part on a large cluster.
ControllerState observe_controller(System& system, Observation host, const std::string& conf_path,
                                   const Strings& also = {}, bool with_nodes = true);
// The same for a caller that knows nothing else of the host.
ControllerState observe_controller(System& system, const std::string& conf_path, const Strings& also = {},
                                   bool with_nodes = true);

// Adds the state folder that `config` names. From here on, SlurmUser does there what root may not.
void observe_state_folder(System& system, const Config& config, ControllerState& state);

// Whether something takes a connection at `address`, on the port that `config` gives the node.
bool slurmd_listens(System& system, const Config& config, const Node& node, const std::string& address);

// A client that reaches the running controller, whatever the files on disk now say.
SlurmClient client_for(System& system, const ControllerState& state);

} // namespace slurmwright
