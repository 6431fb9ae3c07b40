#pragma once

#include "plan/planner.hpp"

namespace slurmwright {

// The step that brings QOS, accounts and users to what is declared, if they differ or cannot be read yet.
// Adds their diff to `plan`. `database_starts`: slurmdbd is about to be started or restarted.
Steps account_steps(const Request& request, const World& world, const Target& target, bool database_starts, Plan& plan,
                    Findings& findings);

// What such a step declares.
DeclaredAccounts accounts_of(const Step& step);

} // namespace slurmwright
