#pragma once

#include "upkeep/backup/plan_jobs.hpp"

namespace slurmwright::recovery {

struct RestoreSettings {
    std::string control_host;
    bool overwrite = false;
    bool lose_jobs = false;
    bool database = true;
};

// How far an earlier restore came with one daemon's data.
enum class Stage { untouched, begun, placed };
SLURMWRIGHT_JSON_ENUM(Stage, untouched, begun, placed)

// What lies where the backup is to go: on the controller, on a backup controller, or in the database.
struct Inspection {
    std::string host;
    DaemonId daemon = DaemonId::slurmctld;
    Stage stage = Stage::untouched;
    std::string data; // in words; empty if there is none
    std::int64_t last_job_id = 0;
    std::int64_t slurm_uid = -1;
    Diagnostics obstacles;
    // Of the controller.
    JobList live;
    Strings unasked_nodes;  // that are not in the play, though their slurmd answers
    Strings silent_nodes;   // that are not in the play, and do not answer
    Strings strange_owners; // of jobs, in words
    // Of the database.
    JobIds started_since;
    Strings other_clusters;
};
SLURMWRIGHT_JSON(Inspection, host, daemon, stage, data, last_job_id, slurm_uid, obstacles, live, unasked_nodes,
                 silent_nodes, strange_owners, started_since, other_clusters)

// A daemon that the restore has to do with.
struct RestoreTarget {
    const HostSeen* seen = nullptr;
    DaemonId daemon = DaemonId::slurmctld;
    bool standby = false;

    [[nodiscard]] bool runs() const { return seen->daemon(daemon).running; }
    [[nodiscard]] std::string name() const { return fmt::format("{} on {}", name_of(daemon), seen->host); }
};

// The first plan needs only the manifest, so any host can make it. No other host than the controller sees all the keys.
TaskPlan hand_to_controller(const Backup& backup, const PlayHosts& hosts, const RestoreSettings& settings);

// There, a restore is planned three times. Each refuses with a Failure, before anything is overwritten.
class RestorePlanner {
public:
    RestorePlanner(const Backup& backup, const PlayHosts& hosts, RestoreSettings settings);

    // Finds the hosts, and has each inspected.
    [[nodiscard]] TaskPlan inspect() const;
    // Sends the backup, stops what runs, and keeps a copy of what it will replace.
    [[nodiscard]] TaskPlan prepare(const std::vector<Inspection>& found) const;
    // Checks again, since jobs start until the controller has stopped. Then replaces, starts and verifies.
    [[nodiscard]] TaskPlan replace(const std::vector<Inspection>& found) const;

private:
    struct Decision;

    void find_controllers();
    void find_database();
    [[nodiscard]] HostTask task(const RestoreTarget& target, Action action, std::string title) const;
    [[nodiscard]] std::vector<HostTask> inspections() const;
    [[nodiscard]] std::vector<RestoreTarget> targets() const;
    [[nodiscard]] Decision decide(const std::vector<Inspection>& found) const;
    void check_installations() const;
    void refuse_overwriting(const Decision& decision, Findings& findings) const;
    void refuse_job_losses(Decision& decision, Findings& findings) const;
    void refuse_strangers_to_nodes(Decision& decision, Findings& findings) const;
    void choose_key(const std::string& path, Decision& decision, Findings& findings) const;

    const Backup& backup_;
    const PlayHosts& hosts_;
    RestoreSettings settings_;
    std::vector<HostSeen> members_; // of this cluster, or of none
    RestoreTarget controller_;
    std::vector<RestoreTarget> standbys_; // backup controllers
    std::optional<RestoreTarget> database_;
    std::optional<RestoreTarget> database_standby_;
};

struct RestorePlanner::Decision {
    const std::vector<Inspection>& found;
    bool places_state = false;
    bool places_database = false;
    JobFates fates = {};
    Strings kept_keys = {};
    Strings says = {};

    [[nodiscard]] const Inspection& at(const RestoreTarget& target) const {
        static const Inspection nothing;
        const auto match = std::ranges::find_if(found, [&](const Inspection& each) {
            return each.host == target.seen->host && each.daemon == target.daemon;
        });
        return match == found.end() ? nothing : *match;
    }
    [[nodiscard]] bool replaces(const RestoreTarget& target) const {
        return target.daemon == DaemonId::slurmctld ? places_state : places_database;
    }
};

Diagnostic restore_refusal(std::string_view what, std::string cause, std::string remedy, Strings evidence = {});

} // namespace slurmwright::recovery
