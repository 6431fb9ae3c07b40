#include "cluster/state/logrotate.hpp"

#include <cctype>

namespace slurmwright {
namespace {

// The words of a line up to an opening brace or a comment, with quotes and backslashes as in a shell.
Strings logrotate_words(std::string_view line, bool& opens_block) {
    Strings found{""};
    char quote = 0;
    for (std::size_t at = 0; at < line.size() && !opens_block; ++at) {
        const char letter = line[at];
        if (letter == '\\' && at + 1 < line.size()) {
            found.back() += line[++at];
        } else if (quote != 0 ? letter == quote : letter == '"' || letter == '\'') {
            quote = quote != 0 ? '\0' : letter;
        } else if (quote == 0 && letter == '#' && found.back().empty()) {
            break;
        } else if (quote == 0 && letter == '{') {
            opens_block = true;
        } else if (quote == 0 && is_blank(letter)) {
            found.emplace_back();
        } else {
            found.back() += letter;
        }
    }
    std::erase(found, "");
    return found;
}

// How much of `pattern` its first item takes up, if that matches the letter. Else 0.
std::size_t match_one_letter(std::string_view pattern, char letter) {
    const bool negates = pattern.starts_with("[!") || pattern.starts_with("[^");
    const std::size_t first = negates ? 2 : 1;
    const auto end = pattern.starts_with('[') ? pattern.find(']', first + 1) : std::string_view::npos;
    if (end == std::string_view::npos) {
        return pattern.starts_with('?') || pattern.starts_with(letter) ? 1 : 0;
    }
    bool is_listed = false;
    for (auto at = first; at < end; ++at) {
        const char low = pattern[at];
        at += at + 2 < end && pattern[at + 1] == '-' ? 2 : 0;
        is_listed = is_listed || (low <= letter && letter <= pattern[at]);
    }
    return is_listed != negates ? end + 1 : 0;
}

bool matches_file_name(std::string_view pattern, std::string_view name) {
    if (name.starts_with('.') && !pattern.starts_with('.')) {
        return false;
    }
    std::optional<std::pair<std::string_view, std::string_view>> after_star;
    while (!name.empty()) {
        if (pattern.starts_with('*')) {
            pattern.remove_prefix(1);
            after_star = {pattern, name};
        } else if (const auto taken = match_one_letter(pattern, name[0]); taken > 0) {
            pattern.remove_prefix(taken);
            name.remove_prefix(1);
        } else if (after_star) {
            after_star->second.remove_prefix(1);
            std::tie(pattern, name) = *after_star;
        } else {
            return false;
        }
    }
    return pattern.find_first_not_of('*') == std::string_view::npos;
}

} // namespace

std::string job_records_file(const Config& config) {
    return contains(lower(config.value("JobCompType")), "filetxt") ? config.value("JobCompLoc") : "";
}

Strings logs_in_slurm_conf(const Config& config, DaemonId daemon) {
    Strings logs;
    if (daemon == DaemonId::slurmctld) {
        logs = {config.value("SlurmctldLogFile"), config.value("SlurmSchedLogFile"), job_records_file(config)};
    } else if (daemon == DaemonId::slurmd) {
        logs = {config.value("SlurmdLogFile")};
    }
    std::erase_if(logs, [](const std::string& log) { return !log.starts_with('/') || log.starts_with("/dev/"); });
    return logs;
}

LogrotateFile parse_logrotate_file(std::string_view text) {
    static const Strings scripts{"prerotate", "postrotate", "firstaction", "lastaction", "preremove"};
    LogrotateFile file;
    bool in_block = false;
    bool in_script = false;
    for (const auto& line : words(text, "\n")) {
        const auto keyword = lower(line.substr(0, line.find_first_of(" \t=")));
        if (in_script) {
            in_script = keyword != "endscript";
        } else if (contains(scripts, keyword)) {
            in_script = true;
        } else if (in_block) {
            in_block = !line.starts_with('}');
        } else if (keyword == "include" && contains(line, "/")) {
            file.includes.push_back(line.substr(line.find('/')));
        } else if (contains("/~\"'{", line.substr(0, 1))) {
            append(file.patterns, logrotate_words(line, in_block));
            in_block = in_block && !line.ends_with('}');
        }
    }
    return file;
}

bool is_ignored_by_logrotate(std::string_view name) {
    static const Strings endings =
        words("~ ,v .bak .cfsaved .disabled .dpkg-bak .dpkg-del .dpkg-dist .dpkg-new "
              ".dpkg-old .dpkg-tmp .rpmnew .rpmorig .rpmsave .swp .ucf-dist .ucf-new .ucf-old");
    return name.starts_with('.') ||
           std::ranges::any_of(endings, [&](const std::string& ending) { return name.ends_with(ending); });
}

bool matches_log_pattern(std::string_view pattern, std::string_view path) {
    return pattern.starts_with('/') && std::ranges::equal(words(pattern, "/"), words(path, "/"), matches_file_name);
}

bool fits_logrotate_file(std::string_view path) {
    return path.starts_with('/') && !path.ends_with('/') && std::ranges::none_of(path, [](char letter) {
               return std::iscntrl(static_cast<unsigned char>(letter)) != 0 || contains("\"'\\#*?[]{}", {&letter, 1});
           });
}

std::string rotation_text(const std::map<std::string, RotationRule>& rules) {
    std::string text;
    for (const auto& [path, rule] : rules) {
        // slurmctld exits if it cannot open the file of job records again, so logrotate makes the new one. A job's
        // slurmstepd goes on writing to the old log, so that is compressed a turn later.
        text += fmt::format("\n\"{}\" {{\n{}    missingok\n    notifempty\n    nocopytruncate\n    create\n"
                            "    compress\n    delaycompress\n{}    postrotate\n",
                            path,
                            rule.keeps_all ? "    size 100M\n    rotate 9999\n    maxage 0\n"
                                           : "    weekly\n    maxsize 100M\n    rotate 12\n",
                            rule.su.empty() ? "" : "    su " + rule.su + "\n");
        for (const auto daemon : rule.writers) {
            text += fmt::format("        if systemctl --quiet is-active {0}; then "
                                "systemctl kill --kill-who=main --signal=SIGUSR2 {0}; fi\n",
                                name_of(daemon));
        }
        text += "    endscript\n}\n";
    }
    return text.empty() ? "" : managed_header + text;
}

} // namespace slurmwright
