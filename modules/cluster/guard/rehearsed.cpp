// Compares a rehearsal with the live cluster.
#include "cluster/guard/guard.hpp"
#include "slurm/hostlist.hpp"

namespace slurmwright {
namespace {

bool has_ended(const Job& job) {
    static const Strings endings{"BOOT_FAIL", "CANCELLED", "COMPLETING", "DEADLINE", "FAILED",
                                 "NODE_FAIL", "PREEMPTED", "REQUEUED",   "TIMEOUT"};
    return contains(endings, job.state);
}

std::string with_reason(const std::string& text, const Job& job) {
    return job.reason.empty() ? text : fmt::format("{} ({})", text, shortened(job.reason, 80));
}

// Those that serve now, and that the rehearsal has lost or set down.
Strings nodes_taken_down(const LiveNodes& live, const LiveNodes& rehearsed) {
    const auto is_down = [](const LiveNode& node) { return node.name.empty() || node.is("DOWN") || node.dormant(); };
    Strings names;
    for (const auto& [name, node] : live) {
        if (!is_down(node) && is_down(lookup(rehearsed, name))) {
            names.push_back(name);
        }
    }
    return names;
}

} // namespace

Fate Workload::fate_of(const Job& job) const {
    if (!rehearsed || job.state == "COMPLETING") {
        return {};
    }
    const auto found = rehearsed->jobs.find(job.number);
    if (found == rehearsed->jobs.end()) {
        // The tasks of an array get records of their own long after it was submitted.
        const bool was_saved = job.submitted <= rehearsed->complete_until && !contains(job.id, "_");
        return {.loss = was_saved ? "slurmctld forgot them" : ""};
    }
    const auto& twin = found->second;
    if (twin.restarts < job.restarts) {
        return {};
    }
    if (twin.restarts > job.restarts) {
        return {.loss = "slurmctld ended and requeued them"};
    }
    if (has_ended(twin) && twin.state != job.state) {
        return {.loss = with_reason("slurmctld ended them", twin)};
    }
    if (twin.is_allocated() != job.is_allocated()) {
        return {};
    }
    // Any other hold is a person's, who has since released the job.
    if (twin.held && !job.held && (twin.reason == "BadConstraints" || twin.reason.starts_with("Invalid"))) {
        return {.loss = with_reason("slurmctld held them", twin)};
    }
    return {.kept = &twin};
}

Strings lost_reservations(const Workload& workload) {
    Strings names;
    for (const auto& reservation : workload.reservations) {
        if (workload.rehearsed &&
            std::ranges::count(workload.rehearsed->reservations, reservation.name, &Reservation::name) == 0) {
            names.push_back(reservation.name);
        }
    }
    return names;
}

Hazard rehearsed_hazard(const Workload& workload, const LiveNodes& live) {
    const auto down = workload.rehearsed ? nodes_taken_down(live, workload.rehearsed->nodes) : Strings{};
    const auto why = [on_them = running_jobs_on(down, "").threatens, gone = lost_reservations(workload),
                      list = shortened(fold_hostlist(down))](const Job& job, const Workload& all) -> std::string {
        const auto fate = all.fate_of(job);
        if (!fate.loss.empty()) {
            return fate.loss + " in the rehearsal";
        }
        if (fate.is_unknown() && on_them(job, all)) {
            return fmt::format("slurmctld lost {} in the rehearsal", list);
        }
        return !job.is_allocated() && contains(gone, job.asks->reservation)
                   ? fmt::format("slurmctld dropped their reservation {} in the rehearsal", job.asks->reservation)
                   : "";
    };
    Hazard hazard{.change = "This change", .nodes = down, .why = why};
    for (const auto& job : workload.jobs) {
        if (job.is_allocated() && !workload.fate_of(job).loss.empty()) {
            append(hazard.nodes, listed_hosts(job.nodes));
        }
    }
    hazard.nodes = sorted_unique(std::move(hazard.nodes));
    return hazard;
}

} // namespace slurmwright
