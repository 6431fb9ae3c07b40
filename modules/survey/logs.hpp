#pragma once

#include "survey/settings.hpp"

#include <regex.h>

namespace slurmwright::survey {

// As `grep -E -i` reads it. The C library's matcher, since std::regex overflows the stack on a long line.
class Pattern {
public:
    explicit Pattern(const std::string& text);
    Pattern(const Pattern&) = delete;
    Pattern& operator=(const Pattern&) = delete;
    ~Pattern();

    // Why it cannot be used, or nothing.
    [[nodiscard]] const std::string& fault() const { return fault_; }
    [[nodiscard]] bool found_in(const std::string& line) const;

private:
    regex_t compiled_{};
    std::string fault_;
};

struct LogEntry {
    double time = 0; // seconds since the epoch
    std::string program;
    std::string text; // printable, and cut to a length
};
using LogEntries = std::vector<LogEntry>;

// From journalctl --output=short-unix. Leaves out Ansible's lines and ours, which quote patterns and old errors.
LogEntries parse_journal(std::string_view output);
// From a daemon's own file, whose stamps are in local time. Lines before the first stamp are left out.
LogEntries parse_log_file(std::string_view text, const std::string& program);

struct HostLogs {
    std::string host;
    LogEntries daemons; // each since its last start
    LogEntries journal;
    double verify_began = 0;
};

// A row for each known error and each of the site's patterns that shows. None if the logs are clean.
Rows scan_logs(const HostLogs& logs, const Settings& settings);

} // namespace slurmwright::survey
