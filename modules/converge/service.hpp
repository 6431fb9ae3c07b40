#pragma once

#include "converge/probe.hpp"
#include "plan/order.hpp"

namespace slurmwright {

// One daemon on its own, as slurm_service asks for it. The files on disk are what it should hold.
struct ServiceRequest {
    std::string name;
    std::string state; // started, stopped, restarted or reloaded
    Expectation expected;
    bool force = false;
    bool check_only = false;
};

// Returns the steps that it took, or would take.
Steps converge_service(const ServiceRequest& request);

// Refuses files that would lose the jobs of the controller that runs here. `option` is the way around that.
void guard_files(const ControllerState& state, const Config& after, const std::string& option);

} // namespace slurmwright
