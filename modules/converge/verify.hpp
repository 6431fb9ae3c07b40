#pragma once

#include "converge/controller_work.hpp"

namespace slurmwright {

struct NodeWait {
    Strings required;
    Strings wished = {}; // waited for, but only warned of
    // By the node's clock: an older registration is that of the slurmd before.
    std::map<std::string, std::int64_t> started_at = {};
    bool resume = false; // put back in service what Slurm itself took out, once that is mended
    Seconds patience = Seconds(10);
};

struct NodeReport {
    Diagnostics diagnostics;
    Strings silent; // of those wished for
    Strings resumed;
    LiveNodes nodes;
};

// Waits while nodes keep registering, and explains those that do not.
NodeReport await_nodes(const SlurmClient& client, const NodeWait& wait);

// Adds what slurmctld on this host logged about each failed node.
void add_controller_log(Diagnostics& diagnostics, const LiveNodes& nodes, const std::string& conf_path, double since,
                        const std::string& controller);

struct Verdict {
    Diagnostics diagnostics; // folded
    Json hosts = Json::array();
    std::vector<Assignment> recovery = {};
};

// The verify wave: judges the run from the controller, and rolls back a change that broke every node.
// In the confirm wave it only judges, after the nodes have followed a rollback.
Verdict verify_cluster(const Order& order, const OrderContext& context, OrderResult& result);

} // namespace slurmwright
