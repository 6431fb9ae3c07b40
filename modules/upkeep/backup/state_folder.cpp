#include "upkeep/backup/state_folder.hpp"

#include "cluster/state/observation.hpp"
#include "daemons/copies.hpp"
#include "system/files.hpp"

#include <spdlog/spdlog.h>

namespace slurmwright::recovery {
namespace {

std::string open_state_folder(System& system, const Config& config) {
    auto folder = config.value("StateSaveLocation");
    system.work_as(config.value("SlurmUser"), folder);
    return folder;
}

} // namespace

void inspect_state(System& system, const Backup& backup, Inspection& found) {
    const auto folder = open_state_folder(system, backup.config());
    const auto head = system.read(folder + "/job_state", 0, job_state_header);
    // Counted as taken, since a controller may have ended before it saved its last job.
    found.last_job_id = next_job_id(head.value_or("")).value_or(0);
    if (head || system.stat(folder + "/node_state").exists) {
        found.data = "the saved state in " + folder;
    } else if (const auto volume = missing_volume(system, folder)) {
        throw Failure(Diagnostic{.summary = fmt::format("Refused: {} on {{hosts}} is not on its volume.", folder),
                                 .cause = *volume + " is not mounted",
                                 .remedy = "Mount it.",
                                 .kind = "refused"});
    }
    require_room(system, folder, backup.manifest.state_bytes, "the state");
}

void check_state_archive(System& system, const Backup& backup, const std::string& archive) {
    const auto listed = system.run({.argv = {"tar", "--list", "--gzip", "--absolute-names", "--file=-"},
                                    .limit = copy_limit,
                                    .input_file = archive});
    if (!listed.ok()) {
        backup.refuse_as_damaged(fmt::format("{}: {}", state_member, listed.complaint()));
    }
    for (const auto name : split(listed.out, '\n')) {
        if (leaves_its_folder(name)) {
            backup.refuse_as_damaged(fmt::format("{} holds {}, outside its folder", state_member, shortened(name)));
        }
    }
}

void unpack_state(System& system, const Backup& backup, const std::string& archive) {
    const auto& config = backup.config();
    const auto folder = open_state_folder(system, config);
    // A new volume belongs to root.
    const auto& folders = backup.manifest.controller.folders;
    if (const auto saved = std::ranges::find(folders, plain_path(folder), &SavedPath::path);
        saved != folders.end() && !system.can_write(config.value("SlurmUser"), folder)) {
        system.set_access(folder, {saved->owner, saved->mode});
    }
    // As root, tar gives each file to the user of that name, whatever its uid is here. NFS may treat root as nobody.
    const auto user = system.can_write("root", folder) ? "" : config.value("SlurmUser");
    Strings remove{"rm", "-rf", "--"};
    for (const auto& name : system.list(folder)) {
        if (is_slurm_state(name)) {
            remove.push_back(fmt::format("{}/{}", folder, name));
        }
    }
    run_or_fail(system, {.argv = remove, .limit = copy_limit, .user = user});
    run_or_fail(system, {.argv = {"tar", "--extract", "--gzip", "--file=-", "--preserve-permissions",
                                  "--skip-old-files", "--directory=" + folder},
                         .limit = copy_limit,
                         .user = user,
                         .input_file = archive});
    run_or_fail(system, {.argv = {"sync", "--file-system", folder}, .limit = copy_limit, .user = user});
}

// Slurm has no command for this, and FirstJobId would change the site's slurm.conf.
void skip_job_ids(System& system, const Config& config, std::int64_t last_id) {
    const auto path = open_state_folder(system, config) + "/job_state";
    auto state = read_file(system, path, largest_state_file).value_or("");
    const auto saved = next_job_id(state);
    if (!saved && last_id > 0) {
        spdlog::warn("{} does not begin as expected, so the job ids up to {} may be given out again.", path, last_id);
    }
    if (saved && *saved <= last_id) {
        set_next_job_id(state, last_id + 1);
        write_file(system, path, state);
    }
}

} // namespace slurmwright::recovery
