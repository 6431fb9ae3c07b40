#pragma once

#include "upkeep/backup/plan_tasks.hpp"

namespace slurmwright::recovery {

// What slurmctld does with each job once it starts on the state of a backup. Each list is sorted.
struct JobFates {
    JobIds going_on;    // they ran then, and still do
    JobIds restarted;   // they have started since, so it kills them and runs them again
    JobIds killed;      // it does not know them
    JobIds ended;       // they ran then, and no node has them now
    JobIds repeated;    // they were pending then, and have run since
    JobIds forgotten;   // they were submitted since, and are pending
    Strings busy_nodes; // of the restarted and the killed ones
    std::int64_t last_id = 0;

    [[nodiscard]] bool loses_running_jobs() const { return !restarted.empty() || !killed.empty(); }
    [[nodiscard]] Strings losses() const;
    [[nodiscard]] Strings other_news() const;
};

// `live` is the queue of a controller that still answers, and `started_since` what a database that survived knows.
JobFates foresee_jobs(const Config& config, const JobList& saved, const std::vector<HostSeen>& hosts,
                      const JobList& live, const JobIds& started_since);

// "job 7", "jobs 7, 8 and 9".
std::string name_jobs(const JobIds& ids);

} // namespace slurmwright::recovery
