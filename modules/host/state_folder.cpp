#include "host/state_folder.hpp"

#include "base/coerce.hpp"
#include "base/diagnostic.hpp"
#include "base/encoding.hpp"
#include "host/this_host.hpp"
#include "slurm/hostlist.hpp"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <sys/file.h>

namespace slurmwright {
namespace {

// Raise it only with a migration from every earlier one.
constexpr int format_version = 1;

// Bodies are base64, since a file need not be UTF-8.
struct StoredCluster {
    Files held;
    Files verified;
    bool writing = false;
    Strings owned;
    std::string owed;
    std::int64_t owed_since = 0;
    Fences fences;
};
SLURMWRIGHT_JSON(StoredCluster, held, verified, writing, owned, owed, owed_since, fences)

template <class Convert>
Files converted(Files files, Convert convert) {
    for (auto& [name, body] : files) {
        body = convert(body);
    }
    return files;
}

template <class Record>
Record load_record(const std::string& name) {
    const auto path = state_folder + "/" + name;
    const auto text = read_file(path, 4 * largest_config);
    if (!text) {
        return {};
    }
    std::int64_t format = 0;
    try {
        const auto stored = parse_json(*text, path);
        format = stored.at("format").get<std::int64_t>();
        if (format == format_version) {
            return stored.get<Record>();
        }
    } catch (const std::exception& error) {
        spdlog::debug("{}: {}", path, error.what());
    }
    if (format > format_version) {
        throw Failure(
            Diagnostic{.summary = fmt::format("{} on {{hosts}} has format {}, from a later Slurmwright.", path, format),
                       .remedy = fmt::format("Upgrade Slurmwright: this one reads format {}.", format_version),
                       .kind = "refused"});
    }
    spdlog::warn(
        "{} is damaged, and is ignored: daemons are judged by their files, and nothing can be rolled back to it.",
        path);
    return {};
}

void save_record(const std::string& name, Json record) {
    record["format"] = format_version;
    const auto path = state_folder + "/" + name;
    if (const auto text = json_text(record, 1) + "\n"; read_file(path, 4 * largest_config) != text) {
        make_folder(state_folder, "", 0700);
        write_file(path, text, "", 0600);
    }
}

} // namespace

HostRecord load_host_record() {
    return load_record<HostRecord>("host.json");
}

void save_host_record(const HostRecord& record) {
    save_record("host.json", record);
}

ClusterRecord load_cluster_record() {
    const auto stored = load_record<StoredCluster>("cluster.json");
    const auto decode = [](const std::string& body) { return from_base64(body).value_or(""); };
    return {converted(stored.held, decode),
            converted(stored.verified, decode),
            stored.writing,
            stored.owned,
            listed_hosts(stored.owed),
            stored.owed_since,
            stored.fences};
}

void save_cluster_record(const ClusterRecord& record) {
    save_record("cluster.json",
                StoredCluster{converted(record.held, to_base64), converted(record.verified, to_base64), record.writing,
                              record.owned, fold_hostlist(record.owed), record.owed_since, record.fences});
}

HostLock::HostLock(Purpose purpose) {
    constexpr Seconds patience(300);
    if (purpose == Purpose::write) {
        make_folder(state_folder, "", 0700);
    }
    folder_ = Descriptor(::open(state_folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!folder_.is_open() && purpose == Purpose::write) {
        fail_with_errno("open", state_folder);
    }
    const int kind = purpose == Purpose::write ? LOCK_EX : LOCK_SH;
    for (const Stopwatch clock{this_host()}; folder_.is_open() && ::flock(folder_.number(), kind | LOCK_NB) != 0;
         clock.pause()) {
        if (clock.past(patience)) {
            throw Failure(
                Diagnostic{.summary = "Another run is still at work on {hosts}.",
                           .cause = fmt::format("it has held the lock on {} for {} s", state_folder, patience.count()),
                           .remedy = "Wait for it to end, then run again.",
                           .kind = "refused"});
        }
    }
}

} // namespace slurmwright
