#include "upkeep/backup/plan_jobs.hpp"

#include "slurm/hostlist.hpp"

#include <set>

namespace slurmwright::recovery {
namespace {

void tell_fate(Strings& lines, const JobIds& ids, std::string_view fate) {
    if (!ids.empty()) {
        lines.push_back(fmt::format("{}: {}", name_jobs(ids), fate));
    }
}

} // namespace

std::string name_jobs(const JobIds& ids) {
    constexpr std::size_t most = 20;
    Strings names;
    std::ranges::transform(ids, std::back_inserter(names), [](std::int64_t id) { return std::to_string(id); });
    return (ids.size() == 1 ? "job " : "jobs ") + prose_list(names, most);
}

Strings JobFates::losses() const {
    Strings lines;
    tell_fate(lines, restarted, "started after the backup; will be killed, and run again from the start");
    tell_fate(lines, killed, "running, but unknown to the backup; will be killed, and must be submitted again");
    return lines;
}

Strings JobFates::other_news() const {
    Strings lines;
    tell_fate(lines, going_on, "running since before the backup; will go on");
    tell_fate(lines, ended, "running in the backup, but on no node now; will be held, so as not to run twice unasked");
    tell_fate(lines, repeated, "pending in the backup, and run since; will run again");
    tell_fate(lines, forgotten, "pending, but unknown to the backup; must be submitted again");
    return lines;
}

JobFates foresee_jobs(const Config& config, const JobList& saved, const std::vector<HostSeen>& hosts,
                      const JobList& live, const JobIds& started_since) {
    std::map<std::int64_t, Strings> running;
    std::set<std::string> asked;
    for (const auto& host : hosts) {
        const auto* node = host.node_in(config);
        const auto& name = node != nullptr ? node->name : host.hostname;
        asked.insert(name);
        for (const auto id : host.jobs) {
            running[id].push_back(name);
        }
    }
    // An allocation of salloc has no process on its nodes between its steps.
    for (const auto& job : live.running) {
        append(running[job.id], listed_hosts(job.nodes));
    }
    JobFates fates;
    std::set<std::int64_t> known(saved.pending.begin(), saved.pending.end());
    const auto was_pending = known;
    std::map<std::int64_t, Strings> ran_on;
    for (const auto& job : saved.running) {
        known.insert(job.id);
        ran_on[job.id] = sorted_unique(listed_hosts(job.nodes));
    }
    for (const auto& [id, nodes] : ran_on) {
        if (!running.contains(id) &&
            std::ranges::all_of(nodes, [&](const auto& node) { return asked.contains(node); })) {
            fates.ended.push_back(id);
        }
    }
    for (const auto& [id, nodes] : running) {
        fates.last_id = id;
        if (ran_on.contains(id) && std::ranges::includes(ran_on.at(id), sorted_unique(nodes))) {
            fates.going_on.push_back(id);
        } else {
            (known.contains(id) ? fates.restarted : fates.killed).push_back(id);
            append(fates.busy_nodes, nodes);
        }
    }
    for (const auto id : std::set(started_since.begin(), started_since.end())) {
        if (was_pending.contains(id) && !running.contains(id)) {
            fates.repeated.push_back(id);
        }
    }
    for (const auto id : std::set(live.pending.begin(), live.pending.end())) {
        fates.last_id = std::max(fates.last_id, id);
        if (!known.contains(id)) {
            fates.forgotten.push_back(id);
        }
    }
    return fates;
}

} // namespace slurmwright::recovery
