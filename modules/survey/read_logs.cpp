#include "daemons/config_files.hpp"
#include "daemons/probe.hpp"
#include "survey/logs.hpp"
#include "survey/read_host.hpp"
#include "system/files.hpp"

namespace slurmwright::survey {
namespace {

constexpr std::size_t most_journal_lines = 100'000;
constexpr std::size_t most_journal_bytes = std::size_t{32} << 20;
constexpr std::size_t most_log_bytes = std::size_t{8} << 20;

// Empty where the daemon logs only to the journal.
std::string log_file_of(System& system, const Unit& unit, const Settings& settings, const std::string& host) {
    const auto& spec = *find_daemon(unit.name);
    const auto find = spec.probe->log_file;
    return find != nullptr ? find({system, spec.id, {.conf_path = settings.conf_path, .node = host}, unit}) : "";
}

// Reads the newest end of each log, and says so where that does not reach back far enough.
class LogReader {
public:
    LogReader(System& system, const Settings& settings) : system_(system), limit_(settings.timeout) {}

    Rows gaps;

    LogEntries journal(const Strings& matches, double since) {
        // journalctl has no limit in bytes, and one line can be long.
        Strings argv{"bash", "-o", "pipefail", "-c", fmt::format(R"("$@" | head -c {})", most_journal_bytes), "bash"};
        append(argv, {"journalctl", "--quiet", "--no-pager", "--all", "--boot", "--reverse", "--output=short-unix"});
        argv.push_back(fmt::format("--lines={}", most_journal_lines));
        append(argv, matches);
        const auto output = system_.run({argv, limit_});
        auto entries = parse_journal(output.out);
        if (output.timed_out || output.out.size() >= most_journal_bytes ||
            static_cast<std::size_t>(std::ranges::count(output.out, '\n')) >= most_journal_lines) {
            check_reach("the journal", entries, since);
        } else if (!output.ok() || (matches.empty() && output.out.empty())) {
            gap("the journal cannot be read: " + (output.ok() ? "it is empty" : output.complaint()));
        }
        std::erase_if(entries, [&](const LogEntry& entry) { return entry.time < since; });
        return entries;
    }

    LogEntries file(const std::string& path, const std::string& program, double since) {
        // Through a child, since the file may lie on a mount that hangs.
        const auto output = system_.run({{"tail", fmt::format("--bytes={}", most_log_bytes), "--", path}, limit_});
        auto entries = parse_log_file(output.out, program);
        if (!output.ok() && !contains(output.err, "No such file")) {
            gap(fmt::format("{} cannot be read: {}", path, output.complaint()));
        } else if (output.out.size() >= most_log_bytes) {
            check_reach(path, entries, since);
        }
        std::erase_if(entries, [&](const LogEntry& entry) { return entry.time < since; });
        return entries;
    }

private:
    void gap(std::string why) { gaps.push_back({Result::not_run, "logs", std::move(why)}); }

    void check_reach(const std::string& log, const LogEntries& entries, double since) {
        if (std::ranges::none_of(entries, [&](const LogEntry& entry) { return entry.time < since; })) {
            gap(fmt::format("only the newest part of {} was read: lower verify_log_minutes", log));
        }
    }

    System& system_;
    Seconds limit_;
};

// Asked for apart, so that no other program's flood hides it. What the program logs when it is run by hand is left out.
LogEntries daemon_journal(LogReader& reader, const Unit& unit, const std::string& program, double since) {
    if (unit.running() || unit.state == "inactive") {
        return reader.journal({"SYSLOG_IDENTIFIER=" + program, "_SYSTEMD_UNIT=" + unit.name + ".service"}, since);
    }
    // A process that dies at once is gone before journald learns its unit.
    auto entries = reader.journal({"SYSLOG_IDENTIFIER=" + program}, since);
    std::erase_if(entries, [&](const LogEntry& entry) { return entry.time > unit.exited_at + 1; });
    return entries;
}

} // namespace

Rows check_logs(System& system, const Settings& settings, const std::string& host, double verify_began) {
    const auto since = system.now() - static_cast<double>(settings.log_minutes) * 60;
    LogReader reader(system, settings);
    HostLogs logs{.host = host, .journal = reader.journal({}, since), .verify_began = verify_began};
    for (const auto& [name, unit] :
         system.has_systemd() ? system.read_units(daemon_units()) : std::map<std::string, Unit>{}) {
        // What an earlier start logged has been dealt with.
        const auto start = std::max(since, unit.started_at);
        const auto& program = find_daemon(name)->program;
        if (unit.started_at > 0) {
            append(logs.daemons, daemon_journal(reader, unit, program, start));
            try {
                if (const auto path = log_file_of(system, unit, settings, host); path.starts_with('/')) {
                    append(logs.daemons, reader.file(path, program, start));
                }
            } catch (const Failure& failure) {
                reader.gaps.push_back(
                    {Result::not_run, "logs", replace_all(failure.diagnostics[0].headline(), " on {hosts}", "")});
            }
        }
    }
    auto rows = scan_logs(logs, settings);
    append(rows, fold_rows(reader.gaps));
    if (std::ranges::all_of(rows, [](const Row& row) { return row.result == Result::noted; })) {
        const auto patterns = settings.log_patterns.size();
        rows.push_back(
            {Result::passed, "logs",
             "no known error" + (patterns > 0 ? ", and no match for " + count_of(patterns, "pattern") : "")});
    }
    return rows;
}

} // namespace slurmwright::survey
