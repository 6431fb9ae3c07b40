#pragma once

#include "slurm/config.hpp"

namespace slurmwright {

// Both lie in the sandbox's own /run.
inline const std::string rehearsal_state_folder = "/run/slurmwright-rehearsal";
inline const std::string rehearsal_jwt_key = rehearsal_state_folder + "/jwt_hs256.key";

// A slurm.conf that gives jobs, nodes and partitions the same fate as `config`, for a slurmctld that runs alone on
// `hostname`, starts no job, and has no database. `do_nothing` is the program that stands in for each of the site's.
std::string rehearsal_conf(const Config& config, const std::string& hostname, const std::string& do_nothing);

} // namespace slurmwright
