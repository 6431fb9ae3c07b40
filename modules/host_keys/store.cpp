#include "host_keys/store.hpp"

#include "base/encoding.hpp"
#include "system/files.hpp"

#include <spdlog/spdlog.h>

namespace slurmwright {
namespace {

constexpr int key_store_format = 1;
const std::string store_records = "/var/lib/slurmwright";

// Says that the store has had keys. It lies outside the store, so it stays when the store's volume is away.
std::string record_of_store(const std::string& folder) {
    return fmt::format("{}/host-key-store-{}.json", store_records, digest(join(words(folder, "/"), "/")));
}

bool is_empty_store(System& system, const std::string& folder) {
    return std::ranges::all_of(system.list(folder),
                               [](const std::string& name) { return name.starts_with('.') || name == "lost+found"; });
}

void refuse_absent_store(System& system, const std::string& folder, const std::string& server) {
    const auto place = server + ":" + folder;
    if (const auto volume = missing_volume(system, folder)) {
        throw Failure(unmounted_store(place, *volume));
    }
    // The store is looked at again, because another host may have just stored the first keys and written the record.
    if (const auto record = record_of_store(folder);
        is_empty_store(system, folder) && system.stat(record).exists && is_empty_store(system, folder)) {
        throw Failure(Diagnostic{
            .summary = fmt::format("Refused: the host key store {} is empty, though it has had keys.", place),
            .cause = "its volume is not mounted, or its keys were removed",
            .remedy = fmt::format("Mount or restore it. If the loss is intended, remove {} on {}, and each host's "
                                  "present keys are stored.",
                                  record, server),
            .now = "No key was changed.",
            .kind = "refused",
            .subject = folder});
    }
}

void record_use_of_store(System& system, const std::string& folder, const std::string& server) {
    try {
        if (const auto record = record_of_store(folder); !system.stat(record).exists) {
            system.make_folder(store_records, {.mode = 0700});
            write_file(system, record, json_text({{"format", key_store_format}, {"store", folder}}) + "\n",
                       {.mode = 0600});
        }
    } catch (const Failure& failure) {
        // A reimaged host needs its keys even while the state server's own disk is full.
        spdlog::warn("{} A later loss of the host key store may go unnoticed.",
                     replace_all(failure.diagnostics[0].headline(), "{hosts}", server));
    }
}

// Hosts that share one identity all arrive at once, and one of them founds it.
Lock lock_key_store(System& system, const std::string& folder) {
    const auto path = folder + "/.lock";
    system.make_folder(folder, {.mode = 0700});
    system.make_lock_file(path);
    auto lock = await_lock(system, path, true, Seconds(120));
    if (!lock) {
        throw Failure(Diagnostic{.summary = fmt::format("Cannot lock {} on {{hosts}}.", path),
                                 .cause = "another process has had the lock for two minutes",
                                 .kind = "host"});
    }
    return lock;
}

bool has_store_mark(System& system, const std::string& path) {
    const auto text = read_file(system, path);
    const auto mark = Json::parse(text.value_or(""), nullptr, false);
    if (mark.is_object() && mark.value("format", 0) > key_store_format) {
        throw Failure(Diagnostic{.summary = fmt::format("Refused: a later Slurmwright wrote {} on {{hosts}}.", path),
                                 .remedy = "Use that release.",
                                 .kind = "refused"});
    }
    return text.has_value();
}

} // namespace

KeptIdentity keep_identity(System& system, const std::string& folder, const std::string& server,
                           const std::vector<KeyOffer>& offers, bool shared, bool check_only) {
    refuse_absent_store(system, folder, server);
    const auto lock = shared && !check_only ? lock_key_store(system, folder) : nullptr;
    const auto mark = folder + "/.slurmwright";
    const auto own = folder + "/" + offers.at(0).name;
    // The keys first: they are written after the mark, so keys that are ours are never seen without it.
    const KeyStore store{read_key_folder(system, folder, server), has_store_mark(system, mark),
                         read_key_folder(system, own, server)};
    KeptIdentity kept{choose_identity(store, offers, shared), shared ? folder : own};
    if (check_only) {
        return kept;
    }
    if (!kept.identity.to_save.empty()) {
        system.make_folder(folder, {.mode = 0700});
        system.make_folder(kept.folder, {.mode = 0700});
        if (shared) {
            write_file(system, mark, json_text({{"format", key_store_format}}) + "\n", {.mode = 0600});
        }
        write_key_files(system, key_files_to_write(system, kept.folder, kept.identity.to_save));
    }
    record_use_of_store(system, folder, server);
    return kept;
}

KeyFolder read_old_store(System& system, const std::string& folder, const std::string& host) {
    auto found = read_key_folder(system, folder, host);
    found.missing_volume = missing_volume(system, folder).value_or("");
    return found;
}

} // namespace slurmwright
