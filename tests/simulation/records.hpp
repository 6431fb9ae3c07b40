#pragma once

#include "base/text.hpp"

namespace slurmwright::simulation {

// A Slurm release that the simulated daemons can be.
struct Release {
    std::string series; // its folder under tests/recorded
    std::string version;
    bool execs = false;        // a reconfigure starts a new process, and the units are of Type=notify
    int protocol = 0;          // at the head of state files
    int schema = 0;            // of the accounting database
    std::string older_version; // an earlier release, and its schema
    int older_schema = 0;

    // What the real daemons printed, by its name under tests/recorded. The text lives as long as the program.
    [[nodiscard]] const std::string& recorded(const std::string& name) const;
};

inline const Release slurm_22_05{"22.05", "22.05.8", false, 38, 12, "21.08.8", 10};
inline const Release slurm_24_11{"24.11", "24.11.5", true, 42, 16, "23.11.10", 15};

} // namespace slurmwright::simulation
