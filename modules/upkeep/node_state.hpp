#pragma once

#include "daemons/slurm_client.hpp"

namespace slurmwright {

// Nodes in or out of service, as slurm_node asks for it. Each returns the nodes that it changed, or would.

// A node that is already drained keeps its reason.
Strings drain_nodes(const SlurmClient& client, const Strings& nodes, const std::string& reason, bool check_only);
// With a `reason`, only the nodes that are out of service for it.
Strings resume_nodes(const SlurmClient& client, const Strings& nodes, const std::string& reason, bool check_only);

// Throws a Failure that names the jobs still there at the limit.
void wait_for_jobs(const SlurmClient& client, const Strings& nodes, Seconds limit);

} // namespace slurmwright
