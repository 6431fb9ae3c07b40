#pragma once

#include "base/text.hpp"

// The names of the backups that are made before a conversion, and which of them are kept.
namespace slurmwright {

inline const std::string database_copy = "database.sql.gz";
inline const std::string state_copy = "state.tar.gz";

// Such as 20270102T093000Z-before-24.11.5-database.sql.gz. `version` is the Slurm that is about to start.
std::string backup_name(std::int64_t time, std::string_view version, std::string_view kind);

// Of each kind, those from before the last `keep` versions stay. A conversion that failed half way is backed up again
// at each try, so a version's first backup stays beside its last. Files of other names are not ours.
Strings outdated_backups(const Strings& names, std::int64_t keep);

} // namespace slurmwright
