#pragma once

#include "base/text.hpp"

#include <map>

namespace slurmwright {

struct Unit {
    std::string name;
    bool loaded = false;
    bool masked = false;
    bool enabled = false;
    bool has_job = false; // a start or stop is queued or under way
    bool needs_reload = false;
    bool skipped = false; // by an unmet condition
    std::string state;    // active, activating, failed...
    std::string sub_state;
    std::string ending;     // "exit status 1", "signal 9"
    std::string invocation; // new with each start, and kept across a reconfigure
    int pid = 0;
    double started_at = 0; // seconds since the epoch
    double exited_at = 0;
    std::string program;
    Strings arguments; // as the unit spells them
    Strings environment_files;
    Strings files; // the unit and its drop-ins

    [[nodiscard]] bool running() const {
        return (state == "active" || state == "activating" || state == "reloading") && sub_state != "auto-restart";
    }
};

bool has_systemd();
// One call of systemctl for all of them.
std::map<std::string, Unit> read_units(const Strings& names);
Unit read_unit(const std::string& name);

// Such as {"start", "slurmd"}. Throws a Failure.
void systemctl(const Strings& arguments);
void reload_units();
// systemd shows the change only after a reload. That is slow, so one serves a whole call of a module.
void enable_unit(const std::string& name, bool enabled);
void reload_units_if_owed();

// What the unit and its processes logged since a moment, oldest first. Empty on a host with no journal.
std::string read_journal(const std::string& unit, double since);

// Facts of a running process.
Strings process_arguments(int pid);
bool process_exists(int pid);
bool program_was_replaced(int pid);
// CPU time and time spent waiting for disks, in seconds.
double process_work(int pid);

std::string short_hostname();
// The numeric address that a name has on this host, as Slurm's logs show peers. Empty if it has none.
std::string address_of(const std::string& name);

} // namespace slurmwright
