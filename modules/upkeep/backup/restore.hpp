#pragma once

#include "daemons/probe.hpp"
#include "upkeep/backup/plan_restore.hpp"
#include "upkeep/backup/transfer.hpp"

namespace slurmwright::recovery {

// The tasks of a restore on one host, for one daemon. Each can be taken again after it was cut short.
class Restorer {
public:
    Restorer(System& system, const Backup& backup, HostTask task, Transfer transfer);

    // Changes nothing.
    [[nodiscard]] Inspection inspect(const PlayHosts& hosts, const RestoreSettings& settings) const;
    void check_upload() const;
    void stop() const;
    void keep();
    void start_again() const;
    void begin() const;
    void place();
    void start() const;
    // Waits for them, and leaves the judging to `verify`.
    void greet_nodes() const;
    // An empty user asks for no proof job.
    void verify(const std::string& proof_user);
    // `failure` is why the restore has not succeeded, or empty.
    void finish(const std::string& by, const std::string& failure);

    Strings says;

private:
    [[nodiscard]] bool is_controller() const { return task_.daemon == DaemonId::slurmctld; }
    [[nodiscard]] const SavedHost& saved() const;
    [[nodiscard]] const std::string& large_member() const { return is_controller() ? state_member : dump_member; }
    [[nodiscard]] Daemon daemon() const { return {system_, task_.daemon, {.conf_path = task_.conf_path}}; }
    [[nodiscard]] std::vector<SavedPath> files_to_write() const;
    [[nodiscard]] std::string replaced_folder() const;
    void check_owners() const;
    void inspect_controller(const PlayHosts& hosts, Inspection& found) const;
    void write_files();
    void merge_history() const;
    void start_munge() const;
    void place_state();
    [[nodiscard]] std::int64_t last_id_in_accounting() const;

    System& system_;
    const Backup& backup_;
    HostTask task_;
    Transfer transfer_;
};

} // namespace slurmwright::recovery
