#pragma once

#include "base/diagnostic.hpp"
#include "diagnose/failure_table.hpp"

namespace slurmwright {

struct LogLine {
    std::string source; // "journal", or the path of the log file
    std::string text;
};

// What a daemon logged since some moment: without timestamps and prefixes, each distinct line once.
class Log {
public:
    void add(const std::string& source, std::string_view text);
    [[nodiscard]] const std::vector<LogLine>& lines() const { return lines_; }
    [[nodiscard]] const std::string& latest() const { return latest_; }

    // A known failure that no waiting will end.
    [[nodiscard]] bool shows_stuck() const;
    // A conversion of the database, which is slow and silent, and must not be mistaken for a hang.
    [[nodiscard]] bool shows_long_work() const;
    // The lines that name one of these hosts or addresses, each with the line before it.
    [[nodiscard]] Log about(const Strings& names) const;

    // Fills in the cause, remedy and evidence, as far as the log knows them. `host` labels the evidence.
    void explain(Diagnostic& diagnostic, const std::string& host) const;

private:
    std::vector<LogLine> lines_;
    std::string latest_; // even if it repeats an earlier line
};

// For a node's failure: adds what the controller logged about it, and prefers a cause found there to a symptom.
void add_controller_evidence(Diagnostic& diagnostic, const Log& about_node, const std::string& controller);

} // namespace slurmwright
