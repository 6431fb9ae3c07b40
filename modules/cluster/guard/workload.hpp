#pragma once

#include "accounts/database.hpp"
#include "slurm/queue.hpp"

namespace slurmwright {

// What a second slurmctld made of the saved state, on the new files.
struct Rehearsed {
    std::unordered_map<std::int64_t, Job> jobs = {}; // by number, those that it ended too
    std::vector<Reservation> reservations = {};
    LiveNodes nodes = {};
    std::map<std::int64_t, std::string> logged = {}; // the first line about each job
    std::set<std::int64_t> crowded = {}; // jobs that hold CPUs which others hold too, and may no longer share
    std::int64_t complete_until = 0;     // the state held every job that was submitted by then
};

// What the rehearsal did to a live job.
struct Fate {
    const Job* kept = nullptr; // as it is afterwards
    std::string loss = {};     // why it is not

    // The saved state lags behind the queue.
    [[nodiscard]] bool is_unknown() const { return kept == nullptr && loss.empty(); }
};

// All that the guard knows of the jobs.
struct Workload : Queue {
    std::optional<Rehearsed> rehearsed = {};
    // These are read only for the hazards that need them.
    std::vector<Strings> partition_lists = {};
    std::size_t records = 0;                    // finished jobs and each task of an array too
    std::map<std::string, Strings> groups = {}; // by user, for those whom this host knows
    std::optional<Accounts> accounts = {};      // once they are as declared
    std::set<std::string> out_of_reach = {};    // busy nodes, at their new address
    std::int64_t now = 0;

    [[nodiscard]] Fate fate_of(const Job& job) const;
};

} // namespace slurmwright
