#pragma once

#include "daemons/probe.hpp"

namespace slurmwright {

// The settings of slurmdbd.conf, by lower-cased key.
Fields slurmdbd_settings(const Daemon& slurmdbd);

// Asks the database server itself, with slurmdbd's login.
Output query_database(const Daemon& slurmdbd, const std::string& query);

} // namespace slurmwright
