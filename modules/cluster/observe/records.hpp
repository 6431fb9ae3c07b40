#pragma once

#include "cluster/state/records.hpp"
#include "system/system.hpp"

namespace slurmwright {

inline const std::string records_folder = "/var/lib/slurmwright";

// A missing or damaged record reads as empty, the latter with a warning. One of a later format is a Failure.
HostRecord load_host_record(System& system);
void save_host_record(System& system, const HostRecord& record);
ClusterRecord load_cluster_record(System& system);
void save_cluster_record(System& system, const ClusterRecord& record);

// Keeps a copy of the file, if there is one, and returns its state.
PathState keep_file(System& system, const std::string& path);
// The content of a file that was kept in this state. A Failure if the copy is gone.
std::string kept_content(System& system, const std::string& path, const PathState& state);
// Removes the copies that the record no longer refers to.
void drop_unused_copies(System& system, const HostRecord& record);

// Where the playbook restore notes how far it has come with the data of a daemon.
std::string restore_note_path(DaemonId daemon);
// A daemon that starts on half of its data loses jobs or their history.
void refuse_half_restored(System& system, DaemonId daemon);

// Keeps two plays from working on one host at once. Readers share it.
Lock lock_host(System& system, bool to_write);

} // namespace slurmwright
