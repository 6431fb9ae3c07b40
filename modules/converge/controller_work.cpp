#include "converge/controller_work.hpp"

#include "accounts/converge.hpp"
#include "base/encoding.hpp"
#include "converge/fence.hpp"
#include "host/layout.hpp"
#include "host/this_host.hpp"
#include "plan/account_steps.hpp"
#include "plan/changes.hpp"
#include "plan/host_steps.hpp"
#include "plan/transition.hpp"
#include "slurm/hostlist.hpp"

#include <spdlog/spdlog.h>

namespace slurmwright {
namespace {

bool is_config_step(const Step& step) {
    return step.action == Action::write_config || step.action == Action::remove_config;
}

bool loads_files(const Step& step) {
    return step.subject == slurmctld &&
           (step.action == Action::start || step.action == Action::restart || step.action == Action::reconfigure);
}

// What to go back to. Files that are not ours stay as they are, unless they are all that changed: then they are
// the cause, and go back too, with a copy kept beside them.
Files rollback_target(const ControllerState& state, const Files& earlier) {
    auto ours_only = state.disk;
    for (const auto& name : state.record.owned) {
        ours_only.erase(name);
        if (earlier.contains(name)) {
            ours_only[name] = earlier.at(name);
        }
    }
    if (ours_only != state.disk) {
        return ours_only;
    }
    for (const auto& [name, body] : state.disk) {
        if (!earlier.contains(name) || earlier.at(name) != body) {
            const auto copy = config_path(state.conf_path, name) + ".rejected";
            write_file(copy, body, "root:root", 0600);
            spdlog::warn("{} was set aside as {}.", name, copy);
        }
    }
    return earlier;
}

// slurmctld does not start on a partition whose QOS is missing, and holds jobs whose association is. What cannot be
// declared before it starts, such as a limit on a TRES that it has yet to register, is left to the verify wave.
void prepare_accounts(const DeclaredAccounts& declared, const Config& config) {
    DeclaredAccounts names_only;
    for (const auto& [name, qos] : declared.qos) {
        if (!qos.absent) {
            names_only.qos[name] = {.subject = qos.subject, .name = qos.name};
        }
    }
    for (const auto* attempt : {&declared, &std::as_const(names_only)}) {
        try {
            converge_accounts(*attempt, config.value("ClusterName"), SlurmClient(this_host(), config), false);
            return;
        } catch (const Failure& failure) {
            spdlog::info("{}", failure.what());
        }
    }
}

} // namespace

ControllerWork::ControllerWork(const Order& order, const OrderContext& context, OrderResult& result)
    : order_(order), context_(context), result_(result), host_(order.run, context, result) {
    refresh(has_step(order.steps, Action::guard));
    next_ = with_steps(with_steps(state_.disk, order.brief.next_files), order.steps);
}

void ControllerWork::refresh(bool with_nodes) {
    state_ = observe_controller(order_.run.conf_path, order_.brief.also_read, with_nodes);
}

void ControllerWork::check_basis() const {
    if (files_digest(state_.disk) != order_.brief.basis) {
        throw Failure(Diagnostic{.summary = "Refused: the configuration on {hosts} changed after this run was planned.",
                                 .cause = "another run, or an edit by hand, came in between",
                                 .remedy = "Run the play again.",
                                 .now = "This run changed none of the controller's files.",
                                 .kind = "refused"});
    }
}

void ControllerWork::converge() {
    check_basis();
    accept_generation(order_.run.generation);
    const bool was_working = state_.serving || !state_.record.verified.empty();
    const auto previous = state_.previous();
    try {
        take_all(order_.steps);
    } catch (Failure& failure) {
        auto& now = failure.diagnostics[0].now;
        if (!order_.brief.may_roll_back) {
            throw;
        }
        if (touched_ && was_working && !same_meaning(Config(previous), Config(next_))) {
            now = roll_back(previous, false);
        } else if (touched_) {
            now = was_working ? "slurmctld fails on the configuration that it had before, too."
                              : "There is no earlier configuration to go back to.";
        }
        throw;
    }
    if (context_.wave == "controller" && order_.brief.serve) {
        if (const auto live = SlurmClient(this_host(), Config(next_, Config::Depth::settings)).live_config()) {
            result_.facts = live->facts();
        }
    }
}

void ControllerWork::take_all(const Steps& steps) {
    for (auto step = steps.begin(); step != steps.end() && result_.waiting_for.empty(); ++step) {
        if (!is_config_step(*step)) {
            take(*step);
        } else if (step == steps.begin() || !is_config_step(*(step - 1))) {
            write_configs({step, std::find_if_not(step, steps.end(), is_config_step)});
        }
    }
}

void ControllerWork::take(const Step& step) {
    if (step.action == Action::guard) {
        if (!state_.serving) { // munge may have been down
            refresh();
        }
        const auto guarded = guard_change(state_, Config(next_), order_.brief, context_.waited);
        result_.waiting_for = guarded.waiting_for;
        result_.changed = true;
        for (const auto& loss : context_.wave == "controller" ? guarded.lost : Strings{}) {
            spdlog::warn("Forced: {}", replace_all(loss, "would lose", "loses"));
        }
    } else if (step.action == Action::start_previous) {
        start_previous();
    } else if (step.action == Action::prepare_accounts) {
        prepare_accounts(accounts_of(step), Config(next_, Config::Depth::settings));
    } else if (step.action == Action::copy_state) {
        copy_tree(step.content, step.subject, step.owner);
    } else if (step.action == Action::forget_cluster) {
        remove_file(step.subject + "/clustername");
    } else if (step.action == Action::record) {
        host_.take(step);
        note_loaded();
    } else if (loads_files(step)) {
        touched_ = true;
        const Config before(state_.previous());
        host_.take(step);
        note_loaded();
        restore_partition_states(before, state_.partitions);
    } else {
        touched_ = touched_ || (step.action == Action::stop && step.subject == slurmctld);
        host_.take(step);
    }
}

void ControllerWork::start_previous() {
    const Config config(state_.previous());
    auto steps = Transition(state_, config, config).file_steps();
    // The plan's own steps put the present files back, but only ours are ever taken away.
    std::erase_if(steps, [&](const Step& step) {
        return step.action == Action::remove_config && !contains(state_.record.owned, step.subject);
    });
    write_configs(steps);
    try {
        host_.take({Action::restart, slurmctld, "on its previous configuration"});
    } catch (Failure& failure) {
        touched_ = false;
        failure.diagnostics[0].now =
            fmt::format("The queue is unknown, so the change was not made. Mend this, or set {} to force.",
                        order_.brief.on_busy_variable);
        throw;
    }
    touched_ = false;
    state_.record.held = config.files;
    state_.record.writing = false;
    save_cluster_record(state_.record);
    refresh();
}

// What is owed is on record before the first file changes, so a run that is killed here is finished by the next.
void ControllerWork::write_configs(const Steps& steps) {
    auto& record = state_.record;
    const auto& daemon = state_.host.daemon(slurmctld);
    if (state_.held && record.held.empty()) {
        record.verified = *state_.held;
    }
    if (state_.held ||
        (record.held.empty() &&
         has_saved_state(state_.host, Config(state_.disk, Config::Depth::settings).value("StateSaveLocation")))) {
        record.held = state_.previous();
    }
    if (daemon.running && daemon.unrecorded_since > 0 && state_.held && !touched_) {
        auto host = load_host_record();
        const auto unit = read_unit(slurmctld);
        auto holds = Holdings(Config(*state_.held), daemon.release()).controller();
        holds.at_start[jwt_key_aspect] = lookup(daemon.holds.at_start, jwt_key_aspect);
        host.daemons[slurmctld] = {unit.invocation, unit.pid, holds};
        save_host_record(host);
    }
    if (const auto owed = listed_hosts(order_.brief.owed); !owed.empty()) {
        append(record.owed, owed);
        record.owed_since = epoch_seconds();
    }
    append(record.owned, order_.brief.owned);
    record.owned = sorted_unique(record.owned);
    std::vector<StagedFile> staged;
    for (const auto& step : steps) {
        if (step.action == Action::write_config) {
            staged.emplace_back(this_host(), config_path(state_.conf_path, step.subject),
                                from_base64(step.content).value_or(""), Access{step.owner, step.mode});
        }
    }
    // Files that only read differently leave nothing to load.
    record.writing = record.writing || std::ranges::any_of(order_.steps, loads_files) || !daemon.running;
    save_cluster_record(record);
    touched_ = result_.changed = true;
    for (auto& file : staged) {
        file.commit();
    }
    for (const auto& step : steps) {
        if (step.action == Action::remove_config) {
            remove_file(config_path(state_.conf_path, step.subject));
        }
    }
}

void ControllerWork::note_loaded() {
    auto& record = state_.record;
    const bool adopts = record.held.empty() && state_.held && !touched_;
    // A rollback gives a file that this run took over back to the site.
    record.owned = rolled_back_ ? order_.brief.owned_before : order_.brief.owned;
    // slurmctld has just read the disk, unless this only writes down what it already held.
    record.held =
        touched_ || !state_.held ? read_config_files(this_host(), state_.conf_path, record.owned) : *state_.held;
    record.verified = adopts ? record.held : record.verified;
    record.writing = false;
    save_cluster_record(record);
}

// Reading its files resets what an admin set with scontrol, and would reopen a partition closed for maintenance.
void ControllerWork::restore_partition_states(const Config& before, const PartitionStates& live) const {
    const auto declared = [](const Config& config, const std::string& name) {
        const auto state = lookup(lookup(config.partitions, name).fields, "state");
        return state.empty() ? "up" : lower(state);
    };
    std::optional<Config> after;
    for (auto [name, state] : live) {
        state = state_.record.fences.partitions.contains(name) ? state_.record.fences.partitions.at(name) : state;
        if (lower(state) == declared(before, name)) {
            continue;
        }
        after = after ? after : Config(state_.record.held);
        if (after->partition(name) != nullptr && declared(*after, name) == declared(before, name)) {
            SlurmClient(this_host(), *after).update({"PartitionName=" + name, "State=" + state});
        }
    }
}

std::string ControllerWork::roll_back(const Files& files, bool push) {
    spdlog::info("rolling back");
    const auto partitions = state_.partitions;
    try {
        refresh();
        const auto failed = std::exchange(next_, rollback_target(state_, files));
        state_.partitions = state_.serving ? state_.partitions : partitions;
        const Config from(state_.held ? *state_.held : failed);
        const Config to(next_);
        if (state_.serving) {
            const auto hazards = find_hazards(from, to, state_);
            const auto risks = find_risks(hazards, read_queue(state_, hazards));
            if (!risks.empty()) {
                return "The new configuration stays, since going back has a price: " + risks[0].text();
            }
        }
        const Transition transition(state_, from, to);
        auto steps = transition.file_steps();
        auto action = transition.daemon_steps();
        // A controller that never ran on the new folder left nothing there worth having.
        std::erase_if(action, [&](const Step& step) { return step.action == Action::copy_state && !state_.serving; });
        append(steps, action);
        if (push && !has_step(action, Action::reconfigure) && cutting_changes(from, to).empty()) {
            steps.push_back({Action::reconfigure, slurmctld, "to take the change back from the nodes"});
        }
        rolled_back_ = true;
        take_all(steps);
        note_loaded();
        result_.outcome.rolled_back = true;
        const SlurmClient client(this_host(), to);
        result_.facts = client.live_config().value_or(LiveConfig{}).facts();
        const auto jobs = client.queue().jobs;
        const auto running = std::ranges::count_if(jobs, &Job::is_allocated);
        return fmt::format("Rolled back: the previous configuration is live again, with {} running and {} pending.",
                           count_of(static_cast<std::size_t>(running), "job"), std::ssize(jobs) - running);
    } catch (const Failure& failure) {
        rolled_back_ = false;
        return "The rollback failed too. " + replace_all(failure.diagnostics[0].headline(), "{hosts}", context_.host);
    }
}

} // namespace slurmwright
