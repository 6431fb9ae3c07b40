#include "cluster/observe/log_rotation.hpp"

#include "base/coerce.hpp"
#include "slurm/accounting.hpp"
#include "slurm/entry.hpp"
#include "system/files.hpp"

namespace slurmwright {
namespace {

struct LogrotateSetup {
    Strings patterns; // of every file but ours
    bool reads_ours = false;
};

LogrotateSetup read_logrotate_setup(System& system) {
    constexpr std::size_t most_files = 2000;
    LogrotateSetup setup;
    // Packages bring their files even where logrotate is not installed.
    Strings paths{system.stat("/etc/logrotate.conf").exists ? "/etc/logrotate.conf" : folder_of(rotation_path)};
    for (std::size_t next = 0; next < std::min(paths.size(), most_files); ++next) {
        const auto path = "/" + join(words(paths[next], "/"), "/");
        setup.reads_ours = setup.reads_ours || path == folder_of(rotation_path) || path == rotation_path;
        if (system.stat(path).folder) {
            for (const auto& name : system.list(path)) {
                const auto inner = fmt::format("{}/{}", path, name);
                if (!is_ignored_by_logrotate(name) && !system.stat(inner).folder) {
                    paths.push_back(inner);
                }
            }
        } else if (path != rotation_path) {
            const auto file = parse_logrotate_file(read_file(system, path).value_or(""));
            append(setup.patterns, file.patterns);
            append(paths, file.includes);
        }
    }
    return setup;
}

// logrotate skips a log whose folder others than root's group may write to, unless it is told whom to work as.
std::string su_for_log(System& system, const std::string& path, const std::string& writer) {
    constexpr int group_write = 0020;
    constexpr int others_write = 0002;
    const auto folder = system.stat(folder_of(path));
    const auto group = std::string(split(folder.owner, ':').back());
    const bool is_insecure = (folder.mode & others_write) != 0 || ((folder.mode & group_write) != 0 && group != "root");
    if (!is_insecure || !is_plain_name(writer)) {
        return "";
    }
    // Not every logrotate takes a name in quotes.
    return fmt::format("{} {}", writer, is_plain_name(group) ? group : split(folder.ids, ':').back());
}

struct HostLog {
    std::string setting;
    std::string path;
    DaemonId writer;
    std::string user;
    bool keeps_all = false;
};

// Absent while a daemon has no configuration.
std::optional<std::vector<HostLog>> logs_of_daemon(const Daemon& daemon) {
    const auto id = daemon.spec.id;
    std::vector<HostLog> logs;
    if (id == DaemonId::slurmdbd) {
        const auto text = read_file(daemon.system, daemon.own_file());
        const auto settings = plain_settings(text.value_or(""));
        if (const auto& log = lookup(settings, "logfile"); log.starts_with('/') && !log.starts_with("/dev/")) {
            logs.push_back({log, log, id, settings.contains("slurmuser") ? settings.at("slurmuser") : "root"});
        }
        return text ? std::optional(logs) : std::nullopt;
    }
    if (id != DaemonId::slurmctld && id != DaemonId::slurmd) {
        return logs;
    }
    const auto& config = daemon.config(Config::Depth::settings);
    for (const auto& log : logs_in_slurm_conf(config, id)) {
        if (id == DaemonId::slurmd) {
            logs.push_back({log, contains(log, "%") ? daemon.spec.probe->log_file(daemon) : log, id, "root"});
        } else {
            logs.push_back({log, log, id, config.value("SlurmUser"), log == job_records_file(config)});
        }
    }
    return config.empty() ? std::nullopt : std::optional(logs);
}

// A slurmctld that writes on into the old file loses records. So would an old one, which does not open that file again
// at the signal, and one whose file another controller has rotated.
bool could_lose_records(const Daemon& daemon, const HostLog& log) {
    constexpr Version first_to_reopen_records{22, 5};
    return log.keeps_all && (Version::find_in(daemon.version()).value_or(newest_known) < first_to_reopen_records ||
                             (daemon.config(Config::Depth::settings).controllers.size() > 1 &&
                              may_be_shared(daemon.system, read_mounts(daemon.system), log.path)));
}

// Fills in `rotation`, apart from what it says of our file, and returns the logs that no other file covers.
std::vector<HostLog> find_uncovered_logs(System& system, const std::vector<Daemon>& daemons, LogRotation& rotation) {
    std::vector<HostLog> logs;
    rotation.is_known = true;
    rotation.has_logrotate = !system.find_program("logrotate").empty();
    for (const auto& daemon : daemons) {
        const auto found = logs_of_daemon(daemon);
        rotation.is_known = rotation.is_known && found.has_value();
        for (const auto& log : found.value_or(std::vector<HostLog>{})) {
            rotation.logs.push_back(log.setting);
            if (!could_lose_records(daemon, log)) {
                logs.push_back(log);
            }
        }
    }
    rotation.logs = sorted_unique(std::move(rotation.logs));
    const auto setup = logs.empty() ? LogrotateSetup{} : read_logrotate_setup(system);
    std::erase_if(logs, [&](const HostLog& log) {
        if (std::ranges::any_of(setup.patterns,
                                [&](const auto& each) { return matches_log_pattern(each, log.path); })) {
            return true;
        }
        const auto why = !fits_logrotate_file(log.path) ? "logrotate would misread its path"
                         : rotation.has_logrotate && !setup.reads_ours
                             ? "/etc/logrotate.conf does not include " + folder_of(rotation_path)
                             : "";
        if (!why.empty()) {
            rotation.warnings.push_back(
                fmt::format("Nothing rotates {} on {{hosts}}: {}.", describe(log.setting), why));
        }
        return !why.empty();
    });
    return logs;
}

std::string rotation_text_for(System& system, const std::vector<HostLog>& logs) {
    std::map<std::string, RotationRule> rules;
    for (const auto& log : logs) {
        auto& rule = rules[log.path];
        if (!contains(rule.writers, log.writer)) {
            rule.writers.push_back(log.writer);
        }
        rule.su = su_for_log(system, log.path, rule.writers.size() > 1 ? "root" : log.user);
        rule.keeps_all = rule.keeps_all || log.keeps_all;
    }
    return rotation_text(rules);
}

// Empty if there is none.
std::string read_our_rotation_file(System& system) {
    auto text = read_file(system, rotation_path).value_or("");
    if (!text.empty() && !contains(text, "(Slurmwright)")) {
        throw Failure(Diagnostic{.summary = fmt::format("{} on {{hosts}} is not the role's.", rotation_path),
                                 .remedy = "Give it another name."});
    }
    return text;
}

} // namespace

LogRotation observe_log_rotation(System& system, const std::vector<Daemon>& daemons) {
    LogRotation rotation;
    try {
        const auto text = read_our_rotation_file(system);
        rotation.has_our_file = !text.empty();
        auto logs = find_uncovered_logs(system, daemons, rotation);
        const auto settings = [&] {
            Strings names;
            std::ranges::transform(logs, std::back_inserter(names), &HostLog::setting);
            return sorted_unique(std::move(names));
        };
        rotation.uncovered = settings();
        std::erase_if(logs, [&](const HostLog& log) { return !contains(text, '"' + log.path + '"'); });
        rotation.in_our_file = settings();
        rotation.is_outdated = text != rotation_text_for(system, logs);
    } catch (const Failure& failure) {
        rotation.is_known = false;
        rotation.warnings.push_back("The rotation of logs is left as it is. " + failure.diagnostics[0].headline());
    }
    return rotation;
}

std::optional<std::string> wanted_rotation_text(System& system, const std::vector<Daemon>& daemons,
                                                const Strings& except) {
    try {
        read_our_rotation_file(system);
        LogRotation rotation;
        auto logs = find_uncovered_logs(system, daemons, rotation);
        std::erase_if(logs, [&](const HostLog& log) { return contains(except, log.setting); });
        return rotation.is_known ? std::optional(rotation_text_for(system, logs)) : std::nullopt;
    } catch (const Failure&) { // the host's observation reports it
        return std::nullopt;
    }
}

} // namespace slurmwright
