#include "cluster/guard/guard.hpp"

#include "slurm/hostlist.hpp"

namespace slurmwright {

std::vector<Risk> find_risks(const std::vector<Hazard>& hazards, const Queue& queue) {
    std::vector<Risk> risks;
    for (const auto& hazard : hazards) {
        Risk risk{.change = hazard.change};
        for (const auto& job : queue.jobs) {
            if (hazard.threatens(job, queue)) {
                (job.is_allocated() ? risk.running : risk.pending).push_back(fmt::format("{} ({})", job.id, job.user));
            }
        }
        // A closed partition still runs what it holds. A drained node does not.
        risk.ends_by_waiting = risk.pending.empty() || !hazard.partitions.empty();
        if (!risk.running.empty() || !risk.pending.empty()) {
            risks.push_back(std::move(risk));
        }
    }
    return risks;
}

Diagnostics refusals(const std::vector<Risk>& risks, OnBusy on_busy, const std::string& variable) {
    Diagnostics refused;
    for (const auto& risk : risks) {
        if (on_busy == OnBusy::force || (on_busy == OnBusy::drain && risk.ends_by_waiting)) {
            continue;
        }
        const auto remedy =
            risk.ends_by_waiting
                ? fmt::format("Wait for the jobs, or set {} to drain (wait for them here) or force (lose them).",
                              variable)
                : fmt::format("Cancel the pending jobs, change them with `scontrol update job`, or let them run first. "
                              "{}: force loses them.",
                              variable);
        refused.push_back({.summary = "Refused: " + risk.text(), .remedy = remedy, .kind = "refused"});
    }
    return refused;
}

Diagnostic another_run_drains(const Fences& fences) {
    Strings held = fences.nodes.empty() ? Strings{} : Strings{shortened(fold_hostlist(fences.nodes))};
    for (const auto& [name, state] : fences.partitions) {
        held.push_back("the partition " + name);
    }
    return {.summary = "Refused: another run is changing the cluster of {hosts}.",
            .cause = fmt::format("it keeps new jobs off {}", prose_list(held)),
            .remedy = "Let that run end, then run this play again.",
            .kind = superseded};
}

Diagnostics refuse_lost_state(const ControllerState& state, const Config& before, const Config& after, Strings signs,
                              const std::string& override) {
    const auto path = after.value("StateSaveLocation");
    const auto& folder = state.state_folder(after);
    const auto& old_folder = state.state_folder(before);
    // A controller that runs may be too young to have saved anything, but it cannot do without its folder.
    const bool has_state = state.daemon().running ? old_folder.exists || before.empty()
                                                  : state.serving || folder.has_state || old_folder.has_state;
    if (!state.record.loaded.empty()) {
        signs.emplace_back("slurmctld has served a cluster on this host");
    }
    Diagnostic refusal{.cause = "a controller that starts without its state forgets the queue, and kills running jobs",
                       .remedy = fmt::format("Mount the volume that holds StateSaveLocation. To start with an empty "
                                             "queue, set {}.",
                                             override),
                       .kind = "refused"};
    if (!has_state && !signs.empty()) {
        refusal.summary = fmt::format("Refused: {} on {{hosts}} holds no saved state, but {}.", path, signs[0]);
    } else if (!folder.missing_volume.empty() && !folder.has_state) {
        refusal.summary = fmt::format("Refused: {} on {{hosts}} belongs on the volume {}, which is not mounted.", path,
                                      folder.missing_volume);
    } else {
        return {};
    }
    return {refusal};
}

} // namespace slurmwright
