#include "cluster/plan/next.hpp"

#include "cluster/plan/waves.hpp"
#include "diagnose/report.hpp"
#include "health/node_service.hpp"
#include "slurm/hostlist.hpp"

#include <set>

namespace slurmwright {
namespace {

bool has_kind(const Diagnostics& diagnostics, const std::string& kind) {
    return std::ranges::find(diagnostics, kind, &Diagnostic::kind) != diagnostics.end();
}

bool rolls_back(const RunState& state, const Results& results) {
    const bool change_failed = results.halted || (state.unproved && results.broke_every_node());
    return state.phase == Phase::change && change_failed && state.may_roll_back &&
           (!results.changed.empty() || !results.broken.empty()) && !has_kind(results.diagnostics, superseded);
}

// The hosts whose slurmd the plan was to start, and never came to.
Strings not_reached(const RunState& state, const Results& results) {
    const auto planned = state.expected.started + "," + state.expected.restarted;
    return without(without(listed_hosts(planned), results.failed), results.working);
}

// The nodes that the plan found in service, and that have not failed since.
std::string nodes_that_served(const RunState& state, const Results& results) {
    const auto& expected = state.expected;
    const auto nodes = listed_hosts(expected.nodes + "," + expected.in_service);
    // A host that failed before anything was done there still has its slurmd.
    auto touched = results.changed;
    append(touched, results.broken);
    append(touched, without(results.unreachable, Results(state.unobserved).failed));
    const auto untouched = without(results.failed, sorted_unique(touched));
    auto out_of_service = without(results.failed, untouched);
    append(out_of_service, listed_hosts(expected.started));
    return fold_hostlist(without(nodes, state.nodes_of(out_of_service)));
}

// Hosts are observed again, and then planned for like any others.
Round go_back(RunState state, const Results& results) {
    auto& setback = state.setback;
    if (state.phase == Phase::change) {
        setback = {.diagnostics = results.diagnostics,
                   .served = nodes_that_served(state, results),
                   .reached_controller = results.reached_controller,
                   .broke_nodes = results.broke_every_node(),
                   .conversion_due = results.conversion_due};
    } else {
        setback.why_it_stays = results.diagnostics.at(0).summary;
    }
    state.phase = rolls_back(state, results) ? Phase::roll_back : Phase::resume;
    append(setback.lasting, results.lasting);
    append(setback.unreachable, results.unreachable);
    append(setback.changed_hosts, results.changed);
    setback.changed_hosts = sorted_unique(setback.changed_hosts);

    // The fewer hosts are asked, the sooner a failed controller is back. It observes itself as it plans.
    const bool all = state.phase == Phase::roll_back && results.controller_loaded;
    auto hosts = without(all ? listed_hosts(state.batch) : setback.changed_hosts, Results(state.unobserved).failed);
    std::erase(hosts, state.decider);
    Round round;
    if (!hosts.empty()) {
        round.assignments = {{hosts, {.wave = Wave::observe, .run = state.run}}};
        round.waves = {task_for(Wave::observe)};
    }
    round.waves.push_back(task_for(Wave::plan, state.decider));
    round.state = std::move(state);
    return round;
}

std::string fence_note(const Verification& verification) {
    return verification.fences_remain   ? ". What this run drained stays so until the next run"
           : verification.lifted_fences ? ", and what this run drained is in service again"
                                        : "";
}

std::string after_rollback(const RunState& state, const Results& results, const Verification& verification) {
    if (results.halted || verification.jobs.empty()) {
        if (!state.differs && !state.controller_ran) {
            return "slurmctld fails on the configuration that it had before, too.";
        }
        const auto folded = fold_diagnostics(results.diagnostics);
        return "The rollback failed too. " + (folded.empty() ? "" : folded[0].headline());
    }
    if (!results.failed.empty() || verification.fences_remain) {
        return fmt::format("The rollback is incomplete on {}{}. Run the play again with the previous variables.",
                           fold_hostlist(results.failed.empty() ? Strings{state.decider} : results.failed),
                           fence_note(verification));
    }
    return fmt::format("{}, with {}.",
                       state.differs ? "Rolled back: the previous configuration is live again"
                                     : "The previous configuration is still live",
                       verification.jobs);
}

// What is the case at the end of a red run, as far as the failures themselves do not say it.
std::string state_of_cluster(const RunState& state, const Results& results, const Verification& verification) {
    if (state.phase == Phase::roll_back && state.expected.serves) {
        return after_rollback(state, results, verification);
    }
    if (state.run.upgrades && (state.phase != Phase::change || !results.changed.empty())) {
        const auto& stopped = state.setback.left_stopped;
        return fmt::format("The upgrade is unfinished{}. Run the playbook again: it goes on from here.",
                           stopped.empty() ? fence_note(verification) : ", with " + prose_list(stopped) + " stopped");
    }
    if (!state.setback.why_it_stays.empty()) {
        return "The new configuration stays, since going back has a price: " +
               replace_all(state.setback.why_it_stays, "Refused: ", "");
    }
    if (state.phase == Phase::change && results.halted && results.changed.empty()) {
        return fmt::format("Nothing was changed{}.", fence_note(verification));
    }
    const bool controller_failed = results.halted && results.reached_controller;
    return controller_failed && !state.has_previous ? "There is no earlier configuration to go back to." : "";
}

// One line for each group of hosts that fails the play. `others` fail though they had no trouble of their own.
std::vector<Verdict> verdicts_for(const Diagnostics& folded, const Strings& unreachable, const Strings& others) {
    std::vector<Verdict> verdicts;
    std::set<std::string> judged;
    const auto judge = [&](Strings hosts, const Diagnostic& diagnostic, bool lost) {
        std::erase_if(hosts, [&](const std::string& host) {
            return lost != std::ranges::binary_search(unreachable, host) || !judged.insert(host).second;
        });
        if (!hosts.empty()) {
            verdicts.push_back({hosts, diagnostic.headline(), lost});
        }
    };
    for (const auto& diagnostic : folded) {
        judge(diagnostic.hosts, diagnostic, true);
        judge(diagnostic.hosts, diagnostic, false);
    }
    judge(others, folded.at(0), false);
    return verdicts;
}

// Slurm names nodes, and Ansible fails hosts.
Diagnostics on_their_hosts(const RunState& state, Diagnostics diagnostics) {
    std::map<std::string, std::string> host_of;
    for (const auto& [host, node] : state.node_names) {
        host_of[node] = host;
    }
    for (auto& diagnostic : diagnostics) {
        for (auto& name : diagnostic.hosts) {
            name = host_of.contains(name) && !state.node_names.contains(name) ? host_of.at(name) : name;
        }
    }
    return diagnostics;
}

// A host outside the batch cannot fail the play, unless the whole cluster depends on it.
void sort_faults(const RunState& state, Diagnostics& errors, Strings& warnings) {
    const auto batch = sorted_unique(listed_hosts(state.batch + "," + state.expected.nodes + "," + state.decider));
    Diagnostics others;
    for (const auto& fault : state.faults) {
        const bool is_ours =
            fault.hosts.empty() || fault.kind == no_usable_node || without(fault.hosts, batch) != fault.hosts;
        (fault.severity == Severity::error && is_ours ? errors : others).push_back(fault);
    }
    std::ranges::transform(fold_diagnostics(others), std::back_inserter(warnings), warning_text);
}

} // namespace

Strings without(Strings names, const Strings& sorted) {
    std::erase_if(names, [&](const std::string& name) { return std::ranges::binary_search(sorted, name); });
    return names;
}

Results::Results(const Outcomes& outcomes) {
    bool started_database = false;
    for (const auto& outcome : outcomes) {
        const auto& host = outcome.host;
        // A host that gave no answer may have done all of its order, or any part.
        const bool unknown = !outcome.error.empty() && outcome.wave != Wave::observe && outcome.wave != Wave::fence &&
                             outcome.wave != Wave::check;
        const auto add_if = [&](bool applies, Strings& hosts) {
            if (applies) {
                hosts.push_back(host);
            }
        };
        add_if(outcome.failed(), failed);
        add_if(outcome.unreachable, unreachable);
        add_if(outcome.changed || unknown, changed);
        add_if(outcome.slurmd == SlurmdFate::broken, broken);
        add_if(outcome.slurmd == SlurmdFate::working, working);
        if (outcome.slurmd_started > 0) {
            started_at[host] = outcome.slurmd_started;
        }
        append(diagnostics, outcome.diagnostics);
        if (!outcome.error.empty()) {
            diagnostics.push_back({.summary = outcome.unreachable ? "Ansible cannot reach {hosts}."
                                                                  : "The module did not run on {hosts}.",
                                   .cause = shortened(join(words(outcome.error), " ")),
                                   .hosts = {host},
                                   .kind = "unreachable"});
        }
        append(lasting, outcome.lasting);
        halted = halted || (outcome.halts && outcome.failed());
        reached_controller = reached_controller || outcome.wave == Wave::controller;
        controller_loaded = controller_loaded || outcome.loaded || (unknown && outcome.wave == Wave::controller);
        conversion_due = conversion_due || !outcome.conversion_due.empty();
        started_database = started_database || outcome.wave == Wave::database;
    }
    if (conversion_due && started_database) {
        lasting.emplace_back("the conversion of the accounting database");
    }
    for (auto* hosts : {&failed, &unreachable, &changed, &broken, &working}) {
        *hosts = sorted_unique(std::move(*hosts));
    }
}

bool goes_back(const RunState& state, const Results& results) {
    const bool left_stopped = results.halted && state.stops_daemons && !results.changed.empty();
    // A rollback that the guard refuses at its last look has stopped daemons too.
    const bool may_resume =
        state.phase == Phase::change || (state.phase == Phase::roll_back && has_kind(results.diagnostics, "refused"));
    return rolls_back(state, results) || (left_stopped && may_resume);
}

Round report_round(const RunState& state, const Outcomes& outcomes, const std::string& now, bool fails_everyone) {
    const Results results(outcomes);
    auto diagnostics = state.setback.diagnostics;
    append(diagnostics, results.diagnostics);
    Round round;
    if (!state.faults.empty()) {
        sort_faults(state, diagnostics, round.warnings);
    }
    round.diagnostics = fold_diagnostics(on_their_hosts(state, std::move(diagnostics)));
    if (round.diagnostics.empty()) {
        return round;
    }
    const auto& lasting = state.setback.lasting;
    auto& said = round.diagnostics[0].now;
    said = std::string(trim(said + " " + now));
    if (state.phase == Phase::roll_back && !lasting.empty()) {
        said += fmt::format(" This cannot be undone: {}.", prose_list(sorted_unique(lasting)));
    }
    const auto skipped = state.phase == Phase::change ? not_reached(state, results) : Strings{};
    if (auto& affected = round.diagnostics[0].affected; !skipped.empty() && affected.empty()) {
        affected = fmt::format("slurmd on {} was not started or restarted.", fold_hostlist(skipped));
    }
    auto unreachable = state.setback.unreachable;
    append(unreachable, results.unreachable);
    const auto batch = sorted_unique(listed_hosts(state.batch));
    const bool names_none = std::ranges::all_of(
        round.diagnostics, [&](const Diagnostic& each) { return without(each.hosts, batch) == each.hosts; });
    round.verdicts =
        verdicts_for(round.diagnostics, sorted_unique(unreachable), fails_everyone || names_none ? batch : skipped);
    round.waves = {task_for(Wave::report)};
    return round;
}

Round closing_round(const RunState& state, const Outcomes& outcomes, const std::string& summary) {
    auto round = report_round(state, outcomes, summary, false);
    round.summary = round.diagnostics.empty() ? summary : "";
    return round;
}

Round next(RunState state, Outcomes outcomes, const Verification& verification) {
    append(state.faults, verification.faults);
    state.drained_by_proof = verification.drained_by_proof;
    outcomes.push_back(verification.outcome);
    const Results results(outcomes);
    if (goes_back(state, results)) {
        return go_back(std::move(state), results);
    }
    if (!results.halted && state.phase == Phase::change) {
        return closing_round(state, outcomes, verification.summary);
    }
    auto round = report_round(state, outcomes, state_of_cluster(state, results, verification), true);
    round.rolled_back = state.phase == Phase::roll_back && results.failed.empty() && !verification.fences_remain;
    return round;
}

} // namespace slurmwright
