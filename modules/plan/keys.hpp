#pragma once

#include "plan/target.hpp"

namespace slurmwright {

// The secret by which the hosts of a cluster know each other: munge's key, or that of auth/slurm.
class ClusterKeys {
public:
    ClusterKeys(const Request& request, const World& world, const Target& target, Findings& findings);

    // The keys in use, and munged holding its own.
    [[nodiscard]] Steps install(const Observation& host) const;
    // slurmd and sackd fetch with auth/slurm whenever they find its key, so a cluster on munge must hide that.
    [[nodiscard]] Steps retire(const Observation& host) const;
    // What a host that fetches its configuration needs to go back to the previous one.
    [[nodiscard]] Steps undo(const Observation& host) const;
    // Notes that the daemons of the host hold another key of auth/slurm than they should.
    void mark_stale(Observation& host) const;
    // The keys that the running controller is about to replace, in words.
    [[nodiscard]] const Strings& replaced() const { return replaced_; }

private:
    const Target& target_;
    std::string path_;
    std::string munge_; // each empty where it is not in use
    std::string slurm_;
    std::string slurm_before_;
    Strings replaced_;
};

} // namespace slurmwright
