#pragma once

#include "daemons/slurm_client.hpp"
#include "upkeep/backup/plan_tasks.hpp"

namespace slurmwright::recovery {

// Reads a host for either playbook. It needs no daemon that runs.
HostSeen look_at_host(System& system, const HostTask& task);

// The queue of a controller that answers.
JobList list_jobs(const SlurmClient& client);

std::string conf_path_of(const HostTask& task);

} // namespace slurmwright::recovery
