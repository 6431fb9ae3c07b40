#pragma once

#include "plan/planner.hpp"
#include "plan/transition.hpp"

namespace slurmwright {

// The steps of the hosts that serve the cluster beside its controller.

// slurmdbd.conf and slurmdbd. Adds the file's diff to `plan`.
Steps database_steps(const Request& request, const Observation& seen, const std::string& host, const Config& after,
                     Plan& plan, Findings& findings);

// Back to the slurmdbd.conf that it was seen with.
Steps undo_database(const Request& request, const Observation& seen);

// Gives a backup the primary's files, and no others that Slurm reads. With an empty `seen`, any may be there.
Steps mirror_primary(const Observation& seen, const std::string& conf_path, const Config& primary, bool also_unseen);

// The controller's files and a slurmctld in standby, which no reconfigure reaches.
Steps backup_steps(const Request& request, const Observation& seen, const Config& after, const std::string& mark);

// Where slurmctld reads the JWT key, or empty.
std::string jwt_key_file(const Request& request, const Config& config);
Steps want_jwt_key(const Request& request, const Observation& seen, const Config& config);

} // namespace slurmwright
