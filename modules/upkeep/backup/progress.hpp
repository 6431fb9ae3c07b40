#pragma once

#include "system/system.hpp"
#include "upkeep/backup/plan_restore.hpp"

namespace slurmwright::recovery {

// A restore's note of how far it has come with one daemon's data. It is written before anything is overwritten, and
// removed at the end, so that the next run can tell half a restore from a live cluster.
struct Progress {
    Stage stage = Stage::untouched;
    std::string backup; // its identity
    double time = 0;
    std::int64_t last_job_id = 0; // of the data that is being replaced, and so can be asked no more
    bool was_enabled = false;
    JobIds ended_jobs = {};
};

inline const std::string progress_prefix = "restore_";

Progress load_progress(System& system, DaemonId daemon);
void save_progress(System& system, DaemonId daemon, const Progress& progress);
void remove_progress(System& system, DaemonId daemon);

// What the note is worth now, for this backup.
Stage stage_reached(System& system, DaemonId daemon, const Backup& backup, bool has_data);

} // namespace slurmwright::recovery
