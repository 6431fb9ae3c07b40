#pragma once

#include "adopt/roster.hpp"

namespace slurmwright {

// How much of the cluster the variables are asked to say. What they do not is kept as a file.
struct Ambition {
    bool role_groups = true; // the features nodegroup_NAME are taken for a role's own
    bool gres = true;
    bool topology = true;
    bool cgroup = true;
    bool slurm_conf = true;
};

// The nodegroups with their inventory groups, the values of single nodes, and the partitions.
void declare_nodes(const FoundCluster& found, const Roster& roster, const Ambition& ambition, Draft& draft);

} // namespace slurmwright
