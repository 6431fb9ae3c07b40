#include "upkeep/maintain/run.hpp"

#include "cluster/observe/records.hpp"
#include "health/cluster_check.hpp"
#include "health/nodes.hpp"
#include "slurm/hostlist.hpp"
#include "upkeep/maintain/plan_report.hpp"
#include "upkeep/maintain/record.hpp"

namespace slurmwright::maintain {
namespace {

Look look_at_cluster(const SlurmClient& client) {
    auto nodes = client.nodes();
    return {std::move(nodes), client.queue().jobs, static_cast<std::int64_t>(client.system().now())};
}

Run load_own_run(System& system, const std::string& owner) {
    auto run = load_run(system);
    if (run.owner.id != owner) {
        throw Failure(Diagnostic{.summary = "Another run of maintain has taken over.",
                                 .remedy = "Let it finish. It also sees to the nodes that this one had drained.",
                                 .kind = "refused"});
    }
    return run;
}

// RESUME would also bring back a node that went down meanwhile.
void lift_drains(const SlurmClient& client, const Strings& nodes) {
    try {
        update_nodes(client, nodes, {"State=UNDRAIN"});
    } catch (const Failure&) {
        // One node that Slurm will not take back fails the whole request. The report names those that stay drained.
        for (const auto& name : nodes) {
            std::ignore = client.run({"scontrol", "update", "NodeName=" + name, "State=UNDRAIN"});
        }
    }
}

void start_turns(const SlurmClient& client, Run& run, const Look& look, const Strings& names, Round& round) {
    Strings ours;
    for (const auto& name : names) {
        auto& node = *run.find(name);
        node.stage = Stage::working;
        node.has_had_turn = true;
        node.drained_by_others = !is_ours(look.standing(name));
        if (!node.drained_by_others) {
            ours.push_back(name);
        }
        round.turn[node.host] = name;
    }
    update_nodes(client, ours, {"State=DRAIN", "Reason=" + working_reason});
    run.progress_at = look.now;
    round.lines = {fmt::format("{}; now {}", count_done(run), fold_hostlist(names))};
}

void leave_out_gone_hosts(Run& run, Strings gone) {
    std::ranges::sort(gone);
    for (auto& node : run.nodes) {
        if (node.stage == Stage::todo && std::ranges::binary_search(gone, node.host)) {
            node.stage = Stage::unreachable;
            node.faults = {{.summary = "{hosts} left the play before its turn.",
                            .cause = "a task with any_errors_fatal or run_once failed on another host"}};
        }
    }
}

} // namespace

Round begin_run(const Controller& controller, const Request& request, bool check_only) {
    auto& system = controller.client.system();
    const auto lock = lock_host(system, !check_only);
    const auto look = look_at_cluster(controller.client);
    const auto run = plan_run(request, load_run(system), controller.config, controller.client.partitions(), look);
    if (!check_only) {
        save_run(system, run);
    }
    return {.lines = outline(run, look),
            .is_over = check_only,
            .changed = check_only && plan_turn(run, look).stop != Stop::nothing_left};
}

Round next_round(const Controller& controller, const std::string& owner, const Outcomes& outcomes, const Strings& gone,
                 Seconds waited) {
    const auto& client = controller.client;
    auto& system = client.system();
    // Reading the queue is work for the controller, so a long wait looks less often.
    if (waited > Seconds(0)) {
        system.sleep(std::clamp(waited / 10, Seconds(0.5), Seconds(10)));
    }
    // The role's runs hold the same lock while they raise their fences and change the configuration.
    const auto lock = lock_host(system, true);
    auto run = load_own_run(system, owner);
    Round round{.changed = !run.names(Stage::working).empty()};
    if (round.changed) {
        settle_round(controller, run, outcomes);
        save_run(system, run);
    }
    leave_out_gone_hosts(run, gone);

    auto look = look_at_cluster(client);
    auto turn = plan_turn(run, look);
    note_drains(run, turn, look);
    if (!turn.drain.empty() || !turn.lift.empty()) {
        lift_drains(client, turn.lift);
        update_nodes(client, turn.drain, {"State=DRAIN", "Reason=" + waiting_reason});
        round.changed = true;
        look = look_at_cluster(client);
        turn = plan_turn(run, look);
    }
    round.is_over = turn.stop != Stop::not_yet;
    if (!turn.start.empty()) {
        start_turns(client, run, look, turn.start, round);
        round.changed = true;
    } else if (!round.is_over) {
        round.lines = progress(run, look);
    }
    run.renewed_at = look.now;
    save_run(system, run);
    return round;
}

Verdict end_run(const Controller& controller, const std::string& owner, const Outcomes& outcomes) {
    const auto& client = controller.client;
    auto& system = client.system();
    const auto lock = lock_host(system, true);
    auto run = load_own_run(system, owner);
    settle_round(controller, run, outcomes);
    run.renewed_at = 0;
    save_run(system, run);

    auto look = look_at_cluster(client);
    if (const auto waiting = waiting_nodes(look); !waiting.empty()) {
        lift_drains(client, waiting);
        // Newer releases give a node no job until it has registered again.
        std::ignore = await_nodes(client, {.optional = waiting, .patience = Seconds(5)});
        look = look_at_cluster(client);
    }
    if (const auto stuck = waiting_nodes(look); !stuck.empty()) {
        run.remarks.push_back({.summary = "Slurm does not let us lift our drain of {hosts}.",
                               .remedy = "Mend the node, then run `scontrol update State=RESUME NodeName=...`.",
                               .hosts = stuck});
    }
    if (is_complete(run, look)) {
        forget_run(system);
    }
    return {
        run, judge_run(run, look),
        fmt::format("Maintenance: {}. {}", count_done(run), describe_cluster(client, controller.config, look.nodes))};
}

} // namespace slurmwright::maintain
