#pragma once

#include "daemons/database.hpp"
#include "upkeep/backup/plan_restore.hpp"

// What backup and restore ask of the database server.
namespace slurmwright::recovery {

// As whom the server knows slurmdbd, as user@host. Refuses a database that lacks the cluster, or is being converted.
std::string account_for_backup(const Daemon& slurmdbd, const std::string& cluster);

// Notes what the database holds, or why it cannot be used. With `is_kept` it must be there already.
void inspect_database(System& system, const Backup& backup, const Fields& settings, bool is_kept, Inspection& found);

// Makes slurmdbd's user and its database where they are missing.
void provide_database(System& system, const Backup& backup);

// Drops every table, and loads the dump.
void load_database(System& system, const Backup& backup, const std::string& dump);

} // namespace slurmwright::recovery
