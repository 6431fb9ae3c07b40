// Restorer: putting the backup in place.
#include "cluster/apply/daemon_control.hpp"
#include "cluster/observe/records.hpp"
#include "cluster/service.hpp"
#include "daemons/copies.hpp"
#include "system/files.hpp"
#include "upkeep/backup/database.hpp"
#include "upkeep/backup/progress.hpp"
#include "upkeep/backup/restore.hpp"
#include "upkeep/backup/state_folder.hpp"

#include <fmt/chrono.h>
#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

namespace slurmwright::recovery {

Restorer::Restorer(System& system, const Backup& backup, HostTask task, Transfer transfer)
    : system_(system), backup_(backup), task_(std::move(task)), transfer_(std::move(transfer)) {
    if (is_controller()) { // a JWT key may lie there
        system_.work_as(saved().slurm_user, backup_.config().value("StateSaveLocation"));
    }
}

const SavedHost& Restorer::saved() const {
    return is_controller() ? backup_.manifest.controller : backup_.manifest.database;
}

std::vector<SavedPath> Restorer::files_to_write() const {
    auto files = saved().files;
    std::erase_if(files, [&](const SavedPath& file) {
        return contains(task_.kept_keys, file.path.substr(file.path.rfind('/') + 1)) ||
               (file.only_if_missing && system_.stat(file.path).exists) ||
               (task_.standby && is_within(file.path, records_folder));
    });
    return files;
}

std::string Restorer::replaced_folder() const {
    auto folder = fmt::format("{}/slurmwright-replaced/{:%Y%m%dT%H%M%S}Z-{}", transfer_.work_dir(),
                              fmt::gmtime(static_cast<std::time_t>(system_.now())), name_of(task_.daemon));
    for (const auto& each : {transfer_.work_dir(), folder_of(folder), folder}) {
        system_.make_folder(each, {.mode = 0700});
    }
    return folder;
}

void Restorer::check_upload() const {
    if (transfer_.sha256(large_member()) != backup_.manifest.sha256.at(large_member())) {
        throw Failure(Diagnostic{.summary = fmt::format("{} did not arrive whole on {{hosts}}.", large_member()),
                                 .remedy = "Run again, while nothing else writes to backup_file."});
    }
    if (is_controller()) {
        check_state_archive(system_, backup_, transfer_.path(state_member));
    }
}

void Restorer::stop() const {
    const auto lock = lock_host(system_, true);
    auto running = daemon();
    stop_daemon(running);
}

void Restorer::start_again() const {
    const auto lock = lock_host(system_, true);
    auto stopped = daemon();
    start_daemon(stopped);
}

void Restorer::keep() {
    const auto lock = lock_host(system_, true);
    const auto make_room_for = [&](std::size_t bytes) {
        require_room(system_, transfer_.work_dir(), bytes, "a copy of what the restore replaces",
                     "set restore_work_dir");
        return replaced_folder() + "/" + large_member();
    };
    std::string path;
    if (is_controller()) {
        const auto folder = backup_.config().value("StateSaveLocation");
        path = make_room_for(room_for_state(system_, folder, saved().slurm_user));
        copy_state(system_, folder, saved().slurm_user, path);
    } else {
        provide_database(system_, backup_);
        const DatabaseLogin login(backup_.slurmdbd_settings());
        path = make_room_for(room_for_dump(system_, login));
        dump_database(system_, login, path);
    }
    says.push_back(fmt::format("What {} had is kept in {} on {}.", name_of(task_.daemon), path, task_.host));
}

void Restorer::begin() const {
    const auto lock = lock_host(system_, true);
    const auto unit = daemon().unit;
    if (unit.running()) {
        throw Failure(Diagnostic{.summary = fmt::format("Refused: {} on {{hosts}} was started meanwhile.", unit.name),
                                 .remedy = "Run the restore again, while nothing else manages that host.",
                                 .kind = "refused"});
    }
    const auto earlier = load_progress(system_, task_.daemon);
    save_progress(system_, task_.daemon,
                  {Stage::begun, backup_.identity(), system_.now(), std::max(earlier.last_job_id, task_.last_job_id),
                   earlier.was_enabled || unit.enabled, task_.ended_jobs});
    // A boot must not start it on half of its data.
    if (unit.enabled) {
        system_.systemctl({"disable", unit.name});
    }
}

void Restorer::write_files() {
    auto folders = saved().folders;
    std::ranges::sort(folders, {}, &SavedPath::path);
    for (const auto& folder : folders) {
        system_.make_folder(folder.path, {folder.owner, folder.mode});
    }
    std::string kept;
    const auto keep_copy = [&](const std::string& path, const std::string& content) {
        kept = kept.empty() ? replaced_folder() : kept;
        write_file(system_, kept + path, content, {.mode = 0600});
    };
    const auto& members = is_controller() ? controller_members : database_members;
    for (const auto& file : files_to_write()) {
        const auto content = backup_.content(members + file.path);
        if (const auto old = read_file(system_, file.path); old && *old != content) {
            keep_copy(file.path, *old);
        }
        write_file(system_, system_.real_path(file.path), content, {file.owner, file.mode});
    }
    // Slurm would read these beside the backup's files.
    for (const auto& name : known_files) {
        const auto path = config_path(task_.conf_path, name);
        if (const auto old = read_file(system_, path); old && is_controller() && !backup_.has(members + path)) {
            keep_copy(path, *old);
            system_.remove(path);
        }
    }
    if (!kept.empty()) {
        says.push_back(fmt::format("The files that were replaced are kept in {} on {}.", kept, task_.host));
    }
}

// A new host has a history of its own as soon as a run has failed there.
void Restorer::merge_history() const {
    const auto path = records_folder + "/history.jsonl";
    if (!backup_.has(controller_members + path)) {
        return;
    }
    const auto own = words(read_file(system_, path).value_or(""), "\n");
    auto lines = words(backup_.content(controller_members + path), "\n");
    std::erase_if(lines, [&](const std::string& line) { return contains(own, line); });
    append(lines, own);
    write_file(system_, path, join(lines, "\n") + "\n");
}

void Restorer::start_munge() const {
    if (const auto unit = read_unit(system_, name_of(DaemonId::munge));
        unit.loaded && system_.stat(munge_key_path).exists) {
        converge_service(
            system_,
            {DaemonId::munge, ServiceState::started, unit.enabled || saved().enabled, {.conf_path = task_.conf_path}});
    }
}

std::int64_t Restorer::last_id_in_accounting() const {
    constexpr std::int64_t ids_at_once = 500;
    const auto time = backup_.manifest.time;
    // Ids wrap around, so only those since the backup count.
    const auto highest = [&](const std::string& selection) {
        const auto output = system_.run(
            {.argv = {"sacct", "--allusers", "--allocations", "--noheader", "--parsable2",
                      "--format=JobIDRaw,Submit,Start", selection},
             .limit = Seconds(600),
             .environment = {{"SLURM_CONF", task_.conf_path}, {"SLURM_TIME_FORMAT", "%s"}},
             .piped_to = {"awk", "-F|", "-v", fmt::format("time={}", time),
                          "($2 + 0 >= time || $3 + 0 >= time) && $1 > last { last = $1 } END { print last }"}});
        if (!output.ok()) {
            throw Failure(Diagnostic{.summary = "{hosts} cannot ask slurmdbd which job ids it knows.",
                                     .cause = output.complaint(),
                                     .remedy = "Start slurmdbd, and run the restore again.",
                                     .kind = "command"});
        }
        return parse_integer(trim(output.out)).value_or(0);
    };
    const auto head = system_.read(backup_.config().value("StateSaveLocation") + "/job_state", 0, job_state_header);
    auto last =
        std::max(next_job_id(head.value_or("")).value_or(1) - 1,
                 highest(fmt::format("--starttime=now-{}",
                                     std::max<std::int64_t>(static_cast<std::int64_t>(system_.now()) - time, 1))));
    // A span of time leaves out the jobs that were never eligible, such as held ones. Those show only by their id.
    for (;;) {
        Strings ids;
        for (auto id = last + 1; id <= last + ids_at_once; ++id) {
            ids.push_back(std::to_string(id));
        }
        const auto found = highest("--jobs=" + join(ids, ","));
        if (found <= last) {
            return last;
        }
        last = found;
    }
}

void Restorer::place_state() {
    const auto& config = backup_.config();
    unpack_state(system_, backup_, transfer_.path(state_member));
    // The state was saved under these files, so the start that follows is no change for the guard to refuse.
    auto record = load_cluster_record(system_);
    if (!record.loaded.empty()) {
        record.loaded = config.files;
        record.writing = false;
        save_cluster_record(system_, record);
    }
}

void Restorer::place() {
    auto lock = lock_host(system_, true);
    if (!task_.standby && !is_controller()) {
        provide_database(system_, backup_);
        load_database(system_, backup_, transfer_.path(dump_member));
    }
    write_files();
    if (!task_.standby && is_controller()) {
        place_state();
        merge_history();
    }
    lock.reset();
    start_munge();
    if (task_.standby) {
        return;
    }
    lock = lock_host(system_, true);
    auto progress = load_progress(system_, task_.daemon);
    if (is_controller()) {
        progress.last_job_id = std::max(progress.last_job_id, task_.asks_slurmdbd ? last_id_in_accounting() : 0);
        // A cluster that had no job yet may have no job_state. slurmctld writes one as it stops.
        if (progress.last_job_id > 0 &&
            !system_.stat(backup_.config().value("StateSaveLocation") + "/job_state").exists) {
            auto slurmctld = daemon();
            start_daemon(slurmctld);
            slurmctld.refresh();
            stop_daemon(slurmctld);
        }
        skip_job_ids(system_, backup_.config(), progress.last_job_id);
    }
    progress.stage = Stage::placed;
    save_progress(system_, task_.daemon, progress);
}

void Restorer::start() const {
    start_munge();
    const bool enabled = saved().enabled || daemon().unit.enabled || load_progress(system_, task_.daemon).was_enabled;
    converge_service(system_, {task_.daemon, ServiceState::started, enabled, {.conf_path = task_.conf_path}});
    if (task_.jobs.empty()) {
        return;
    }
    // These are killed as their nodes register, in a few seconds. One that starts again within the second of its kill
    // fails for good, with "Job credential revoked".
    const auto delayed =
        SlurmClient(system_, backup_.config())
            .run({"scontrol", "update", fmt::format("JobId={}", fmt::join(task_.jobs, ",")), "StartTime=now+20"});
    if (!delayed.ok()) {
        spdlog::warn("Some of {} may fail as they start again: {}", name_jobs(task_.jobs), delayed.complaint());
    }
}

} // namespace slurmwright::recovery
