#pragma once

#include "system/system.hpp"
#include "upkeep/maintain/plan_state.hpp"

// The unfinished run, as the controller keeps it.
namespace slurmwright::maintain {

// A missing or damaged record reads as empty, the latter with a warning. One of a later format is a Failure.
Run load_run(System& system);
void save_run(System& system, const Run& run);
void forget_run(System& system);

} // namespace slurmwright::maintain
