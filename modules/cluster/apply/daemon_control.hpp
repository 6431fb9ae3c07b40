#pragma once

#include "daemons/probe.hpp"

namespace slurmwright {

// Each of these three returns once the daemon really works. Otherwise it throws a Failure with the cause.
Answer start_daemon(Daemon& daemon);
Answer restart_daemon(Daemon& daemon);
Answer reload_daemon(Daemon& daemon);

void stop_daemon(Daemon& daemon);

// Throws a Failure if the daemon, which runs, could not start again on its files.
void check_can_start(const Daemon& daemon);

} // namespace slurmwright
