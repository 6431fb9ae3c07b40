#include "cluster/apply/fence.hpp"

#include "cluster/observe/lookout.hpp"
#include "cluster/observe/records.hpp"
#include "health/nodes.hpp"

#include <spdlog/spdlog.h>

namespace slurmwright {
namespace {

void raise_fences(const SlurmClient& client, ControllerState& state, const Order& order,
                  const std::vector<Hazard>& hazards, const std::string& partition_state) {
    Strings nodes;
    Strings partitions;
    auto& fences = state.record.fences;
    if (!may_lift(fences, order.run, order.controller)) {
        throw Failure(another_run_drains(fences));
    }
    fences.owner = order.run.id;
    fences.play = order.run.play;
    fences.renewed_at = static_cast<std::int64_t>(client.system().now());
    for (const auto& hazard : hazards) {
        std::ranges::copy_if(hazard.nodes, std::back_inserter(nodes), [&](const std::string& name) {
            const auto& node = lookup(state.nodes, name);
            // One that is silent now may register, and be given a job, at any moment.
            return !node.name.empty() && !node.out_of_service() && !node.is("FUTURE");
        });
        for (const auto& name : hazard.partitions) {
            const auto& now = lookup(state.partitions, name);
            // One that an admin closed stays as it is.
            if (now == "UP" || (fences.partitions.contains(name) && !now.empty() && now != partition_state)) {
                fences.partitions.emplace(name, now);
                partitions.push_back(name);
            }
        }
    }
    append(fences.nodes, nodes);
    fences.nodes = sorted_unique(fences.nodes);
    // Recorded first, so that the next run lifts them if this one is killed.
    save_cluster_record(client.system(), state.record);
    update_nodes(client, nodes, {"State=DRAIN", "Reason=" + fence_reason});
    for (const auto& name : sorted_unique(partitions)) {
        client.update({"PartitionName=" + name, "State=" + partition_state});
    }
}

bool ends_by_waiting(const std::vector<Risk>& risks) {
    return !risks.empty() && std::ranges::all_of(risks, &Risk::ends_by_waiting);
}

// Raises the fences, and returns what is at risk behind them.
std::vector<Risk> look_under_fences(System& system, ControllerState& state, const Config& after, const Order& order,
                                    Seconds waited) {
    const auto& change = order.controller;
    Lookout lookout(system, state, Config::of(state.previous()), after, change);
    const auto& hazards = lookout.hazards();
    const bool holds_back = !std::ranges::all_of(hazards, &Hazard::unfenced);
    if (!state.serving && holds_back) {
        throw Failure(Diagnostic{.summary = "Refused: slurmctld on {hosts} does not answer, so its queue is unknown.",
                                 .remedy = "Run again: the next plan starts it on its previous configuration first.",
                                 .kind = "refused"});
    }
    if (!state.serving) {
        return {};
    }
    const auto client = client_for(system, state);
    const std::string closed = change.on_busy == OnBusy::drain ? "DRAIN" : "INACTIVE";
    const auto known = hazards.size();
    if (holds_back) {
        raise_fences(client, state, order, hazards, closed);
    }
    // While the table still names jobs to wait for, a rehearsal every few seconds would add nothing.
    if (auto risks = waited > Seconds(0) ? lookout.look_again() : std::vector<Risk>{}; ends_by_waiting(risks)) {
        return risks;
    }
    auto risks = lookout.look();
    for (const auto& warning : lookout.warnings) {
        spdlog::log(change.guard.cleared.empty() && waited == Seconds(0) ? spdlog::level::warn : spdlog::level::info,
                    "{}", warning);
    }
    if (hazards.size() > known && ends_by_waiting(risks) && change.on_busy == OnBusy::drain) {
        raise_fences(client, state, order, {hazards.back()}, closed);
    }
    // These take no job at all, so they close only once nothing is in the way. Loading the files opens them again.
    Strings closing;
    for (const auto& hazard : hazards) {
        append(closing, hazard.closes);
    }
    if (!closing.empty() && risks.empty() && order.wave == Wave::controller && change.on_busy != OnBusy::force) {
        raise_fences(client, state, order, {{.partitions = closing}}, "DRAIN");
        risks = lookout.look_again();
    }
    return risks;
}

// RESUME would also bring back a node that went down meanwhile.
void undrain(const SlurmClient& client, Strings nodes) {
    while (!nodes.empty()) {
        try {
            update_nodes(client, nodes, {"State=UNDRAIN"});
            return;
        } catch (const Failure&) {
            // Of a node that it has not heard from yet, slurmctld lifts the drain and still reports an error.
            const auto live = client.nodes();
            if (std::erase_if(nodes, [&](const std::string& name) { return !lookup(live, name).is("DRAIN"); }) == 0) {
                throw;
            }
        }
    }
}

} // namespace

Guarded guard_change(System& system, ControllerState& state, const Config& after, const Order& order, Seconds waited) {
    const auto& change = order.controller;
    const auto risks = look_under_fences(system, state, after, order, waited);
    const bool drains = change.on_busy == OnBusy::drain;
    const bool timed_out = drains && waited > Seconds(change.drain_timeout);
    auto refused = refusals(risks, timed_out ? OnBusy::refuse : change.on_busy, change.on_busy_variable);
    for (auto& refusal : refused) {
        if (timed_out) {
            refusal.cause = fmt::format("the drain did not end within its {} s", change.drain_timeout);
            refusal.remedy = "Run again later, raise the drain timeout, or cancel the jobs.";
        }
    }
    Findings{.errors = refused}.throw_errors();
    Guarded guarded;
    for (const auto& risk : risks) {
        (drains ? guarded.waiting_for : guarded.lost)
            .push_back(drains ? risk.change + " waits for " + risk.jobs() : risk.text());
    }
    return guarded;
}

void hold_nodes(System& system, ControllerState& state, const Order& order, const Strings& nodes) {
    raise_fences(client_for(system, state), state, order, {{.nodes = nodes}}, "");
}

bool may_lift(const Fences& fences, const RunSettings& run, const ControllerChange& change) {
    return fences.empty() || fences.owner == run.id || fences.lease() == change.abandoned_fences;
}

void lift_fences(const SlurmClient& client, ClusterRecord& record, const Strings& kept) {
    const auto live = client.nodes();
    const auto stays = [&](const std::string& name) {
        return lookup(live, name).invalid() || (live.contains(name) && std::ranges::binary_search(kept, name));
    };
    auto nodes = record.fences.nodes;
    std::erase_if(nodes, [&](const std::string& name) {
        const auto& node = lookup(live, name);
        return node.reason != fence_reason || !node.is("DRAIN") || stays(name);
    });
    undrain(client, nodes);
    const auto partitions = states_of(client.partitions());
    for (const auto& [name, before] : record.fences.partitions) {
        const auto& now = lookup(partitions, name);
        if ((now == "DRAIN" || now == "INACTIVE") && lower(now) != Config::of(record.loaded).partition_state(name)) {
            client.update({"PartitionName=" + name, "State=" + before});
        }
    }
    std::erase_if(record.fences.nodes, [&](const std::string& name) { return !stays(name); });
    record.fences.partitions.clear();
    record.fences.renewed_at = 0; // what is left is any run's to lift
    save_cluster_record(client.system(), record);
}

void restore_partition_states(const SlurmClient& client, ClusterRecord& record) {
    if (record.partition_states.empty()) {
        return;
    }
    for (const auto& [name, state] : states_of(client.partitions())) {
        if (const auto& wanted = lookup(record.partition_states, name); !wanted.empty() && wanted != state) {
            client.update({"PartitionName=" + name, "State=" + wanted});
        }
    }
    record.partition_states.clear();
    save_cluster_record(client.system(), record);
}

} // namespace slurmwright
