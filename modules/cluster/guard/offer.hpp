#pragma once

#include "cluster/guard/workload.hpp"
#include "cluster/state/observation.hpp"

namespace slurmwright {

// What a node gives to jobs.
struct NodeOffer {
    Geometry geometry = {};
    std::int64_t cpus = 0; // without those set aside for the system, and so for memory
    std::int64_t memory_mb = 0;
    std::int64_t disk_mb = 0;
    Strings features = {}; // sorted
    Counts gres = {};

    auto operator<=>(const NodeOffer&) const = default;
};

struct PartitionOffer {
    Fields settings = {}; // as declared_settings() spells them
    bool runs_jobs = true;
    std::map<NodeOffer, Strings> nodes = {}; // those that may serve, sorted, by what they give
    std::int64_t first_memory_mb = 0; // of its first node, which Slurm takes a job to ask for that names no amount

    // 0 where there is none.
    [[nodiscard]] std::int64_t limit(const std::string& key) const {
        return parse_integer(lookup(settings, key)).value_or(0);
    }
};

// What a cluster could give to a job that has it all to itself.
struct Offer {
    // As the controller holds it now.
    static Offer live(const Config& before, const ControllerState& state);
    // Once it has read `after`.
    static Offer planned(const Config& before, const Config& after, const ControllerState& state);

    [[nodiscard]] bool enforces(std::string_view what) const { return contains(enforced, what); }

    std::map<std::string, PartitionOffer> partitions = {};
    Counts licenses = {};
    Strings enforced = {}; // of AccountingStorageEnforce, with what each flag implies
    std::string slurm_user = {};
    bool has_accounting = false;
    bool counts_memory = false;
    Version release = {};
};

// The states that keep a node out of service for as long as the files say so, in lower case by the node's name.
Fields declared_outages(const Config& config);

// Why no set of the partition's nodes suits the job, or nothing. `among` is the hostlist of its reservation, if any.
std::string lacking_resources(const Offer& offer, const PartitionOffer& partition, const JobRequest& asks,
                              const std::string& among);
// Why the partition or the accounting never lets the job start, or nothing.
std::string denied_access(const Offer& offer, const std::string& partition, const JobRequest& asks,
                          const Workload& workload);

} // namespace slurmwright
