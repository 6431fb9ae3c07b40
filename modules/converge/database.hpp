#pragma once

#include <string>

namespace slurmwright {

// Why the installed slurmdbd will convert the accounting database when it next starts. Empty if it will not.
std::string conversion_due(const std::string& conf_path);

} // namespace slurmwright
