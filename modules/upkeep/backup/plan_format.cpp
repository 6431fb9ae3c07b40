#include "upkeep/backup/plan_format.hpp"

#include "base/coerce.hpp"
#include "base/encoding.hpp"
#include "slurm/accounting.hpp"
#include "slurm/version.hpp"

#include <fmt/chrono.h>

namespace slurmwright::recovery {
namespace {

constexpr std::size_t id_bytes = 4;
constexpr unsigned byte_bits = 8;

bool is_plain_absolute(const std::string& path) {
    return path.starts_with('/') && !leaves_its_folder(path.substr(1)) && !contains(path, std::string_view("\0", 1));
}

[[noreturn]] void refuse_file(const std::string& path, std::string_view fault, std::string cause, std::string remedy) {
    throw Failure(Diagnostic{.summary = fmt::format("Refused: {} {}.", path, fault),
                             .cause = std::move(cause),
                             .remedy = std::move(remedy),
                             .kind = "refused",
                             .subject = "backup_file"});
}

} // namespace

Backup::Backup(FileReading file, Fields contents) : file_(std::move(file)), contents_(std::move(contents)) {
    read_manifest();
    check_members();
}

void Backup::refuse_as_damaged(std::string cause) const {
    refuse_file(file_.path, "is damaged", std::move(cause), "Use another copy of it, or an earlier backup.");
}

void Backup::read_manifest() {
    const auto stored = Json::parse(file_.manifest, nullptr, false);
    if (as_text(member(stored, "kind")) != backup_kind) {
        refuse_file(file_.path, file_.error.empty() ? "is no backup" : "is damaged, or no backup",
                    file_.error.empty() ? "it does not begin with a manifest of Slurmwright's" : file_.error,
                    "Name a file as the playbook slurmwright.hpc.backup wrote it.");
    }
    const auto format = as_integer(member(stored, "format")).value_or(0);
    if (format > backup_format) {
        refuse_file(file_.path, "is from a later Slurmwright",
                    fmt::format("it has format {}, and this one reads format {}", format, backup_format),
                    "Upgrade Slurmwright.");
    }
    if (!file_.error.empty()) {
        refuse_as_damaged(file_.error);
    }
    try {
        stored.get_to(manifest);
    } catch (const Json::exception&) {
        refuse_as_damaged("its manifest holds a value of the wrong type");
    }
    if (format < 1 || manifest.controller.hostname.empty() || !Version::find_in(manifest.controller.slurm_version) ||
        !contains(manifest.config_files, slurm_conf)) {
        refuse_as_damaged("its manifest is incomplete");
    }
}

void Backup::check_members() const {
    Strings needed{queue_member, state_member};
    for (const auto& name : manifest.config_files) {
        needed.push_back(controller_members + plain_path(config_path(manifest.controller.conf_path, name)));
    }
    if (has_database()) {
        append(needed,
               {dump_member, database_members + plain_path(config_path(manifest.database.conf_path, slurmdbd_conf))});
    }
    for (const auto& [members, host] :
         {std::pair{controller_members, &manifest.controller}, std::pair{database_members, &manifest.database}}) {
        auto paths = host->folders;
        append(paths, host->files);
        for (const auto& each : paths) {
            if (!is_plain_absolute(each.path)) {
                refuse_as_damaged(fmt::format("the path {} is not a plain, absolute one", shortened(each.path)));
            }
        }
        for (const auto& file : host->files) {
            needed.push_back(members + file.path);
        }
    }
    for (const auto& name : needed) {
        if (!file_.sha256.contains(name)) {
            refuse_as_damaged("it lacks " + shortened(name));
        }
    }
    for (const auto& [name, sum] : file_.sha256) {
        if (!manifest.sha256.contains(name)) {
            refuse_as_damaged(fmt::format("it holds {}, which its manifest does not list", shortened(name)));
        }
        if (manifest.sha256.at(name) != sum) {
            refuse_as_damaged(shortened(name) + " does not have the digest that the manifest gives");
        }
    }
}

std::string Backup::content(const std::string& member) const {
    auto bytes = has(member) ? from_base64(contents_.at(member)) : std::nullopt;
    if (!bytes) {
        refuse_as_damaged(member + " cannot be read");
    }
    return std::move(*bytes);
}

const Config& Backup::config() const {
    Files files;
    for (const auto& name : manifest.config_files) {
        files[name] = content(controller_members + plain_path(config_path(manifest.controller.conf_path, name)));
    }
    return Config::of(files);
}

Fields Backup::slurmdbd_settings() const {
    return plain_settings(
        content(database_members + plain_path(config_path(manifest.database.conf_path, slurmdbd_conf))));
}

JobList Backup::jobs() const {
    try {
        return Json::parse(content(queue_member)).get<JobList>();
    } catch (const Json::exception&) {
        refuse_as_damaged(queue_member + " cannot be read");
    }
}

std::string Backup::identity() const {
    return digest(file_.manifest);
}

std::string Backup::title() const {
    return fmt::format("the backup of cluster {} from {:%F %T} UTC", manifest.cluster,
                       fmt::gmtime(static_cast<std::time_t>(manifest.time)));
}

std::string plain_path(const std::string& path) {
    Strings parts;
    for (auto& part : words(path, "/")) {
        if (part == ".." && !parts.empty()) {
            parts.pop_back();
        } else if (part != "." && part != "..") {
            parts.push_back(std::move(part));
        }
    }
    return "/" + join(parts, "/");
}

bool leaves_its_folder(std::string_view name) {
    return name.starts_with('/') || contains(split(name, '/'), "..");
}

bool is_slurm_state(std::string_view name) {
    static const Strings others{"assoc_usage",
                                "clustername",
                                "dbd.messages",
                                "heartbeat",
                                "last_config_lite",
                                "last_tres",
                                "priority_last_decay_ran",
                                "qos_usage",
                                "slurmwright_primary"};
    if (name.ends_with(".old") || name.ends_with(".new")) {
        name = name.substr(0, name.rfind('.'));
    }
    return name.ends_with("_state") || contains(others, name) ||
           (name.starts_with("hash.") && parse_integer(text_after(name, ".")));
}

// Every release writes "PROTOCOL_VERSION", that version, the time and then the id, with the high byte first.
std::optional<std::int64_t> next_job_id(std::string_view job_state) {
    if (job_state.size() < job_state_header || !job_state.substr(id_bytes).starts_with("PROTOCOL_VERSION")) {
        return std::nullopt;
    }
    std::uint32_t id = 0;
    for (const char byte : job_state.substr(job_state_header - id_bytes, id_bytes)) {
        id = (id << byte_bits) | static_cast<unsigned char>(byte);
    }
    return id;
}

void set_next_job_id(std::string& job_state, std::int64_t id) {
    for (std::size_t place = 0; place < id_bytes; ++place) {
        job_state.at(job_state_header - 1 - place) =
            static_cast<char>(static_cast<std::uint32_t>(id) >> (place * byte_bits));
    }
}

} // namespace slurmwright::recovery
