#pragma once

#include "upkeep/maintain/plan_state.hpp"

// What the site asks for.
namespace slurmwright::maintain {

// As the Ansible host has read it.
struct TaskFile {
    std::string path = {};
    std::string error = {}; // why it could not be read
    std::string digest = {};
    bool is_list = false;
    Strings keywords = {}; // of all its tasks
};
SLURMWRIGHT_JSON(TaskFile, path, error, digest, is_list, keywords)

// What would make it fail on every node, or end the whole play.
Diagnostics check_task_file(const TaskFile& file);

// Each is a number of nodes, a percentage such as "10%", or null.
struct Bounds {
    Json out = {};
    Json working = {};
    Json failures = {};
    std::int64_t timeout = 0;
};

// For a play of so many nodes. Throws a Failure that names each bad value.
Limits limits_for(const Bounds& bounds, std::size_t nodes);

} // namespace slurmwright::maintain
