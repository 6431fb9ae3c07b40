#include "upkeep/maintain/record.hpp"

#include "cluster/observe/records.hpp"
#include "system/files.hpp"

#include <spdlog/spdlog.h>

namespace slurmwright::maintain {
namespace {

constexpr int record_format = 1;

std::string record_path() {
    return records_folder + "/maintenance.json";
}

} // namespace

Run load_run(System& system) {
    const auto text = read_file(system, record_path());
    if (!text) {
        return {};
    }
    try {
        const auto stored = Json::parse(*text);
        const auto format = stored.at("format").get<std::int64_t>();
        if (format > record_format) {
            throw Failure(
                Diagnostic{.summary = fmt::format("{} on {{hosts}} has format {}, from a later Slurmwright.",
                                                  record_path(), format),
                           .remedy = fmt::format("Upgrade Slurmwright: this one reads format {}.", record_format),
                           .kind = "refused"});
        }
        return stored.get<Run>();
    } catch (const Json::exception&) {
        spdlog::warn("{} is damaged, and is ignored: no node counts as done.", record_path());
        return {};
    }
}

void save_run(System& system, const Run& run) {
    Json stored = run;
    stored["format"] = record_format;
    write_file(system, record_path(), json_text(stored) + "\n", {.mode = 0600});
}

void forget_run(System& system) {
    system.remove(record_path());
}

} // namespace slurmwright::maintain
