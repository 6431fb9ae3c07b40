#pragma once

#include "cluster/state/observation.hpp"
#include "cluster/state/order.hpp"
#include "diagnose/risk.hpp"

#include <functional>

namespace slurmwright {

// A part of a change that some jobs would not survive.
struct Hazard {
    std::string change; // "Removing c1"
    std::function<bool(const Job&, const Queue&)> threatens;
    Strings nodes = {};      // to drain, so that no job starts into it
    Strings partitions = {}; // to close, so that no job is submitted into it
    bool needs_partition_lists = false;
    bool needs_records = false;
    bool needs_closed_queue = false; // nothing else keeps Slurm from accepting a job that it threatens
};

Hazard running_jobs_on(const Strings& nodes, const std::string& change);

// The hazards refer to the two configurations, which must outlive them.
std::vector<Hazard> find_hazards(const Config& before, const Config& after, const ControllerState& state,
                                 const GuardScope& scope = {});

std::vector<Risk> find_risks(const std::vector<Hazard>& hazards, const Queue& queue);

// The risks that `on_busy` does not accept, with the way forward. `variable` is the user's name for that choice.
Diagnostics refusals(const std::vector<Risk>& risks, OnBusy on_busy, const std::string& variable);

// For a run that meets the fences of another.
Diagnostic another_run_drains(const Fences& fences);

// Refuses to let slurmctld start on `after` without the state that its cluster has. `signs` say in words why this is
// no new cluster, beside the controller's own record. `override` is how the user accepts the loss.
Diagnostics refuse_lost_state(const ControllerState& state, const Config& before, const Config& after, Strings signs,
                              const std::string& override);

} // namespace slurmwright
