#pragma once

#include "upkeep/maintain/plan_roster.hpp"
#include "upkeep/maintain/return_to_service.hpp"

// A whole run of the playbook maintain, as the calls that Ansible makes on the controller.
namespace slurmwright::maintain {

struct Round {
    Strings lines = {};                           // to show
    std::map<std::string, std::string> turn = {}; // the node of each host whose turn it is
    bool is_over = false;
    bool changed = false;
};

// Chooses the nodes, and claims the cluster for this run. It drains nothing yet.
Round begin_run(const Controller& controller, const Request& request, bool check_only);

// Settles the last round, moves the drains, and names the next nodes if any is ready. `waited` is how long the play has
// been asking without getting one. Nodes whose hosts have left the play, `gone`, get no turn.
Round next_round(const Controller& controller, const std::string& owner, const Outcomes& outcomes, const Strings& gone,
                 Seconds waited);

struct Verdict {
    Run run;
    Diagnostics diagnostics;
    std::string summary;
};

// Settles the last round, and lifts the drains of the nodes that only waited.
Verdict end_run(const Controller& controller, const std::string& owner, const Outcomes& outcomes);

} // namespace slurmwright::maintain
