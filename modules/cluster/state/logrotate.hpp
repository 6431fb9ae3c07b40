#pragma once

#include "daemons/daemon_spec.hpp"
#include "slurm/config.hpp"

// The files of logrotate: which logs those of others cover, and the text of ours.
namespace slurmwright {

inline const std::string rotation_path = "/etc/logrotate.d/slurmwright";

// How a host's logs stand. Each is named as its setting spells it, with %n and %h, so that like hosts stay alike.
struct LogRotation {
    std::string declared = {}; // "on", "off", or empty
    bool has_logrotate = false;
    bool is_known = false; // the configuration of each daemon, and of logrotate, could be read
    Strings logs = {};     // sorted, as are the next two
    Strings uncovered = {};
    Strings in_our_file = {};
    bool has_our_file = false;
    bool is_outdated = false; // our file says something else than the rules for `in_our_file`
    Strings warnings = {};
};
SLURMWRIGHT_JSON(LogRotation, declared, has_logrotate, is_known, logs, uncovered, in_our_file, has_our_file,
                 is_outdated, warnings)

// The files that slurm.conf has this daemon write to.
Strings logs_in_slurm_conf(const Config& config, DaemonId daemon);
// Empty unless slurmctld keeps the records of completed jobs in a file.
std::string job_records_file(const Config& config);

struct LogrotateFile {
    Strings patterns;
    Strings includes;
};
LogrotateFile parse_logrotate_file(std::string_view text);

// Whether logrotate passes over a file of this name in a folder that it includes.
bool is_ignored_by_logrotate(std::string_view name);

// As glob(3) would find it.
bool matches_log_pattern(std::string_view pattern, std::string_view path);

// Whether the path can stand in logrotate's file, and means only itself there.
bool fits_logrotate_file(std::string_view path);

struct RotationRule {
    std::vector<DaemonId> writers = {};
    std::string su = {};    // "user group", for a folder that logrotate calls insecure
    bool keeps_all = false; // it holds records, which nothing else may have
};
// By path. Empty if there is no rule.
std::string rotation_text(const std::map<std::string, RotationRule>& rules);

} // namespace slurmwright
