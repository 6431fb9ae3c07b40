#pragma once

// A run, as the calls that Ansible makes. Every host observes, and the controller plans. Hosts then take their orders
// wave by wave, and the controller verifies. That ends the run, or leads to a second plan, towards the previous state.

#include "cluster/apply/order.hpp"
#include "cluster/observe/host.hpp"
#include "cluster/plan/planner.hpp"

namespace slurmwright {

// What Ansible brings to the host that plans.
struct PlanInput {
    std::vector<Observation> observations;
    Outcomes unobserved = {};           // of the hosts that gave none
    std::optional<RunState> state = {}; // of the round that asked for this plan
};

struct Planned {
    Plan plan;
    Round round;
};

// The wave `plan`. It changes nothing. A refusal is in `findings`, and then there is no round to run.
Planned plan_run(System& system, const Request& request, const PlanInput& input, Findings& findings);

struct Verified {
    Round round;
    bool changed = false;
};

// The wave `verify`, with the outcomes of all waves since the plan.
Verified verify_run(System& system, const RunState& state, Outcomes outcomes);

} // namespace slurmwright
