#pragma once

#include "base/diagnostic.hpp"
#include "daemons/slurm_client.hpp"

namespace slurmwright {

struct NodeWait {
    Strings required;
    Strings optional = {}; // waited for, but only warned of
    // By the node's clock: an older registration is that of the slurmd before.
    std::map<std::string, std::int64_t> started_at = {};
    bool resume = false; // put back in service what Slurm itself took out, once that is mended
    Seconds patience = Seconds(10);
};

struct NodeReport {
    Diagnostics diagnostics;
    Strings silent; // of the optional ones
    Strings resumed;
    LiveNodes nodes;
};

// Waits while nodes keep registering, and explains those that do not.
NodeReport await_nodes(const SlurmClient& client, const NodeWait& wait);

// Adds what slurmctld on this host logged about each failed node.
void add_controller_log(System& system, Diagnostics& diagnostics, const LiveNodes& nodes, const std::string& conf_path,
                        double since, const std::string& controller);

// `scontrol update` with these fields, for any number of nodes.
void update_nodes(const SlurmClient& client, const Strings& nodes, const Strings& fields);

} // namespace slurmwright
