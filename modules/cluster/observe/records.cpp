#include "cluster/observe/records.hpp"

#include "base/coerce.hpp"
#include "base/diagnostic.hpp"
#include "base/encoding.hpp"
#include "base/remembered.hpp"
#include "cluster/observe/migration.hpp"
#include "cluster/state/order.hpp"
#include "slurm/hostlist.hpp"
#include "system/files.hpp"

#include <spdlog/spdlog.h>

#include <set>

namespace slurmwright {
namespace {

// Raise it only with a migration from every earlier one.
constexpr int format_version = 2;
constexpr std::size_t largest_record = 4 * largest_config;
const std::string host_path = records_folder + "/host.json";
const std::string cluster_path = records_folder + "/cluster.json";
const std::string kept_folder = records_folder + "/kept";

// Bodies are base64, since a file need not be UTF-8.
struct StoredCluster {
    Files loaded;
    Files verified;
    bool writing = false;
    Strings owned;
    std::string need_restart;
    std::int64_t need_restart_since = 0;
    Fences fences;
    PartitionStates partition_states;
    std::int64_t loaded_generation = 0;
    std::int64_t settled_generation = 0;
    Strings unproved = {};
    Strings withheld = {};
    Deliveries deliveries = {};
};
SLURMWRIGHT_JSON(StoredCluster, loaded, verified, writing, owned, need_restart, need_restart_since, fences,
                 partition_states, loaded_generation, settled_generation, unproved, withheld, deliveries)

template <class Convert>
Files converted(Files files, Convert convert) {
    for (auto& [name, body] : files) {
        body = convert(body);
    }
    return files;
}

template <class Stored>
Stored parse_record(const std::string& text, const std::string& path, Json (*from_format_1)(Json)) {
    std::int64_t format = 0;
    try {
        auto stored = parse_json(text, path);
        format = stored.at("format").get<std::int64_t>();
        if (format == 1 || format == format_version) {
            return (format == 1 ? from_format_1(std::move(stored)) : std::move(stored)).get<Stored>();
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

ClusterRecord parse_cluster_record(const std::string& text) {
    auto stored = parse_record<StoredCluster>(text, cluster_path, cluster_record_from_format_1);
    const auto decode = [](const std::string& body) { return from_base64(body).value_or(""); };
    return {converted(std::move(stored.loaded), decode),
            converted(std::move(stored.verified), decode),
            stored.writing,
            stored.owned,
            listed_hosts(stored.need_restart),
            stored.need_restart_since,
            stored.fences,
            stored.partition_states,
            stored.loaded_generation,
            stored.settled_generation,
            stored.unproved,
            stored.withheld,
            stored.deliveries};
}

void save_record(System& system, const std::string& path, Json record) {
    record["format"] = format_version;
    write_file(system, path, json_text(record) + "\n", {.mode = 0600});
}

} // namespace

HostRecord load_host_record(System& system) {
    const auto text = read_file(system, host_path, largest_record);
    const auto parse = [&] { return parse_record<HostRecord>(*text, host_path, host_record_from_format_1); };
    return text ? remembered(*text, parse) : HostRecord{};
}

void save_host_record(System& system, const HostRecord& record) {
    save_record(system, host_path, record);
}

ClusterRecord load_cluster_record(System& system) {
    const auto text = read_file(system, cluster_path, largest_record);
    return text ? remembered(*text, [&] { return parse_cluster_record(*text); }) : ClusterRecord{};
}

void save_cluster_record(System& system, const ClusterRecord& record) {
    save_record(system, cluster_path,
                StoredCluster{converted(record.loaded, to_base64), converted(record.verified, to_base64),
                              record.writing, record.owned, fold_hostlist(record.need_restart),
                              record.need_restart_since, record.fences, record.partition_states,
                              record.loaded_generation, record.settled_generation, record.unproved, record.withheld,
                              record.deliveries});
}

PathState keep_file(System& system, const std::string& path) {
    PathState state = system.stat(path);
    if (const auto content = state.exists ? read_file(system, path) : std::nullopt) {
        state.digest = digest(*content);
        write_file(system, kept_folder + "/" + state.digest, *content, {.mode = 0600});
    }
    return state;
}

std::string kept_content(System& system, const std::string& path, const PathState& state) {
    auto content = state.digest.empty() ? std::nullopt : read_file(system, kept_folder + "/" + state.digest);
    if (!content || digest(*content) != state.digest) {
        throw Failure(Diagnostic{.summary = fmt::format("{} on {{hosts}} cannot be put back.", path),
                                 .cause = fmt::format("its copy in {} is gone or damaged", kept_folder),
                                 .remedy = "Restore the file from its package or from a backup."});
    }
    return std::move(*content);
}

void drop_unused_copies(System& system, const HostRecord& record) {
    std::set<std::string> used;
    for (const auto& [path, file] : record.previous.files) {
        used.insert(file.digest);
    }
    for (const auto& [path, file] : record.originals) {
        used.insert(file.digest);
    }
    for (const auto& [id, daemon] : record.daemons) {
        used.insert(daemon.own_file.digest);
    }
    for (const auto& name : system.list(kept_folder)) {
        if (!used.contains(name)) {
            system.remove(fmt::format("{}/{}", kept_folder, name));
        }
    }
}

std::string restore_note_path(DaemonId daemon) {
    return fmt::format("{}/restore_{}.json", records_folder, name_of(daemon));
}

void refuse_half_restored(System& system, DaemonId daemon) {
    const auto path = restore_note_path(daemon);
    if (member(Json::parse(read_file(system, path).value_or(""), nullptr, false), "stage") == "begun") {
        throw Failure(
            Diagnostic{.summary = fmt::format("Refused: {} on {{hosts}} has only part of its data.", name_of(daemon)),
                       .cause = "a run of the playbook restore did not come to its end",
                       .remedy = fmt::format("Run that again. To start on the data as it is, remove {}.", path),
                       .kind = "refused"});
    }
}

Lock lock_host(System& system, bool to_write) {
    constexpr Seconds patience(300);
    if (to_write) {
        system.make_folder(records_folder, {.mode = 0700});
    } else if (!system.stat(records_folder).exists) {
        return {};
    }
    auto lock = await_lock(system, records_folder, to_write, patience);
    if (!lock) {
        throw Failure(
            Diagnostic{.summary = "Another run is still at work on {hosts}.",
                       .cause = fmt::format("it has held the lock on {} for {} s", records_folder, patience.count()),
                       .remedy = "Wait for it to end, then run again.",
                       .kind = superseded});
    }
    return lock;
}

} // namespace slurmwright
