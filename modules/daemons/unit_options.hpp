#pragma once

#include "system/system.hpp"

namespace slurmwright {

// A daemon's command line and conditions. Debian, Enterprise Linux and site builds keep them in different files, which
// are found by asking the unit.

// The value of an option, given as "--name value" or "--name=value".
std::string option_value(const Strings& arguments, std::string_view name);

// What the daemon's next start would get.
Strings next_arguments(System& system, const Unit& unit);

// Whether a one-letter option is among the arguments, alone or joined to others.
bool has_short_option(const Strings& arguments, char letter);

// `options`, as it stands after <DAEMON>_OPTIONS=, with this --conf-server in place of any other, or with none.
std::string with_conf_server(std::string_view options, const std::string& servers);
// Does that in the environment file that counts.
void set_conf_server(System& system, const Unit& unit, const std::string& servers);

// Whether systemd skips the start on a host that has no slurm.conf of its own.
bool demands_local_conf(System& system, const Unit& unit);
void allow_configless(System& system, const std::string& unit);

} // namespace slurmwright
