#pragma once

#include <string>

namespace slurmwright {

// Why the installed slurmdbd will convert the accounting database when it next starts. Empty if it will not.
std::string conversion_due(const std::string& conf_path);

// Whether the server is at work on a change to it, which no level of logging can hide.
bool database_is_being_altered(const std::string& conf_path);

} // namespace slurmwright
