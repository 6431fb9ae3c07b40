#pragma once

#include "base/json.hpp"
#include "base/text.hpp"

namespace slurmwright {

// Whose the host's slurmd is, whether or not it is a duty. All is empty unless it runs or is enabled.
struct SlurmdOrigin {
    bool running = false;
    bool enabled = false;
    bool runs_jobs = false;
    bool is_dynamic = false;      // it has the option -Z or -F
    bool is_on_record = false;    // a run has seen it work
    std::string node = {};        // of its option -N
    std::string conf_server = {}; // of its option
    std::string cluster = {};     // by its slurm.conf, if it has one
    std::string controller = {};
    bool serves_commands = false; // they have no slurm.conf but the one that it fetches
};
SLURMWRIGHT_JSON(SlurmdOrigin, running, enabled, runs_jobs, is_dynamic, is_on_record, node, conf_server, cluster,
                 controller, serves_commands)

inline std::string still_runs_jobs_text(const std::string& hosts) {
    return fmt::format("slurmd on {} is no node of the cluster, but stays, since steps of a job still run there. "
                       "Run again when they have ended.",
                       hosts);
}

} // namespace slurmwright
