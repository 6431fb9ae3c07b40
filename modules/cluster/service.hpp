#pragma once

#include "cluster/state/observation.hpp"
#include "cluster/state/order.hpp"
#include "system/system.hpp"

namespace slurmwright {

enum class ServiceState { as_it_is, started, stopped, restarted, reloaded };
SLURMWRIGHT_JSON_ENUM(ServiceState, as_it_is, started, stopped, restarted, reloaded)

// One daemon on its own, as slurm_service asks for it. The files on disk are what it should have loaded.
struct ServiceRequest {
    DaemonId daemon;
    ServiceState state;
    bool enabled;
    RunSettings run;
    bool force = false;
    bool check_only = false;
};

// Returns the steps that it took, or would take.
Steps converge_service(System& system, const ServiceRequest& request);

// Refuses files that the controller here could not start on, or that would lose its jobs. Returns a digest of the queue
// that it has cleared.
std::string guard_files(System& system, const ControllerState& state, const Config& after, const GuardScope& scope);

} // namespace slurmwright
