#include "cluster/guard/hazard_list.hpp"

namespace slurmwright {

void HazardList::running_on(const Strings& nodes, const std::string& change, bool rehearsal_decides) {
    if (!nodes.empty()) {
        hazards.push_back(running_jobs_on(nodes, change));
        hazards.back().rehearsal_decides = rehearsal_decides;
    }
}

void HazardList::under_srun(const std::string& change, bool running_too, const Strings& nodes) {
    const auto threatens = [running_too, anywhere = nodes.empty(), set = NodeSet(nodes)](const Job& job,
                                                                                         const Workload&) {
        const auto& asks = *job.asks;
        const bool goes_elsewhere = !anywhere && !set.meets(asks.required_nodes) &&
                                    std::ssize(listed_hosts(asks.required_nodes)) >= asks.most_nodes;
        return asks.interactive && (running_too || !job.is_allocated()) && !goes_elsewhere;
    };
    hazards.push_back({.change = change, .threatens = threatens, .partitions = partition_names()});
}

Strings HazardList::partition_names() const {
    Strings names;
    std::ranges::transform(before_.partitions, std::back_inserter(names), [](auto& entry) { return entry.first; });
    return names;
}

Hazard running_jobs_on(const Strings& nodes, const std::string& change) {
    const auto threatens = [set = NodeSet(nodes)](const Job& job, const Workload&) {
        return job.is_allocated() && set.meets(job.nodes);
    };
    return {change, threatens, nodes};
}

std::vector<Hazard> find_hazards(const Config& before, const Config& after, const ControllerState& state,
                                 const GuardScope& scope) {
    HazardList list(before, after, state, scope);
    const bool reads_files = scope.reloads || before.files != after.files;
    if (reads_files) {
        list.add_those_of_reading();
    }
    if (!before.empty()) {
        list.add_those_of_nodes();
        list.add_those_of_settings();
    }
    for (const auto& [change, nodes] : scope.unsafe) {
        list.running_on(nodes, change);
    }
    if (auto stranding = reads_files && !before.empty() ? stranding_hazard(before, after, state) : std::nullopt) {
        list.hazards.push_back(std::move(*stranding));
    }
    return std::move(list.hazards);
}

} // namespace slurmwright
