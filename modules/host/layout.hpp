#pragma once

#include "host/this_host.hpp"
#include "slurm/grammar.hpp"

namespace slurmwright {

// Where Debian, Enterprise Linux and site builds keep things, found by asking each unit.

// The value of an option, given as "--name value" or "--name=value".
std::string option_value(const Strings& arguments, std::string_view name);

// The --conf-server that the daemon's next start would get.
std::string configured_conf_server(const Unit& unit);
// Replaces the line of <DAEMON>_OPTIONS in the environment file that counts, and keeps the rest.
void set_conf_server(const Unit& unit, const std::string& servers);

// Whether systemd skips the start on a host that has no slurm.conf of its own.
bool demands_local_conf(const Unit& unit);
void allow_configless(const Unit& unit);

// The slurm.conf that the daemon reads. `fallback` counts unless it is told another.
std::string conf_path_of(const Unit& unit, const std::string& fallback);

} // namespace slurmwright
