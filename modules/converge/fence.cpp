#include "converge/fence.hpp"

#include "converge/verify.hpp"
#include "slurm/hostlist.hpp"

#include <span>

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
            return !node.name.empty() && !node.out_of_service() && !node.is("FUTURE") &&
                   (node.responds() || node.dormant());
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
    save_cluster_record(state.record);
    update_nodes(client, nodes, {"State=DRAIN", "Reason=" + fence_reason});
    for (const auto& name : sorted_unique(partitions)) {
        client.update({"PartitionName=" + name, "State=" + partition_state});
    }
}

} // namespace

void update_nodes(const SlurmClient& client, const Strings& nodes, const Strings& fields) {
    constexpr std::size_t batch = 400; // the kernel limits one argument to 128 KiB
    for (std::size_t first = 0; first < nodes.size(); first += batch) {
        const auto part = std::span(nodes).subspan(first, std::min(batch, nodes.size() - first));
        Strings arguments{"NodeName=" + fold_hostlist({part.begin(), part.end()})};
        append(arguments, fields);
        client.update(arguments);
    }
}

Guarded guard_change(ControllerState& state, const Config& after, const ControllerBrief& brief, Seconds waited) {
    constexpr Seconds one_call(5); // so that progress shows, and the lock is not held for days
    const Config before(state.previous());
    const auto hazards = find_hazards(before, after, state, brief.guard);
    if (hazards.empty()) {
        return {};
    }
    if (!state.serving) {
        throw Failure(Diagnostic{.summary = "Refused: slurmctld on {hosts} does not answer, so its queue is unknown.",
                                 .remedy = "Run again: the next plan starts it on its previous configuration first.",
                                 .kind = "refused"});
    }
    const auto client = client_for(state);
    const bool drains = brief.on_busy == OnBusy::drain;
    raise_fences(client, state, hazards, drains ? "DRAIN" : "INACTIVE");
    for (const Stopwatch clock{this_host()};; clock.pause(Seconds(1))) {
        const auto risks = find_risks(hazards, read_queue(state, hazards));
        const bool timed_out = drains && clock.elapsed() + waited > Seconds(brief.drain_timeout);
        auto refused = refusals(risks, timed_out ? OnBusy::refuse : brief.on_busy, brief.on_busy_variable);
        for (auto& refusal : refused) {
            refusal.cause = timed_out ? fmt::format("the drain did not end within its {} s", brief.drain_timeout) : "";
            refusal.remedy =
                timed_out ? "Run again later, raise the drain timeout, or cancel the jobs." : refusal.remedy;
            refusal.now = "Nothing was changed, and what this run drained is in service again.";
        }
        if (!refused.empty()) {
            const NodeWait back_in_service{.required = {}, .wished = state.record.fences.nodes};
            lift_fences(client, state.record);
            await_nodes(client, back_in_service);
            throw Failure(refused);
        }
        Guarded guarded;
        for (const auto& risk : risks) {
            (drains ? guarded.waiting_for : guarded.lost)
                .push_back(drains ? risk.change + " waits for " + risk.jobs() : risk.text());
        }
        if (guarded.waiting_for.empty() || clock.past(one_call)) {
            return guarded;
        }
    }
}

bool lift_fences(const SlurmClient& client, ClusterRecord& record) {
    if (record.fences.empty()) {
        return false;
    }
    const auto live = client.nodes();
    auto nodes = record.fences.nodes;
    std::erase_if(nodes, [&](const std::string& name) {
        const auto& node = lookup(live, name);
        return node.reason != fence_reason || !node.is("DRAIN") || node.invalid();
    });
    // RESUME would also bring back a node that went down meanwhile.
    update_nodes(client, nodes, {"State=UNDRAIN"});
    const auto partitions = client.partitions();
    for (const auto& [name, before] : record.fences.partitions) {
        if (const auto& now = lookup(partitions, name); now == "DRAIN" || now == "INACTIVE") {
            client.update({"PartitionName=" + name, "State=" + before});
        }
    }
    std::erase_if(record.fences.nodes, [&](const std::string& name) { return !lookup(live, name).invalid(); });
    record.fences.partitions.clear();
    save_cluster_record(record);
    return true;
}

} // namespace slurmwright
