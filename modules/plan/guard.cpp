#include "plan/guard.hpp"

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

} // namespace slurmwright
