#pragma once

#include "host/this_host.hpp"
#include "plan/observation.hpp"

namespace slurmwright {

inline const std::string state_folder = "/var/lib/slurmwright";

// What a daemon held when we last saw it work. It counts only for that start of it.
struct DaemonRecord {
    std::string invocation;
    int pid = 0;
    Holding holds;
    std::string version = {};
    std::string slurm_key = {}; // a digest
};
SLURMWRIGHT_JSON(DaemonRecord, invocation, pid, holds, version, slurm_key)

struct HostRecord {
    std::int64_t generation = 0;
    std::map<std::string, DaemonRecord> daemons;
};
SLURMWRIGHT_JSON(HostRecord, generation, daemons)

// A missing or damaged record reads as empty, the latter with a warning. One of a later format is a Failure.
HostRecord load_host_record();
void save_host_record(const HostRecord& record);
ClusterRecord load_cluster_record();
void save_cluster_record(const ClusterRecord& record);

// Keeps two plays from working on one host at once. The kernel lifts it when its process ends.
class HostLock {
public:
    enum class Purpose { read, write };
    explicit HostLock(Purpose purpose);

private:
    Descriptor folder_;
};

} // namespace slurmwright
