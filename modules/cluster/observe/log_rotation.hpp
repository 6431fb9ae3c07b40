#pragma once

#include "cluster/state/logrotate.hpp"
#include "daemons/probe.hpp"

namespace slurmwright {

// `daemons` are those that the host is to run.
LogRotation observe_log_rotation(System& system, const std::vector<Daemon>& daemons);

// What our file should say, by what is on the host now: empty for no file, and absent if that is unknown.
std::optional<std::string> wanted_rotation_text(System& system, const std::vector<Daemon>& daemons,
                                                const Strings& except);

} // namespace slurmwright
