#pragma once

#include "base/path_state.hpp"
#include "slurm/live.hpp"

namespace slurmwright {

// Each is also the name of its systemd unit.
inline const std::string munge = "munge";
inline const std::string slurmdbd = "slurmdbd";
inline const std::string slurmctld = "slurmctld";
inline const std::string slurmd = "slurmd";
inline const std::string sackd = "sackd";
inline const std::string slurmrestd = "slurmrestd";

inline const std::string munge_key_path = "/etc/munge/munge.key";
inline const std::string facts_folder = "/etc/ansible/facts.d";
inline const std::string facts_path = facts_folder + "/slurm.fact";

// The configuration that a daemon holds, or ought to.
struct Holding {
    Fields at_start;     // what only a restart changes, by a name that a reason can use
    std::string meaning; // a digest of all of it; empty if unknown
    bool operator==(const Holding&) const = default;
};
SLURMWRIGHT_JSON(Holding, at_start, meaning)

struct DaemonState {
    bool installed = false;
    bool enabled = false;
    bool running = false;
    bool answers = false;
    bool binary_replaced = false;
    std::string version = {}; // of the program on disk
    Holding holds = {};
    // When the process started, if `holds` is only inferred from its files. 0 if a record vouches for it.
    std::int64_t unrecorded_since = 0;
    std::string conf_server = {}; // of the running process
    bool converting = false;
    bool stale_key = false; // it holds another key of auth/slurm than it should

    [[nodiscard]] Version release() const { return Version::find_in(version).value_or(newest_known); }
};
SLURMWRIGHT_JSON(DaemonState, installed, enabled, running, answers, binary_replaced, version, holds, unrecorded_since,
                 conf_server, converting, stale_key)

// What a host's own variables ask of it.
struct Duties {
    bool control = false;
    bool batch = false;
    bool database = false;
    bool login = false; // through sackd
    bool rest = false;
    bool enabled = true;
    bool started = true;
    std::string control_host = {};
};
SLURMWRIGHT_JSON(Duties, control, batch, database, login, rest, enabled, started, control_host)

// Holds nothing particular to one host unless it must, so that equal hosts fold into one observation.
struct Observation {
    Strings hosts;
    Duties duties;
    std::string hostname; // only where it is not the inventory name
    Hardware hardware;
    std::map<std::string, DaemonState> daemons;
    std::map<std::string, PathState> paths;
    Strings probed;                // those of the paths that the configuration names
    std::string conf_server;       // in the options file of the daemon that fetches the configuration
    bool needs_local_conf = false; // slurmd's unit does not start without a slurm.conf
    std::string local_conf;        // the meaning of a slurm.conf that shadows the served one
    std::string facts;             // facts_digest() of slurm.fact
    std::int64_t generation = 0;
    bool runs_jobs = false;
    int slurmd_pid = 0; // for this host alone, so not in the JSON
    bool has_slurm_key = false;
    std::string rest_program;
    std::string slurmdbd_text; // base64; secret, so only the role asks for it

    [[nodiscard]] const DaemonState& daemon(const std::string& name) const { return lookup(daemons, name); }
    [[nodiscard]] const PathState& path(const std::string& name) const { return lookup(paths, name); }
};
SLURMWRIGHT_JSON(Observation, hosts, duties, hostname, hardware, daemons, paths, probed, conf_server, needs_local_conf,
                 local_conf, facts, generation, runs_jobs, has_slurm_key, rest_program, slurmdbd_text)

// slurmctld writes these within seconds of a start that worked.
inline Strings saved_state_paths(const std::string& state_folder) {
    return {state_folder + "/job_state", state_folder + "/node_state"};
}

inline bool has_saved_state(const Observation& controller, const std::string& state_folder) {
    return std::ranges::any_of(saved_state_paths(state_folder),
                               [&](const std::string& path) { return controller.path(path).exists; });
}

// What keeps new jobs off the things that a change touches.
struct Fences {
    Strings nodes;
    PartitionStates partitions; // the state that each had before

    [[nodiscard]] bool empty() const { return nodes.empty() && partitions.empty(); }
};
SLURMWRIGHT_JSON(Fences, nodes, partitions)

// What earlier runs left in the controller's state folder.
struct ClusterRecord {
    Files held;           // what slurmctld was last seen to hold
    Files verified;       // the last that the whole cluster was seen to work with
    bool writing = false; // the files on disk may be ahead of slurmctld
    Strings owned;        // files that we wrote, and so may remove
    Strings owed;         // nodes whose slurmd must restart
    std::int64_t owed_since = 0;
    Fences fences;
};

// What the plan reads on the controller.
struct ControllerState {
    Observation host;
    std::string conf_path;
    Files disk;
    std::optional<Files> held; // absent if slurmctld is down, or holds files that are gone
    std::string unloaded;      // why it may not hold a file that no hash covers
    ClusterRecord record;
    bool serving = false; // a controller, perhaps a backup, answered what follows
    Files reached_with;   // what a client needs to reach it
    LiveConfig live;
    LiveNodes nodes;
    PartitionStates partitions;
    std::string munge_key;
    std::string slurm_key;
    std::optional<Version> stored; // the release that wrote the saved state

    // The configuration that the jobs in the queue were accepted under.
    [[nodiscard]] const Files& previous() const { return held ? *held : record.held.empty() ? disk : record.held; }
};

} // namespace slurmwright
