#pragma once

#include "daemons/slurm_client.hpp"

namespace slurmwright {

// A client of the cluster that this host belongs to. If no controller answers, the Failure says why.
SlurmClient local_client(System& system, const Config& config, const std::string& conf_path);

} // namespace slurmwright
