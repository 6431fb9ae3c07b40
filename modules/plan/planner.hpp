#pragma once

#include "plan/target.hpp"

namespace slurmwright {

struct FileDiff {
    std::string name;
    std::string path;
    std::string before;
    std::string after;
};

struct Plan {
    std::vector<Assignment> assignments;
    std::vector<FileDiff> diffs; // with secrets masked
    Strings at_risk;
    Strings asleep; // unreachable, as a node that Slurm has powered down should be
    Json facts;     // of the running controller, for hosts whose copy is stale
};

// From what is declared and what is observed to ordered steps. Every refusal goes to `findings`, and then the
// plan must not be run.
Plan make_plan(const Request& request, World& world, Findings& findings);

} // namespace slurmwright
