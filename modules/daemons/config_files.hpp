#pragma once

#include "slurm/config.hpp"
#include "system/system.hpp"

namespace slurmwright {

inline const std::string default_conf_path = "/etc/slurm/slurm.conf";
// Where slurmd and sackd keep what the controller serves them.
inline const std::string served_conf_path = "/run/slurm/conf/slurm.conf";

// slurm.conf, what it includes, the other files that Slurm serves, and `also`. Those that exist.
Files read_config_files(System& system, const std::string& conf_path, const Strings& also = {});
// Adds the files that are included but not yet in `files`.
void read_includes(System& system, Files& files, const std::string& conf_path);

// The configuration that commands on this host use: its own file, else what the controller serves it.
// A Failure if there is neither.
Config local_config(System& system, const std::string& conf_path);

} // namespace slurmwright
