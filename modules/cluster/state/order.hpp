#pragma once

#include "base/diagnostic.hpp"
#include "cluster/state/records.hpp"
#include "cluster/state/step.hpp"

namespace slurmwright {

enum class OnBusy { refuse, drain, force };
SLURMWRIGHT_JSON_ENUM(OnBusy, refuse, drain, force)

// What the guard must know beside the old and the new files.
struct GuardScope {
    bool reloads = true; // slurmctld reads its files again, and so forgets what was made with scontrol
    bool restarts = true;
    bool copies_state = true; // to a new StateSaveLocation, before slurmctld starts there
    bool spool_may_move = false;
    std::map<std::string, Strings> unsafe = {}; // nodes on which no job may run, by the reason
    std::string cleared = {};                   // a digest of the queue in which the plan found no job at risk
};
SLURMWRIGHT_JSON(GuardScope, reloads, restarts, copies_state, spool_may_move, unsafe, cleared)

// What every order of one plan has in common.
struct RunSettings {
    std::string id = {};   // random, and the same for a run and its rollback
    std::string play = {}; // its process on the control machine
    std::string conf_path = "/etc/slurm/slurm.conf";
    std::string bin_dir = {};
    std::int64_t start_timeout = 300;
    std::int64_t conversion_timeout = 2700;
    std::int64_t generation = 0;         // rises with each run, so that a host can refuse a stale order
    std::int64_t settled_generation = 0; // what runs up to this one changed is never undone
    bool undoing = false;
    // The digest that each daemon which fetches its configuration must come to load.
    std::map<DaemonId, std::string> served = {};
    std::string proof_user = default_proof_user; // stands for every ordinary user
    Strings logins = {};                         // a few of those that run sackd
    bool upgrades = false;                       // so each host notes the daemons that it stops
    std::string backup_folder = "/var/lib/slurmwright/backups";
    std::int64_t backups_kept = 3;
};
SLURMWRIGHT_JSON(RunSettings, id, play, conf_path, bin_dir, start_timeout, conversion_timeout, generation,
                 settled_generation, undoing, served, proof_user, logins, upgrades, backup_folder, backups_kept)

// What the controller's steps need beside themselves.
struct ControllerChange {
    std::string conf_path;
    std::string basis;  // a digest of the files that the plan was made from
    Strings also_read;  // those of them that the controller would not find by itself
    Steps config_steps; // for a guard that comes in an earlier wave than they do
    OnBusy on_busy = OnBusy::refuse;
    std::string on_busy_variable; // empty for a module, which has only `force`
    std::int64_t drain_timeout = 0;
    GuardScope guard;
    std::string abandoned_fences; // the lease of a run that is over, whose fences this one may take over
    Strings owned;
    std::string need_restart; // a hostlist
    std::string unseen_nodes; // a hostlist of those that are new to the controller, and outside the batch
    std::string accounts;     // the declared QOS and accounts, as JSON text
    Strings withheld;
    Deliveries deliveries;
    bool follows_links = false; // other hosts may reach the files through links of their own
};
SLURMWRIGHT_JSON(ControllerChange, conf_path, basis, also_read, config_steps, on_busy, on_busy_variable, drain_timeout,
                 guard, abandoned_fences, owned, need_restart, unseen_nodes, accounts, withheld, deliveries,
                 follows_links)

// Takes back the orders of a later wave.
struct Withdrawal {
    Wave wave = Wave::nodes;
    bool everyone = false; // else only this host's
};
SLURMWRIGHT_JSON(Withdrawal, wave, everyone)
using Withdrawals = std::vector<Withdrawal>;

// What one host does in one wave.
struct Order {
    Wave wave = Wave::nodes;
    Steps steps = {};
    RunSettings run = {};
    ControllerChange controller = {}; // without a `conf_path`, the order has none of the controller's steps
    Strings variables = {};           // the host's, which only this order needs
    bool halts = false;               // if it fails, the run goes no further
    Withdrawals after_success = {};
    Withdrawals after_failure = {};
    Withdrawals unless_due = {}; // if no conversion of the database is due
};
SLURMWRIGHT_JSON(Order, wave, steps, run, controller, variables, halts, after_success, after_failure, unless_due)

struct Assignment {
    Strings hosts;
    Order order;
};
SLURMWRIGHT_JSON(Assignment, hosts, order)

// The kind of the refusal that a run gets when another has come in between.
inline const std::string superseded = "superseded";

// What an order did to the host's slurmd.
enum class SlurmdFate {
    untouched,
    working,
    failed,
    broken, // it worked before this order, and so speaks against the change
};
SLURMWRIGHT_JSON_ENUM(SlurmdFate, untouched, working, failed, broken)

// What became of one order. When the host gives no answer, Ansible fills in the members up to `withdraw`.
struct Outcome {
    std::string host;
    Wave wave = Wave::observe;
    bool halts = false;
    std::string error = {};
    bool unreachable = false;
    Withdrawals withdraw = {};

    Diagnostics diagnostics = {};
    bool changed = false;
    bool loaded = false; // slurmctld has read its files again
    SlurmdFate slurmd = SlurmdFate::untouched;
    std::int64_t slurmd_started = 0; // by the node's clock, if this order started it
    std::string conversion_due = {}; // why
    Strings lasting = {};            // what it did that cannot be undone
    Diagnostics faults = {};         // that keep jobs from running there, though the order was carried out

    [[nodiscard]] bool failed() const { return !error.empty() || !diagnostics.empty(); }
};
SLURMWRIGHT_JSON(Outcome, host, wave, halts, error, unreachable, withdraw, diagnostics, changed, loaded, slurmd,
                 slurmd_started, conversion_due, lasting, faults)
using Outcomes = std::vector<Outcome>;

} // namespace slurmwright
