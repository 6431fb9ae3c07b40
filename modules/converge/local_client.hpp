#pragma once

#include "host/slurm_client.hpp"

namespace slurmwright {

// The configuration that commands on this host use: its own file, else what the controller serves it.
// A Failure if there is neither.
Config local_config(const std::string& conf_path);

// A client of the cluster that this host belongs to. If no controller answers, the Failure says why.
SlurmClient local_client(const Config& config, const std::string& conf_path);

} // namespace slurmwright
