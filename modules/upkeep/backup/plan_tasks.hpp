#pragma once

#include "daemons/daemon_spec.hpp"
#include "upkeep/backup/plan_format.hpp"

// What the playbooks backup and restore see of the hosts, and what they have them do.
namespace slurmwright::recovery {

struct DaemonSeen {
    std::string version; // empty if it is not installed
    bool running = false;
};
SLURMWRIGHT_JSON(DaemonSeen, version, running)

struct HostSeen {
    std::string host; // in the inventory
    std::string hostname;
    std::string conf_path; // empty unless the site has set one
    std::string bin_dir;
    std::map<DaemonId, DaemonSeen> daemons;
    bool has_slurmdbd_conf = false;
    Fields keys; // digests, by the file's name
    // By the host's own slurm.conf, if it has one.
    std::string cluster;
    Strings controllers;
    std::string accounting_host; // empty without slurmdbd
    std::string slurm_user;
    std::int64_t slurm_uid = -1;
    // Of a node.
    std::string node; // as slurmd is told
    JobIds jobs;      // that have a slurmstepd here

    [[nodiscard]] const DaemonSeen& daemon(DaemonId id) const { return lookup(daemons, id); }
    [[nodiscard]] bool is_called(const std::string& name) const;
    [[nodiscard]] const Node* node_in(const Config& config) const {
        return node.empty() ? config.node_on_host(hostname) : config.node(node);
    }
};
SLURMWRIGHT_JSON(HostSeen, host, hostname, conf_path, bin_dir, daemons, has_slurmdbd_conf, keys, cluster, controllers,
                 accounting_host, slurm_user, slurm_uid, node, jobs)

struct PlayHosts {
    std::vector<HostSeen> seen;
    Fields lost; // by host, why it could not be read

    // By its name in the inventory, or its own. Null if there is none.
    [[nodiscard]] const HostSeen* find(const std::string& name) const;
    // A refusal for want of a host, with why some could not be read.
    [[nodiscard]] Diagnostic lacks(std::string summary, std::string cause, std::string remedy) const;
};
SLURMWRIGHT_JSON(PlayHosts, seen, lost)

enum class Action {
    unknown,
    look,
    plan,
    clean_up,
    // Of a backup.
    save,
    read_part,
    // Of a restore.
    find_hosts,
    inspect,
    decide,
    decide_again,
    write_part,
    check_upload,
    stop,
    keep,
    start_again,
    begin,
    place,
    start,
    greet_nodes,
    verify,
    finish,
};
SLURMWRIGHT_JSON_ENUM(Action, unknown, look, plan, clean_up, save, read_part, find_hosts, inspect, decide, decide_again,
                      write_part, check_upload, stop, keep, start_again, begin, place, start, greet_nodes, verify,
                      finish)

// One module call on one host.
struct HostTask {
    Action action = Action::unknown;
    std::string host;
    std::string title;
    DaemonId daemon = DaemonId::slurmctld;
    bool standby = false;
    std::string conf_path;
    std::string bin_dir;
    // For the action plugin.
    bool always = false;     // also after a failure
    bool sees_hosts = false; // it is given PlayHosts
    Strings reads;           // it is given the small members whose names begin so
    std::string upload;      // this member is sent first
    // What the plan has decided.
    Strings kept_keys; // by name, those that stay as the host has them
    std::int64_t last_job_id = 0;
    bool asks_slurmdbd = false; // for the last job id, since its database could not be asked
    Strings nodes;              // that must come back
    JobIds jobs;                // that must go on, or for a start, that Slurm will kill and run again
    JobIds ended_jobs;          // that run in the saved state, and nowhere else
};
SLURMWRIGHT_JSON(HostTask, action, host, title, daemon, standby, conf_path, bin_dir, always, sees_hosts, reads, upload,
                 kept_keys, last_job_id, asks_slurmdbd, nodes, jobs, ended_jobs)

struct TaskPlan {
    std::vector<HostTask> tasks;
    HostTask next;                   // plans what follows these, unless its action is unknown
    bool looks_again = false;        // before it does
    std::vector<HostTask> if_failed; // take the place of that plan after a failure
    Strings says;
};
SLURMWRIGHT_JSON(TaskPlan, tasks, next, looks_again, if_failed, says)

struct BackupSettings {
    std::string control_host;
    bool database = true;
};

TaskPlan plan_backup(const PlayHosts& hosts, const BackupSettings& settings);

} // namespace slurmwright::recovery
