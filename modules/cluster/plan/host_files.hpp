#pragma once

#include "cluster/plan/delivery.hpp"

// The files that a host has because of the cluster's: copies of its configuration, and the site's own files.
namespace slurmwright {

struct HostFiles {
    HostState wanted;
    const Config* config = nullptr; // what its slurmd will read
    bool must_reload = false;       // one that slurmd reads changes its meaning
    Strings to_note = {};           // copies that are right already, and not yet on its record
};

// Those of `seen.own_files`, by path, that the controller's variables do not give every host anyway.
SiteFiles own_files_of(const Aim& aim, const Observation& seen);

// `has_gres`: the cluster's gres.conf has a line for the host's node. Mistakes in its own variables go to `findings`.
HostFiles wanted_host_files(const Aim& aim, const Observation& seen, bool has_gres, Findings& findings);

// A job's commands read the slurm.conf that its slurmd had when the job began. So a host that has come to fetch its
// files keeps its copy, up to date, while jobs run there.
bool keeps_retired_copy(const Aim& aim, const Observation& seen);
Steps retiring_steps(const Aim& aim, const Observation& seen);

// Sorts the writes of hosts that see one file on a shared file system, so that only one of them makes it.
class SharedWrites {
public:
    explicit SharedWrites(const Aim& aim);

    struct Sorted {
        Steps own;
        Steps awaited; // another host writes them, so they come after the controller's turn
    };
    Sorted sort(const Observation& seen, const Steps& steps);

private:
    const Aim& aim_;
    std::map<std::pair<std::string, std::string>, Bytes> claimed_; // by path and stamp
};

} // namespace slurmwright
