#pragma once

#include "cluster/plan/aim.hpp"
#include "cluster/plan/schedule.hpp"

namespace slurmwright {

// A slurmd that fetches nothing.
struct Reader {
    bool is_behind = false;  // it has yet to read what its files will say
    bool is_touched = false; // they are written, if only in another spelling
    bool hears_push = false; // it has them by the time of the controller's reconfigure, and shows that it took it
};

// What the steps of the hosts mean for the controller's, and for the verification.
struct HostDemands {
    std::set<std::string> present;             // the hosts of the batch, and their node names
    std::set<std::string> nodes;               // that must be registered at the end
    std::map<std::string, DaemonId> listeners; // they keep running, so a reconfigure reaches them
    bool some_are_behind = false;              // and a reconfigure is all that they need
    std::map<std::string, Reader> readers;     // they keep running too, on files of their own
    bool changes_own_files = false;            // or where a slurmd gets them, which the controller's files do not show
    bool starts_backup = false;
    Strings started;
    Strings idle_restarts;
    Strings busy_restarts;
    Strings stopped_nodes;
    Strings held_under_jobs;
    Strings may_have_moved;
    std::map<std::string, Strings> catching_up; // nodes, by a parameter that they missed and that no job survives
};

// What the controller's own steps mean for the hosts that go before it.
struct ControllerMoves {
    bool restarts = false;
    bool moves_state = false;
    bool disconnects = false; // hosts that miss the change lose touch with it
};

// Puts the steps of each host into waves, apart from those of the primary slurmctld and those that follow the others.
HostDemands schedule_hosts(const Aim& aim, const ControllerMoves& moves, Schedule& schedule, Findings& findings);

// The steps that come last on each host. `pushes`: the controller sends its configuration to the listeners.
// `reloads`: it reads its files again.
void schedule_last_steps(const Aim& aim, const HostDemands& demands, bool pushes, bool reloads, Schedule& schedule,
                         Findings& findings);

// The backup of the database on `host`, and of the controller's state, before a slurmdbd of `version` starts there.
void schedule_backup_before(const std::string& version, const Aim& aim, const std::string& host, Schedule& schedule);

} // namespace slurmwright
