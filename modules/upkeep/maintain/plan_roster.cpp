#include "upkeep/maintain/plan_roster.hpp"

#include "slurm/hostlist.hpp"

#include <set>

namespace slurmwright::maintain {
namespace {

constexpr std::int64_t seconds_in_a_day = 86400;

void refuse_beside_a_live_run(const Request& request, const Run& earlier, std::int64_t now) {
    if (earlier.renewed_at == 0 || request.takes_over) {
        return;
    }
    // A run shows a sign of life every few seconds while it waits, and none while the site's tasks run.
    constexpr std::int64_t lease_while_waiting = 120;
    const auto lease = earlier.names(Stage::working).empty() ? lease_while_waiting : seconds_in_a_day;
    const bool is_in_sight = !earlier.owner.machine.empty() && earlier.owner.machine == request.owner.machine;
    const auto silence = now - earlier.renewed_at;
    if (is_in_sight ? contains(request.other_plays, earlier.owner.play) : silence < lease) {
        throw Failure(Diagnostic{
            .summary = "Refused: another run of maintain is under way.",
            .cause = fmt::format("it was started on {} Ansible host, and last spoke to the controller {} s ago",
                                 is_in_sight ? "this" : "another", silence),
            .remedy = is_in_sight ? "Wait for it, or end it."
                                  : "Wait for it. If you know that it was killed, set maintain_take_over=true.",
            .kind = "refused"});
    }
}

// As slurmd would choose. Of a host that does not answer, only its name in the inventory is known.
std::string node_of(const SeenHost& host, const Config& config, const LiveNodes& nodes) {
    if (!host.node.empty()) {
        return host.node;
    }
    for (const auto& name : {host.hostname, host.host, short_name(host.host)}) {
        if (const auto* node = name.empty() ? nullptr : config.node_on_host(name)) {
            return node->name;
        }
        if (nodes.contains(name)) {
            return name;
        }
    }
    return "";
}

std::set<std::string> nodes_in(const LivePartitions& partitions) {
    std::set<std::string> names;
    for (const auto& [name, fields] : partitions) {
        const auto listed = listed_hosts(lookup(fields, "nodes"));
        names.insert(listed.begin(), listed.end());
    }
    return names;
}

// Such a host would be worked on under the jobs of its other nodes.
void refuse_shared_hosts(const std::map<std::string, NodeRecord>& chosen, const Config& config) {
    std::map<std::string, Strings> by_hostname;
    for (const auto& node : config.nodes) {
        by_hostname[node.hostname.empty() ? node.name : node.hostname].push_back(node.name);
    }
    for (const auto& [hostname, names] : by_hostname) {
        if (names.size() > 1 && std::ranges::any_of(names, [&](const auto& name) { return chosen.contains(name); })) {
            throw Failure(Diagnostic{
                .summary = fmt::format("Refused: the nodes {} share the host {}.", fold_hostlist(names), hostname),
                .remedy = "Leave that host out with --limit.",
                .kind = "refused"});
        }
    }
}

// The play's compute nodes. What is amiss with its other hosts goes to `remarks`.
std::map<std::string, NodeRecord> choose_nodes(const Request& request, const Config& config,
                                               const std::set<std::string>& compute, const Look& look,
                                               Diagnostics& remarks) {
    std::map<std::string, NodeRecord> chosen;
    Diagnostics bad_input;
    for (const auto& host : request.hosts) {
        const auto name = node_of(host, config, look.nodes);
        const bool is_lost = host.hostname.empty();
        auto faults = host.faults;
        for (auto& fault : faults) {
            fault.hosts = {host.host};
        }
        if (!faults.empty() && faults[0].kind == "invalid_input" && (is_lost || compute.contains(name))) {
            append(bad_input, faults);
        } else if (compute.contains(name)) {
            chosen.try_emplace(name, NodeRecord{.name = name,
                                                .host = host.host,
                                                .recipe = host.recipe,
                                                .stage = is_lost ? Stage::unreachable : Stage::todo,
                                                .since = look.now,
                                                .serves_cluster = contains(host.daemons, "slurmctld") ||
                                                                  contains(host.daemons, "slurmdbd"),
                                                .faults = faults});
        } else if (name.empty() && is_lost) {
            append(remarks, faults);
        } else if (name.empty() && contains(host.daemons, "slurmd")) {
            remarks.push_back({.summary = "slurmd runs on {hosts}, but the controller has no node of that name.",
                               .remedy = "Leave the hosts of other clusters out with --limit.",
                               .hosts = {host.host}});
        }
    }
    Findings{.errors = bad_input}.throw_errors();
    // While a node has no host, any host that we could not place may be that node.
    for (auto& remark : remarks) {
        remark.severity = chosen.size() < compute.size() ? Severity::error : Severity::warning;
    }
    return chosen;
}

void carry_over(const NodeRecord& before, const Look& look, std::map<std::string, NodeRecord>& nodes) {
    const bool is_done = before.stage == Stage::done && look.standing(before.name) != Standing::touched;
    // A run under --limit keeps the place of an unfinished one for the other nodes.
    const auto [found, is_left_out] = nodes.try_emplace(before.name, NodeRecord{.name = before.name});
    auto& node = found->second;
    if (is_left_out || (is_done && (node.recipe == before.recipe || node.stage == Stage::unreachable))) {
        node.stage = is_done ? Stage::done : Stage::todo;
        node.recipe = before.recipe;
        node.since = before.since;
        node.faults.clear();
    }
}

} // namespace

Run plan_run(const Request& request, const Run& earlier, const Config& config, const LivePartitions& partitions,
             const Look& look) {
    Run run{.owner = request.owner, .began = look.now, .renewed_at = look.now, .progress_at = look.now};
    auto nodes = choose_nodes(request, config, nodes_in(partitions), look, run.remarks);
    run.limits = limits_for(request.bounds, nodes.size());
    if (request.resume_days < 0) {
        Findings findings;
        findings.error("maintain_resume_days", "must be a number of days from 0 up.");
        findings.throw_errors();
    }
    if (nodes.empty()) {
        throw Failure(Diagnostic{.summary = "No host of the play is a compute node.",
                                 .remedy = "Let slurm_hosts and --limit take in a host whose node is in a partition."});
    }
    refuse_shared_hosts(nodes, config);
    refuse_beside_a_live_run(request, earlier, look.now);

    for (const auto& before : earlier.nodes) {
        if ((look.now - before.since) / seconds_in_a_day < request.resume_days) {
            carry_over(before, look, nodes);
        }
    }
    for (auto& [name, node] : nodes) {
        run.nodes.push_back(std::move(node));
    }
    return run;
}

bool is_complete(const Run& run, const Look& look) {
    return std::ranges::all_of(
        run.nodes, [&](const NodeRecord& node) { return node.stage == Stage::done || is_excused(node, look); });
}

} // namespace slurmwright::maintain
