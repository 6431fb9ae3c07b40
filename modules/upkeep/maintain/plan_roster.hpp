#pragma once

#include "upkeep/maintain/plan_input.hpp"

// Which nodes a run is for, and what an earlier run has left to do.
namespace slurmwright::maintain {

// What a host of the play says of itself.
struct SeenHost {
    std::string host;          // in the inventory
    std::string hostname = {}; // empty if it could not be read
    std::string node = {};     // that its slurmd is told to be
    Strings daemons = {};      // those that run
    std::string recipe = {};
    Diagnostics faults = {}; // in its variables, or why it could not be read
};
SLURMWRIGHT_JSON(SeenHost, host, hostname, node, daemons, recipe, faults)

struct Request {
    Owner owner = {};
    Strings other_plays = {}; // that live on its machine
    bool takes_over = false;
    Bounds bounds = {};
    std::int64_t resume_days = 0;
    std::vector<SeenHost> hosts = {};
};

// Throws a Failure over bad input, and while the earlier run lives.
Run plan_run(const Request& request, const Run& earlier, const Config& config, const LivePartitions& partitions,
             const Look& look);

// Whether nothing is left for a later run, which then starts afresh.
bool is_complete(const Run& run, const Look& look);

} // namespace slurmwright::maintain
