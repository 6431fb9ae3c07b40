#include "daemons/copies.hpp"

#include "system/files.hpp"

namespace slurmwright {
namespace {

const Access private_copy{.mode = 0600};

[[noreturn]] void fail_to_copy(std::string_view what, const Output& output, std::string remedy) {
    if (contains(output.err, "No space left") || contains(output.err, "quota exceeded")) {
        remedy = "Free some space.";
    } else if (output.status == Output::not_found) {
        remedy = "Install it.";
    }
    throw Failure(Diagnostic{.summary = fmt::format("Cannot copy {} on {{hosts}}.", what),
                             .cause = output.complaint(),
                             .remedy = std::move(remedy),
                             .kind = "command"});
}

[[noreturn]] void fail_to_dump(const DatabaseLogin& login, const Output& output) {
    fail_to_copy("the database " + login.database, output,
                 "The database server must run, and accept the login in slurmdbd.conf.");
}

// NFS may treat root as nobody.
std::string reader_of_state(System& system, const std::string& folder, const std::string& slurm_user) {
    system.work_as(slurm_user, folder);
    const auto probe = system.stat(folder + "/node_state").exists ? folder + "/node_state" : folder;
    return system.permits("root", probe, Use::read) ? "" : slurm_user;
}

// The files come before the folders. A job's script is written before the job is in job_state, and removed only
// minutes after its end, so the copy then has the script of every job that still needs one.
Strings state_entries(System& system, const std::string& folder) {
    Strings names;
    for (const auto& name : system.list(folder)) {
        // For a moment of each save, a file exists only under this name.
        if (name.ends_with(".new")) {
            if (const auto saved = name.substr(0, name.rfind('.')); system.stat(folder + "/" + saved + ".old").exists) {
                names.push_back(saved);
            }
        } else if (name != "lost+found" && name != "core" && !name.starts_with("core.")) {
            names.push_back(name);
        }
    }
    names = sorted_unique(std::move(names));
    std::stable_partition(names.begin(), names.end(),
                          [&](const auto& name) { return !system.stat(folder + "/" + name).folder; });
    return names;
}

} // namespace

// Stored procedures are left out: slurmdbd makes its own at each start, and those of others need rights that it lacks.
void dump_database(System& system, const DatabaseLogin& login, const std::string& path) {
    const bool is_mariadb = !system.find_program("mariadb-dump").empty();
    Strings argv{is_mariadb ? "mariadb-dump" : "mysqldump",
                 fmt::format("--defaults-file={}", Command::private_path),
                 "--single-transaction",
                 "--quick",
                 "--no-tablespaces",
                 "--skip-triggers",
                 "--hex-blob",
                 "--default-character-set=utf8mb4",
                 "--max-allowed-packet=1G"};
    if (!is_mariadb) {
        argv.emplace_back("--loose-set-gtid-purged=OFF"); // MySQL would ask for the right to lock the whole server
    }
    append(argv, {"--", login.database});
    StagedFile file(system, path, "", private_copy);
    auto output = system.run({.argv = argv,
                              .limit = copy_limit,
                              .private_file = login.option_file,
                              .piped_to = {"gzip", "-c"},
                              .output_file = file.temporary()});
    if (output.ok()) {
        output = system.run(
            {.argv = {"gzip", "-dc", "--", file.temporary()}, .limit = copy_limit, .piped_to = {"tail", "-c", "100"}});
    }
    if (!output.ok()) {
        fail_to_dump(login, output);
    }
    if (!contains(output.out, "\n-- Dump completed")) {
        fail_to_dump(login, {.status = 1, .err = "the dump ends before its last line"});
    }
    file.commit();
}

void copy_state(System& system, const std::string& folder, const std::string& slurm_user, const std::string& path) {
    constexpr int tries = 5;
    const auto what = "the saved state in " + folder;
    const auto reader = reader_of_state(system, folder, slurm_user);
    if (!system.stat(folder).folder) {
        fail_to_copy(what, {.status = 1, .err = "there is no such folder"}, "Mount its volume, if it has one.");
    }
    StagedFile file(system, path, "", private_copy);
    for (int attempt = 1;; ++attempt) {
        const auto output =
            system.run({.argv = {"tar", "--create", "--file=-", "--hard-dereference", "--warning=no-file-changed",
                                 "--warning=no-file-removed", "--directory=" + folder, "--null", "--files-from=-"},
                        .limit = copy_limit,
                        .input = join(state_entries(system, folder), {"\0", 1}),
                        .user = reader,
                        .piped_to = {"gzip", "-c"},
                        .output_file = file.temporary()});
        // With status 1 and no word, a file was replaced or a job's folder went away. slurmctld rewrites none in place.
        if (output.ok() || (output.status == 1 && output.err.empty())) {
            break;
        }
        if (attempt == tries || !contains(output.err, "No such file")) {
            fail_to_copy(what, output, "SlurmUser or root must be able to read all of it.");
        }
    }
    const auto read_back =
        system.run({.argv = {"tar", "--list", "--gzip", "--force-local", "--file=" + file.temporary()},
                    .limit = copy_limit,
                    .piped_to = {"wc", "-l"}});
    if (!read_back.ok()) {
        fail_to_copy(what, read_back, "Check the disk that takes the copy.");
    }
    file.commit();
}

void await_saved_state(System& system, const std::string& folder) {
    constexpr double save_interval = 6; // SAVE_MAX_WAIT, which slurmctld counts in whole seconds
    double last_save = 0;
    for (const auto& name : system.list(folder)) {
        if (name.ends_with("_state")) {
            last_save = std::max(last_save, system.stat(folder + "/" + name).modified);
        }
    }
    // A change after a quiet time is saved at once, which still takes a moment.
    system.sleep(Seconds(std::clamp(last_save + save_interval - system.now(), 0.5, save_interval)));
    const auto is_saving = [&] { return system.stat(folder + "/job_state.new").exists; };
    for (const Stopwatch clock(system); is_saving() && !clock.past(Seconds(save_interval));) {
        clock.pause();
    }
}

// Rows packed with gzip take far less than in InnoDB's pages, and indexes take nothing.
std::size_t room_for_dump(System& system, const DatabaseLogin& login) {
    const auto output = query_database(
        system, login,
        "select coalesce(sum(data_length), 0) from information_schema.tables where table_schema = database()");
    const auto bytes = parse_integer(trim(output.out));
    if (!output.ok() || !bytes) {
        fail_to_dump(login, output);
    }
    return static_cast<std::size_t>(*bytes) / 2;
}

std::size_t room_for_state(System& system, const std::string& folder, const std::string& slurm_user) {
    // It complains of each job's folder that goes away meanwhile, and still gives the sum.
    const auto output = system.run({.argv = {"du", "--summarize", "--bytes", "--", folder + "/"},
                                    .limit = copy_limit,
                                    .user = reader_of_state(system, folder, slurm_user)});
    const auto bytes = parse_integer(output.out.substr(0, output.out.find('\t')));
    if (!bytes) {
        fail_to_copy("the saved state in " + folder, output, "Mount its volume, if it has one.");
    }
    return static_cast<std::size_t>(*bytes);
}

void require_room(System& system, const std::string& folder, std::size_t bytes, std::string_view purpose,
                  std::string_view other_remedy) {
    constexpr std::size_t left_for_daemons = std::size_t{16} << 20U;
    auto existing = folder;
    while (contains(existing, "/") && !system.stat(existing).exists) {
        existing = existing.substr(0, existing.rfind('/'));
    }
    const auto needed = bytes + left_for_daemons;
    if (const auto room = system.free_space(existing.empty() ? "/" : existing); room < needed) {
        throw Failure(Diagnostic{
            .summary = fmt::format("Refused: there is no room for {} in {} on {{hosts}}.", purpose, folder),
            .cause = fmt::format("it needs up to {}, and {} is free", size_in_words(needed), size_in_words(room)),
            .remedy = fmt::format("Free some space there{}{}.", other_remedy.empty() ? "" : ", or ", other_remedy),
            .kind = "refused",
            .subject = folder});
    }
}

std::string size_in_words(std::size_t bytes) {
    constexpr double step = 1024;
    auto size = static_cast<double>(bytes) / step;
    for (const auto* unit : {"KiB", "MiB"}) {
        if (size < step) {
            return fmt::format("{:.0f} {}", size, unit);
        }
        size /= step;
    }
    return fmt::format("{:.1f} GiB", size);
}

} // namespace slurmwright
