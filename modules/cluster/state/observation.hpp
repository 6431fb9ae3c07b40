#pragma once

#include "base/diagnostic.hpp"
#include "cluster/state/logrotate.hpp"
#include "cluster/state/records.hpp"
#include "cluster/state/slurmd_origin.hpp"
#include "cluster/state/ssh_access.hpp"
#include "daemons/package_offer.hpp"
#include "slurm/hostlist.hpp"

namespace slurmwright {

inline const std::string facts_path = "/etc/ansible/facts.d/slurm.fact";

// What a host's own variables ask of it.
struct Duties {
    std::vector<DaemonId> daemons = {}; // without munge, which the cluster's files decide
    bool enabled = true;
    bool started = true;
    std::string control_host = {};
    bool runtime = false; // it takes part, if only with Slurm's commands

    [[nodiscard]] bool has(DaemonId id) const { return contains(daemons, id); }
    // Whether one of its daemons comes with a slurm.conf, which commands can then read too.
    [[nodiscard]] bool bring_config() const {
        return std::ranges::any_of(daemons, [](DaemonId id) { return spec_of(id).source != Source::own_file; });
    }
};
SLURMWRIGHT_JSON(Duties, daemons, enabled, started, control_host, runtime)

// The configuration on a host's own disk, without what grows with the cluster.
struct LocalConfig {
    std::string path = {};   // of slurm.conf, which need not exist. Empty if the host has no use for one
    std::string digest = {}; // of what it means to a node; empty without a slurm.conf
    Fields settings = {};    // less the secret ones
    Fields meanings = {};    // a digest for each file, by name
    Files texts = {};        // those of `slurmd_digest_files`. When going back, as they were
};
SLURMWRIGHT_JSON(LocalConfig, path, digest, settings, meanings, texts)

// Holds nothing particular to one host unless it must, so that equal hosts fold into one observation.
struct Observation : HostState {
    Strings hosts = {};
    Duties duties = {};
    std::string hostname = {}; // only where it is not the first part of the inventory name
    Hardware hardware = {};
    Strings probed = {}; // those of the files that the configuration names
    LocalConfig local = {};
    Fields copies = {};           // as in its record
    Fields stamps = {};           // by path, stamp_of() each file that other hosts may see too
    SiteFiles own_files = {};     // as its own variables declare them
    std::string unevaluated = {}; // why those are unknown
    bool has_faulty_files = false;
    std::string facts = {}; // facts_on_disk()
    std::int64_t generation = 0;
    bool runs_jobs = false;
    bool stray_controller = false; // slurmctld runs here, or would at the next boot, and is no duty of this host
    bool is_primary = false;       // by its own slurm.conf
    bool has_slurm_key = false;
    std::string rest_program = {};
    std::string slurmdbd_text = {}; // base64; secret, so only the role asks for it
    Strings site_files = {};        // those whose original the host has on record
    HostState previous = {};        // only for a rollback

    // Only for an upgrade.
    PackageOffer packages = {};
    std::map<DaemonId, std::string> stopped = {}; // as in its record
    std::string oldest_job_release = {};          // of the steps that have outlasted an earlier upgrade

    // By Need::text(), those that its variables or its running configuration name. One that is met has no summary.
    std::map<std::string, Diagnostic> needs = {};
    Diagnostics faults = {};                       // that its running daemons have
    std::map<std::string, std::int64_t> uids = {}; // of those who are or may become SlurmUser
    std::int64_t minutes_ahead = 0;                // of the control machine's clock

    SlurmdOrigin slurmd_origin = {};
    SshAccess ssh = {};
    LogRotation rotation = {};

    [[nodiscard]] std::string hostname_of(const std::string& host) const {
        return hostname.empty() ? short_name(host) : hostname;
    }
    // It has a use for a slurm.conf, and no daemon that brings one.
    [[nodiscard]] bool has_only_commands() const { return !duties.bring_config() && !local.path.empty(); }
    [[nodiscard]] bool gets_health_check() const {
        return duties.started && (!duties.daemons.empty() || has_only_commands());
    }
};
SLURMWRIGHT_JSON(Observation, files, daemons, hosts, duties, hostname, hardware, probed, local, copies, stamps,
                 own_files, unevaluated, has_faulty_files, facts, generation, runs_jobs, stray_controller, is_primary,
                 has_slurm_key, rest_program, slurmdbd_text, site_files, previous, needs, faults, uids, minutes_ahead,
                 packages, stopped, oldest_job_release, slurmd_origin, ssh, rotation)

// What a host needs to know of its own observation when it takes an order. The plan never sees it.
struct HostNote {
    double observed_at = 0;
    ProcessMark slurmd = {};
    std::map<DaemonId, DaemonState> daemons = {};
};
SLURMWRIGHT_JSON(HostNote, observed_at, slurmd, daemons)

// slurmctld writes these within seconds of a start that worked.
inline const Strings saved_state_files{"job_state", "node_state"};

inline constexpr std::size_t largest_state_file = std::size_t{4} << 30;

// Ours, in StateSaveLocation. It travels with the state, and so tells a new control host that there was another.
inline const std::string primary_mark = "slurmwright_primary";

// A folder that is or will be StateSaveLocation.
struct StateFolder {
    bool exists = false;
    bool writable = false; // for SlurmUser
    double saved_at = 0;   // when slurmctld last saved its queue there; 0 if it never has
    bool has_state = false;
    bool full = false; // too full for slurmctld to save its state
    std::string missing_volume = {};
    std::optional<Version> release = {}; // that wrote the state
    std::string primary = {};            // the host that we last ran the primary slurmctld on with this state
};

// The secrets that the daemons of a cluster share.
struct Keys {
    std::string munge;
    std::string slurm; // of auth/slurm
    std::string jwt;
};

// What the plan reads on the controller.
struct ControllerState {
    Observation host;
    std::string conf_path;
    Files disk;
    std::optional<Files> loaded; // absent if slurmctld is down, or has loaded files that are gone
    std::string unloaded;        // why it may not have loaded a file that no hash covers
    ClusterRecord record;
    bool serving = false; // a controller, perhaps a backup, answered what follows
    Files reached_with;   // what a client needs to reach it
    LiveConfig live;
    bool just_started = false; // too recently for every node to have registered
    LiveNodes nodes;
    PartitionStates partitions;
    LivePartitions partition_fields;
    std::map<std::string, StateFolder> state_folders;
    Keys keys;
    Fields stamps;   // by name, stamp_of() each file that it has or will have
    Json facts;      // of the running cluster
    Files originals; // what the declared files in the configuration folder replaced

    // The configuration that the jobs in the queue were accepted under.
    [[nodiscard]] const Files& previous() const {
        return loaded ? *loaded : record.loaded.empty() ? disk : record.loaded;
    }
    // Whether it responds, or the controller has had no time to find out. Until they register, idle nodes are UNKNOWN,
    // and the others have their old state and no start time.
    [[nodiscard]] bool may_respond(const LiveNode& node) const {
        return node.responds() ||
               (!node.missed_ping() && (node.is("UNKNOWN") || (just_started && !node.out_over_absence())));
    }
    [[nodiscard]] const DaemonState& daemon() const { return host.daemon(DaemonId::slurmctld); }
    [[nodiscard]] const StateFolder& state_folder(const Config& config) const {
        return lookup(state_folders, config.value("StateSaveLocation"));
    }
};

} // namespace slurmwright
