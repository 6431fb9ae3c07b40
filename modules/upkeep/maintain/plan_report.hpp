#pragma once

#include "upkeep/maintain/plan_turn.hpp"

// What a run says before, during and after its work.
namespace slurmwright::maintain {

// The limits, the order, and what would wait.
Strings outline(const Run& run, const Look& look);

// What the run waits for.
Strings progress(const Run& run, const Look& look);

// "2 of 3 nodes done"
std::string count_done(const Run& run);

// What this run has done, without the work of the one that it continues. For the history.
Strings changes_of(const Run& run);

// As Ansible hands it to a rescue.
struct TaskFailure {
    std::string name = {};
    std::string action = {};
    std::string said = {}; // empty under no_log
};
SLURMWRIGHT_JSON(TaskFailure, name, action, said)

inline const std::string task_failed = "task_failed";
Diagnostic explain_task_failure(const TaskFailure& failure);

// The reason of a node that stays drained.
std::string reason_for(const Diagnostic& fault);

// Errors for what has failed or is left, and warnings for what is excused. `look` is from after our drains were lifted.
Diagnostics judge_run(const Run& run, const Look& look);

} // namespace slurmwright::maintain
