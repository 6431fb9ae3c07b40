#include "cluster/history.hpp"

#include "base/diagnostic.hpp"
#include "cluster/observe/records.hpp"
#include "system/files.hpp"

#include <fmt/chrono.h>
#include <spdlog/spdlog.h>

namespace slurmwright {
namespace {

const std::string history_path = records_folder + "/history.jsonl";

Json first_record_of(const HistoryEntry& entry, const std::string& now) {
    constexpr std::size_t most_changes = 40;
    Strings changes;
    for (const auto& change : entry.changes) {
        if (changes.size() == most_changes) {
            changes.push_back(fmt::format("and {} more", entry.changes.size() - most_changes));
            break;
        }
        changes.push_back(shortened(change));
    }
    return {{"format", 1},
            {"id", entry.id},
            {"began", now},
            {"ended", nullptr},
            {"by", shortened(entry.by)},
            {"playbook", entry.playbook},
            {"changes", changes}};
}

// Other lines are never parsed, so those of a later format, and damaged ones, stay as they are.
void write_history(System& system, const HistoryEntry& entry) {
    constexpr std::size_t longest_detail = 1000;
    system.make_folder(records_folder, {.mode = 0700});
    system.make_lock_file(history_path + ".lock");
    const auto lock = await_lock(system, history_path + ".lock", true, Seconds(5));
    auto lines = words(read_file(system, history_path).value_or(""), "\n");
    const auto now = fmt::format("{:%FT%TZ}", fmt::gmtime(static_cast<std::time_t>(system.now())));
    const auto opening = fmt::format(R"({{"format":1,"id":{},)", json_text(entry.id));
    auto line = std::ranges::find_if(lines, [&](const std::string& each) {
        return !entry.id.empty() && each.starts_with(opening) && Json::accept(each);
    });
    if (line == lines.end() && entry.playbook.empty()) {
        return;
    }
    auto record = line == lines.end() ? first_record_of(entry, now) : Json::parse(*line);
    line = line == lines.end() ? lines.emplace(line) : line;
    record["ended"] = entry.ending == Ending::unfinished ? Json() : Json(now);
    record["ending"] = entry.ending;
    record["detail"] = shortened(entry.detail, longest_detail);
    *line = json_text(record);
    lines.erase(lines.begin(), lines.end() - static_cast<std::ptrdiff_t>(std::min(lines.size(), most_history_entries)));
    write_file(system, history_path, join(lines, "\n") + "\n", {.mode = 0600});
}

} // namespace

void note_in_history(System& system, const HistoryEntry& entry) {
    try {
        write_history(system, entry);
    } catch (const Failure& failure) {
        spdlog::warn("This run is missing from {}: {}", history_path,
                     replace_all(failure.diagnostics[0].headline(), "{hosts}", system.hostname()));
    }
}

} // namespace slurmwright
