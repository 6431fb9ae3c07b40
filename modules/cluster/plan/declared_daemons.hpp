#pragma once

#include "cluster/plan/aim.hpp"

namespace slurmwright {

// What the target asks of one daemon, with the files that it needs. For slurmctld, that of a backup controller.
HostState declared_daemon(const Aim& aim, DaemonId id, const Observation& seen, const std::string& host,
                          Findings& findings);

// Whether the running slurmd of this node must not meet the changed controller.
bool must_stop_first(const Aim& aim, const Node& node, bool controller_restarts);

} // namespace slurmwright
