#pragma once

#include "plan/target.hpp"

namespace slurmwright {

inline const std::string rest_drop_in = "/etc/systemd/system/slurmrestd.service.d/slurmwright.conf";

// The unit of slurmrestd, and the daemon. It is a client, so it follows slurmd or sackd on its host.
Steps rest_steps(const Request& request, const Observation& seen, const Config& after);
// Back to the settings of `before`, if it runs and they differ.
Steps undo_rest(const Request& request, const Observation& seen, const Config& before, const Config& after);

} // namespace slurmwright
