#pragma once

#include "adopt/draft.hpp"

namespace slurmwright {

// Which host of the inventory is what in the cluster.
struct Roster {
    explicit Roster(const FoundCluster& found);

    [[nodiscard]] Strings running(DaemonId id) const;

    std::map<std::string, const FoundHost*> hosts; // those that belong to it
    Fields host_of;                                // by node
    Strings batch;                                 // slurmd runs there, or the host could not be asked
    Strings backups;                               // in their order
    Strings strangers;                             // they have another cluster's slurm.conf, or no Slurm
    Strings unreached;                             // named like a node
};

// The groups that say which daemons run where, and the variables that refer to them.
void declare_duties(const FoundCluster& found, const Roster& roster, Draft& draft);

} // namespace slurmwright
