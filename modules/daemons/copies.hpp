#pragma once

#include "daemons/database.hpp"

// Copies of the accounting database and of a controller's state. Each is a stream into a file with mode 0600, which
// gets its name only once it has been read back. What goes wrong throws a Failure, and leaves no file.
namespace slurmwright {

// No copy is cut short for being slow.
inline constexpr Seconds copy_limit = std::chrono::hours(48);

// SQL, packed with gzip, of all tables as of one moment. It names no database. slurmdbd may go on writing.
void dump_database(System& system, const DatabaseLogin& login, const std::string& path);

// A tar archive, packed with gzip, of what is in a StateSaveLocation. slurmctld may go on writing.
void copy_state(System& system, const std::string& folder, const std::string& slurm_user, const std::string& path);

// slurmctld saves a change up to five seconds late. Returns once the folder holds all that it has accepted so far.
void await_saved_state(System& system, const std::string& folder);

// The bytes that these copies take, estimated on the high side.
std::size_t room_for_dump(System& system, const DatabaseLogin& login);
std::size_t room_for_state(System& system, const std::string& folder, const std::string& slurm_user);

// Refuses unless `bytes` fit into the folder, which need not exist yet, and leave some room for the daemons.
// `purpose` is such as "the backup", and `other_remedy` such as "set backup_work_dir", or empty.
void require_room(System& system, const std::string& folder, std::size_t bytes, std::string_view purpose,
                  std::string_view other_remedy = {});

// "1.5 GiB", "12 KiB".
std::string size_in_words(std::size_t bytes);

} // namespace slurmwright
