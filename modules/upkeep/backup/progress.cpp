#include "upkeep/backup/progress.hpp"

#include "cluster/observe/records.hpp"
#include "system/files.hpp"

namespace slurmwright::recovery {

SLURMWRIGHT_JSON(Progress, stage, backup, time, last_job_id, was_enabled, ended_jobs)

// Without a note that can be read, the data counts as a live cluster's, which is the safe side.
Progress load_progress(System& system, DaemonId daemon) {
    try {
        const auto stored = Json::parse(read_file(system, restore_note_path(daemon)).value_or("{}"));
        return stored.value("format", 0) == 1 ? stored.get<Progress>() : Progress{};
    } catch (const Json::exception&) {
        return {};
    }
}

void save_progress(System& system, DaemonId daemon, const Progress& progress) {
    Json stored = progress;
    stored["format"] = 1;
    write_file(system, restore_note_path(daemon), json_text(stored) + "\n", {.mode = 0600});
}

void remove_progress(System& system, DaemonId daemon) {
    system.remove(restore_note_path(daemon));
}

Stage stage_reached(System& system, DaemonId daemon, const Backup& backup, bool has_data) {
    const auto progress = load_progress(system, daemon);
    if (progress.stage == Stage::placed) {
        return has_data && progress.backup == backup.identity() ? Stage::placed : Stage::untouched;
    }
    // If somebody has started the daemon since, it may have taken work.
    const auto unit = read_unit(system, name_of(daemon));
    return unit.running() || unit.started_at > progress.time ? Stage::untouched : progress.stage;
}

} // namespace slurmwright::recovery
