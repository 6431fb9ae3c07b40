#pragma once

#include "slurm/declaration.hpp"

namespace slurmwright {

// Without it, a slurmdbd that cannot reach its database may log nothing. It is not worth a restart by itself.
inline const std::string slurmdbd_journal_key = "DebugLevelSyslog";

// What slurmdbd.conf follows beside the database host's variables.
struct DatabaseHost {
    std::string auth_type = "auth/munge";
    std::string jwt_key = {}; // a path
    std::string name = {};    // in the inventory
    std::string hostname = {};
    std::string old_text = {};
    bool has_run = false; // so `old_text` is no package's example
};

// Where the variables hold only defaults, or no password, a slurmdbd that has run keeps its own values.
std::string render_slurmdbd_conf(const Json& options, const std::string& prefix, const DatabaseHost& host,
                                 Findings& findings);

// The settings of a file of plain Key=value lines, such as slurmdbd.conf, by lower-cased key.
std::map<std::string, std::string> plain_settings(const std::string& text);

// Whether slurmdbd.conf has this parameter, in some release.
bool is_slurmdbd_key(std::string_view key);

} // namespace slurmwright
