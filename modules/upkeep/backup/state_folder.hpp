#pragma once

#include "system/system.hpp"
#include "upkeep/backup/plan_restore.hpp"

// What a restore does in StateSaveLocation.
namespace slurmwright::recovery {

// Notes what the folder holds, or why the state cannot go there.
void inspect_state(System& system, const Backup& backup, Inspection& found);

// Refuses an archive that would write outside the folder.
void check_state_archive(System& system, const Backup& backup, const std::string& archive);

// Replaces Slurm's own files. What else is there stays.
void unpack_state(System& system, const Backup& backup, const std::string& archive);

// slurmctld then gives out only higher ids.
void skip_job_ids(System& system, const Config& config, std::int64_t last_id);

} // namespace slurmwright::recovery
