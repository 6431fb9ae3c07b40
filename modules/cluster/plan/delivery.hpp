#pragma once

#include "cluster/plan/aim.hpp"

// How each host gets slurm.conf and the files beside it.
namespace slurmwright {

// As the host will have it after the plan. It keeps what it has, unless the variable `configless` says otherwise.
Delivery delivery_of(const Aim& aim, const Observation& seen);

// Whether the host's `path` is the very file that the controller has as `name`.
bool is_controllers_file(const Aim& aim, const Observation& seen, const std::string& path, const std::string& name);

// The record of deliveries, with what this plan knows of the hosts of its batch.
Deliveries deliveries_after(const Aim& aim);

// Refuses a configuration that some hosts could not get.
void check_deliveries(const Aim& aim, Findings& findings);

} // namespace slurmwright
