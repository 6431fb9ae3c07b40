#include "upkeep/node_state.hpp"

#include "cluster/guard/guard.hpp"
#include "diagnose/report.hpp"
#include "health/nodes.hpp"
#include "slurm/hostlist.hpp"

namespace slurmwright {
namespace {

template <class Wanted>
Strings select_nodes(const LiveNodes& live, const Strings& nodes, Wanted wanted) {
    Diagnostics unknown;
    Strings selected;
    for (const auto& name : nodes) {
        if (!live.contains(name)) {
            unknown.push_back(explain_node(name, nullptr).value_or(Diagnostic{}));
        } else if (wanted(live.at(name))) {
            selected.push_back(name);
        }
    }
    if (!unknown.empty()) {
        throw Failure(unknown);
    }
    return selected;
}

} // namespace

Strings drain_nodes(const SlurmClient& client, const Strings& nodes, const std::string& reason, bool check_only) {
    auto changed = select_nodes(client.nodes(), nodes, [](const LiveNode& node) { return !node.is("DRAIN"); });
    update_nodes(client, check_only ? Strings{} : changed, {"State=DRAIN", "Reason=" + reason});
    return changed;
}

Strings resume_nodes(const SlurmClient& client, const Strings& nodes, const std::string& reason, bool check_only) {
    Diagnostics invalid;
    auto changed = select_nodes(client.nodes(), nodes, [&](const LiveNode& node) {
        if (node.invalid()) {
            invalid.push_back(explain_node(node.name, &node).value_or(Diagnostic{}));
        }
        return node.out_of_service() && (reason.empty() || node.reason == reason);
    });
    if (!invalid.empty()) {
        throw Failure(invalid);
    }
    update_nodes(client, check_only ? Strings{} : changed, {"State=RESUME"});
    return changed;
}

void wait_for_jobs(const SlurmClient& client, const Strings& nodes, Seconds limit) {
    const auto hazard = running_jobs_on(nodes, "");
    for (const Stopwatch clock(client.system());; clock.pause(Seconds(5))) {
        const auto risks = find_risks({hazard}, {client.queue()});
        if (risks.empty()) {
            return;
        }
        if (clock.past(limit)) {
            throw Failure(Diagnostic{.summary = fmt::format("After {:.0f} s, {} still has {}.", limit.count(),
                                                            fold_hostlist(nodes), risks[0].jobs()),
                                     .remedy = "Run again later, raise timeout, or cancel the jobs.",
                                     .now = "The nodes stay drained.",
                                     .kind = "busy"});
        }
    }
}

} // namespace slurmwright
