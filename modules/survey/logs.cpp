#include "survey/logs.hpp"

#include "diagnose/log.hpp"

#include <array>
#include <ctime>
#include <list>

namespace slurmwright::survey {
namespace {

constexpr std::size_t longest_line = 2000;

constexpr auto kernel_errors = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"Out of memory: Kill", "the host ran out of memory"},
    {"[Hardware Error]", "the kernel reports a hardware error"},
    {"not responding, ", "an NFS server did not answer"},
});

std::string line_text(std::string_view text) {
    return printable(text.substr(0, longest_line));
}

bool is_quotation(const LogEntry& entry) {
    const auto& [time, program, text] = entry;
    return program == "slurmwright" || program.starts_with("ansible-") ||
           (text.starts_with("ansible-") && contains(text, " Invoked with ")) ||
           (program == "sudo" && (contains(text, "BECOME-SUCCESS") || contains(text, "(command continued)")));
}

// The table's verdict on one line. Nearly every line is ruled out by the cheap search that comes first.
Diagnostic known_error(const std::string& line, bool from_daemon) {
    Diagnostic diagnostic;
    const auto may_match = [&](const KnownFailure& row) {
        return contains(line, row.fragment.substr(0, row.fragment.find('*'))) &&
               (from_daemon || traits_of(row.kind).any_program);
    };
    if (std::ranges::any_of(known_failures(), may_match) || (from_daemon && contains(line, "fatal: "))) {
        Log log;
        log.add("", line);
        log.explain(diagnostic, "");
    }
    return diagnostic;
}

// Keeps the newest line of each finding.
class Sightings {
public:
    void add(Result result, const std::string& detail, const LogEntry& entry) {
        constexpr std::size_t most = 50;
        if (newest_.size() < most || newest_.contains({result, detail})) {
            auto& kept = newest_[{result, detail}];
            kept = kept == nullptr || kept->time < entry.time ? &entry : kept;
        }
    }

    [[nodiscard]] Rows rows(const std::string& host) const {
        Rows rows;
        for (const auto& [key, entry] : newest_) {
            rows.push_back({key.first,
                            "logs",
                            key.second,
                            {fmt::format("{}, {}: {}", host, entry->program, shortened(entry->text))}});
        }
        return rows;
    }

private:
    std::map<std::pair<Result, std::string>, const LogEntry*> newest_;
};

} // namespace

Pattern::Pattern(const std::string& text) {
    for (std::size_t at = 0; at + 1 < text.size(); at += text[at] == '\\' ? 2 : 1) {
        if (text[at] == '\\' && text[at + 1] >= '1' && text[at + 1] <= '9') {
            fault_ = "a back-reference can take for ever to match";
            return;
        }
    }
    if (const int code = ::regcomp(&compiled_, text.c_str(), REG_EXTENDED | REG_ICASE | REG_NOSUB); code != 0) {
        std::array<char, 200> message{};
        ::regerror(code, &compiled_, message.data(), message.size());
        fault_ = message.data();
    }
}

Pattern::~Pattern() {
    if (fault_.empty()) {
        ::regfree(&compiled_);
    }
}

bool Pattern::found_in(const std::string& line) const {
    return fault_.empty() && ::regexec(&compiled_, line.c_str(), 0, nullptr, 0) == 0;
}

LogEntries parse_journal(std::string_view output) {
    LogEntries entries;
    LogEntry entry;
    for (auto line : split(output, '\n')) {
        // "TIME HOST PROGRAM[PID]: TEXT". The further lines of a message are indented.
        if (!line.starts_with(' ')) {
            const auto head = line.substr(0, line.find(": "));
            const auto fields = words(head.substr(0, longest_line));
            const auto time = fields.size() > 2 ? as_number(fields[0]) : std::nullopt;
            entry = {time.value_or(0), time ? printable(split(fields[2], '[')[0]) : ""};
            line.remove_prefix(std::min(line.size(), head.size() + 2));
        }
        entry.text = line_text(line);
        if (entry.time > 0 && !entry.text.empty() && !is_quotation(entry)) {
            entries.push_back(entry);
        }
    }
    return entries;
}

LogEntries parse_log_file(std::string_view text, const std::string& program) {
    LogEntries entries;
    double time = 0;
    for (auto line : split(text, '\n')) {
        const std::string start(line.substr(0, 40));
        std::tm local{.tm_isdst = -1};
        const char* rest = ::strptime(start.c_str(), "[%Y-%m-%dT%H:%M:%S", &local);
        if (rest != nullptr || ::strptime(start.c_str(), "%Y-%m-%d %H:%M:%S", &local) != nullptr) {
            const auto fraction = rest != nullptr && *rest == '.' ? std::strtod(rest, nullptr) : 0;
            time = static_cast<double>(std::mktime(&local)) + fraction;
            line.remove_prefix(rest != nullptr && contains(start, "] ") ? start.find("] ") + 2 : 0);
        }
        if (time > 0 && !trim(line).empty()) {
            entries.push_back({time, program, line_text(line)});
        }
    }
    return entries;
}

Rows scan_logs(const HostLogs& logs, const Settings& settings) {
    const std::list<Pattern> wanted(settings.log_patterns.begin(), settings.log_patterns.end());
    const std::list<Pattern> ignored(settings.log_ignore.begin(), settings.log_ignore.end());
    Sightings sightings;
    const auto scan = [&](const LogEntry& entry, bool from_daemon) {
        const auto line = entry.program + ": " + entry.text;
        const auto shows = [&](const Pattern& pattern) {
            return pattern.found_in(line) || pattern.found_in(entry.text);
        };
        const auto add = [&](Result result, const std::string& detail) {
            if (std::ranges::none_of(ignored, shows)) {
                sightings.add(result, detail, entry);
            }
        };
        auto text = settings.log_patterns.begin();
        for (const auto& pattern : wanted) {
            if (shows(pattern)) {
                add(Result::failed, "a line matches " + *text);
            }
            ++text;
        }
        if (const auto known = known_error(entry.text, from_daemon); !known.cause.empty()) {
            const bool over = traits_of(known.kind).heals && entry.time < logs.verify_began;
            add(over ? Result::noted : Result::failed,
                fmt::format("{}{}: {}", entry.program, over ? ", but not since verify began" : "", known.cause));
        }
        for (const auto& [fragment, cause] : kernel_errors) {
            if (entry.program == "kernel" && contains(entry.text, fragment)) {
                add(Result::failed, std::string(cause));
            }
        }
    };
    for (const auto& entry : logs.daemons) {
        scan(entry, true);
    }
    for (const auto& entry : logs.journal) {
        scan(entry, false);
    }
    return sightings.rows(logs.host);
}

} // namespace slurmwright::survey
