#pragma once

#include "daemons/slurm_client.hpp"
#include "upkeep/maintain/plan_state.hpp"

// The end of a node's turn.
namespace slurmwright::maintain {

struct Controller {
    const SlurmClient& client;
    const Config& config;
    std::string conf_path;
    std::string proof_user;
    bool runs_proof_job = true;
};

// By host, what the site's tasks and the host's own checks came to.
using Outcomes = std::map<std::string, Diagnostics>;

// Each node that is being worked on becomes done and is resumed, or becomes failed and stays drained with the reason.
// A host without an outcome has been lost on the way.
void settle_round(const Controller& controller, Run& run, const Outcomes& outcomes);

} // namespace slurmwright::maintain
