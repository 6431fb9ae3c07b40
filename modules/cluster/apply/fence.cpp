#include "cluster/apply/fence.hpp"

#include "cluster/observe/records.hpp"
#include "health/nodes.hpp"

namespace slurmwright {
namespace {

// How a later run knows our drains from an admin's.
const std::string fence_reason = "Slurmwright: held for a configuration change";

void raise_fences(const SlurmClient& client, ControllerState& state, const std::vector<Hazard>& hazards,
                  const std::string& partition_state) {
    Strings nodes;
    Strings partitions;
    auto& fences = state.record.fences;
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

// Slurm accepts a job that asks for a drained node, or for anything else that is about to go, and even for a node
// outside its partition. Only a closed partition turns it away.
Strings partitions_open_to_harm(const std::vector<Hazard>& hazards, const Config& before, const Config& after) {
    const bool all = std::ranges::any_of(hazards, &Hazard::needs_closed_queue);
    Strings names;
    for (const auto& [name, partition] : before.partitions) {
        if (const auto* kept = after.partition(name);
            kept != nullptr && (all || !std::ranges::includes(kept->nodes, partition.nodes))) {
            names.push_back(name);
        }
    }
    return names;
}

} // namespace

Guarded guard_change(System& system, ControllerState& state, const Config& after, const Order& order, Seconds waited) {
    const auto& change = order.controller;
    const auto& before = Config::of(state.previous());
    const auto hazards = find_hazards(before, after, state, change.guard);
    if (hazards.empty()) {
        return {};
    }
    if (!state.serving) {
        throw Failure(Diagnostic{.summary = "Refused: slurmctld on {hosts} does not answer, so its queue is unknown.",
                                 .remedy = "Run again: the next plan starts it on its previous configuration first.",
                                 .kind = "refused"});
    }
    auto& fences = state.record.fences;
    if (!may_lift(fences, order.run, change)) {
        throw Failure(another_run_drains(fences));
    }
    fences.owner = order.run.id;
    fences.play = order.run.play;
    fences.renewed_at = static_cast<std::int64_t>(system.now());
    const bool drains = change.on_busy == OnBusy::drain;
    const auto client = client_for(system, state);
    raise_fences(client, state, hazards, drains ? "DRAIN" : "INACTIVE");

    auto risks = risks_now(system, state, hazards);
    // These take no job at all, so they close only once nothing is in the way. Loading the files opens them again.
    if (const auto closing = partitions_open_to_harm(hazards, before, after);
        !closing.empty() && risks.empty() && order.wave == Wave::controller && change.on_busy != OnBusy::force) {
        raise_fences(client, state, {{.partitions = closing}}, "DRAIN");
        risks = risks_now(system, state, hazards);
    }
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
    // RESUME would also bring back a node that went down meanwhile.
    update_nodes(client, nodes, {"State=UNDRAIN"});
    const auto partitions = client.partitions();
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
    for (const auto& [name, state] : client.partitions()) {
        if (const auto& wanted = lookup(record.partition_states, name); !wanted.empty() && wanted != state) {
            client.update({"PartitionName=" + name, "State=" + wanted});
        }
    }
    record.partition_states.clear();
    save_cluster_record(client.system(), record);
}

} // namespace slurmwright
