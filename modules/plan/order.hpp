#pragma once

#include "plan/guard.hpp"
#include "plan/holding.hpp"

namespace slurmwright {

enum class Action {
    none,
    // On any host. The subject is a path or a daemon.
    make_folder,
    write,
    create_empty,
    set_aside,
    close_to_group,
    set_conf_server,
    allow_configless,
    write_facts,
    enable,
    disable,
    start,
    restart,
    stop,
    await, // it should work, or take what the controller pushes, with no help
    record,
    check_shared,
    back_up,
    // On the controller.
    start_previous,
    guard,
    write_config,
    remove_config,
    copy_state,
    forget_cluster,
    mark_shared,
    prepare_accounts,
    converge_accounts,
    reconfigure,
    lift_fences,
    verify,
};
#define SLURMWRIGHT_ACTION(r, data, name) {Action::name, BOOST_PP_STRINGIZE(name)},
NLOHMANN_JSON_SERIALIZE_ENUM(
    Action,
    {BOOST_PP_SEQ_FOR_EACH(SLURMWRIGHT_ACTION, _,
                           BOOST_PP_VARIADIC_TO_SEQ(none, make_folder, write, create_empty, set_aside, close_to_group,
                                                    set_conf_server, allow_configless, write_facts, enable, disable,
                                                    start, restart, stop, await, record, check_shared, back_up,
                                                    start_previous, guard, write_config, remove_config, copy_state,
                                                    forget_cluster, mark_shared, prepare_accounts, converge_accounts,
                                                    reconfigure, lift_fences, verify))})

struct Step {
    Action action = Action::none;
    std::string subject = {};
    std::string reason = {};
    std::string content = {}; // base64 for a file
    std::string owner = {};   // user:group
    int mode = 0;

    // "restart slurmd"
    [[nodiscard]] std::string text() const;
    auto operator<=>(const Step&) const = default;
};
SLURMWRIGHT_JSON(Step, action, subject, reason, content, owner, mode)
using Steps = std::vector<Step>;

// The waves, in the order in which they run. One that has no orders costs nothing.
enum class Wave {
    fence,
    stop,
    keys,
    upgrade, // tasks of its own, since the backup is the site's command on a host of its choice
    database,
    controller,
    backups,
    first_node,
    second_node,
    nodes,
    verify,
    undo,
    confirm
};
NLOHMANN_JSON_SERIALIZE_ENUM(Wave, {{Wave::fence, "fence"},
                                    {Wave::stop, "stop"},
                                    {Wave::keys, "keys"},
                                    {Wave::upgrade, "upgrade"},
                                    {Wave::database, "database"},
                                    {Wave::controller, "controller"},
                                    {Wave::backups, "backups"},
                                    {Wave::first_node, "first_node"},
                                    {Wave::second_node, "second_node"},
                                    {Wave::nodes, "nodes"},
                                    {Wave::verify, "verify"},
                                    {Wave::undo, "undo"},
                                    {Wave::confirm, "confirm"}})

// Takes back the orders of a later wave: one host's, or all.
struct Withdrawal {
    Wave wave = Wave::nodes;
    std::string host = {};
};
SLURMWRIGHT_JSON(Withdrawal, wave, host)

// What hosts take back if the controller does, once they have come as far as this wave.
struct Undo {
    Wave reached = Wave::stop;
    std::string hosts = {};
    Steps steps = {};
};
SLURMWRIGHT_JSON(Undo, reached, hosts, steps)

// What every order of one run has in common.
struct RunSettings {
    std::string conf_path = "/etc/slurm/slurm.conf";
    std::string bin_dir = {};
    std::int64_t start_timeout = 300;
    std::int64_t conversion_timeout = 2700;
    std::int64_t generation = 0; // rises with each plan, so that a host can refuse a stale one
    std::string node_meaning = {};
    std::string client_meaning = {};

    void expect(const Holdings& wanted) {
        node_meaning = wanted.node("").meaning;
        client_meaning = wanted.client().meaning;
    }
};
SLURMWRIGHT_JSON(RunSettings, conf_path, bin_dir, start_timeout, conversion_timeout, generation, node_meaning,
                 client_meaning)

// What the controller's waves need beside their steps.
struct ControllerBrief {
    std::string basis; // a digest of the files that the plan was made from
    OnBusy on_busy = OnBusy::refuse;
    std::string on_busy_variable;
    std::int64_t drain_timeout = 0;
    std::int64_t planned_at = 0;
    GuardScope guard;
    Steps next_files; // for the fence, which comes before they are written
    std::vector<Undo> undo;
    Strings owned;
    Strings owned_before;
    Strings also_read; // files of the basis that the controller would not find by itself
    // Hostlists.
    std::string play;
    std::string play_nodes; // must be registered at the end
    std::string responded;  // outside the play, and worth waiting for
    std::string starts;
    std::string restarts;
    std::string owed;
    bool serve = true; // slurmctld is meant to run
    bool may_roll_back = true;
    bool untried = false; // no node has proved the new configuration yet
};
SLURMWRIGHT_JSON(ControllerBrief, basis, on_busy, on_busy_variable, drain_timeout, planned_at, guard, next_files, undo,
                 owned, owned_before, also_read, play, play_nodes, responded, starts, restarts, owed, serve,
                 may_roll_back, untried)

// What one host does in one wave.
struct Order {
    Steps steps;
    RunSettings run = {};
    ControllerBrief brief = {};
    std::vector<Withdrawal> after_success = {};
    std::vector<Withdrawal> after_failure = {};
};
SLURMWRIGHT_JSON(Order, steps, run, brief, after_success, after_failure)

struct Assignment {
    Wave wave = Wave::nodes;
    Strings hosts;
    Order order;
};
SLURMWRIGHT_JSON(Assignment, wave, hosts, order)

// What became of one order.
struct Outcome {
    std::string host;
    std::string wave;
    bool unreachable = false;
    std::string error; // from Ansible, when the module gave no answer
    Diagnostics diagnostics;
    // "stopped", "working" or "failed"; "broken" if it worked before this order, and so speaks against the change.
    std::string slurmd;
    std::int64_t slurmd_started = 0; // by the node's clock, if this order started it
    bool rolled_back = false;

    [[nodiscard]] bool failed() const { return unreachable || !error.empty() || !diagnostics.empty(); }
};
SLURMWRIGHT_JSON(Outcome, host, wave, unreachable, error, diagnostics, slurmd, slurmd_started, rolled_back)

// The hosts that share each list of steps.
std::map<Steps, Strings> fold_steps(const std::map<std::string, Steps>& by_host);

// A line for each step, with its hosts and reason.
Strings plan_lines(const std::vector<Assignment>& assignments);
// The same as data, without the bodies of files.
Json plan_steps(const std::vector<Assignment>& assignments);
// For the role: each wave in use, with its task's title and, unless every host takes part, its one host.
Json plan_waves(const std::vector<Assignment>& assignments);

} // namespace slurmwright
