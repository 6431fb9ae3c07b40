#pragma once

#include "daemons/probe.hpp"

namespace slurmwright {

// Why the installed slurmdbd will convert the accounting database when it next starts. Empty if it will not.
std::string conversion_due(const Daemon& slurmdbd);

} // namespace slurmwright
