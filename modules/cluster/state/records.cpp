#include "cluster/state/records.hpp"

#include "slurm/hostlist.hpp"

namespace slurmwright {

void Fences::take_in_strays(const LiveNodes& live) {
    if (!empty()) {
        return;
    }
    for (const auto& [name, node] : live) {
        if (node.reason == fence_reason && node.is("DRAIN")) {
            nodes.push_back(name);
            renewed_at = 0;
        }
    }
}

void to_json(Json& json, const Deliveries& deliveries) {
    json = {{"copied", fold_hostlist(deliveries.copied)}, {"shared", fold_hostlist(deliveries.shared)}};
}

void from_json(const Json& json, Deliveries& deliveries) {
    deliveries = {sorted_unique(listed_hosts(json.value("copied", ""))),
                  sorted_unique(listed_hosts(json.value("shared", "")))};
}

} // namespace slurmwright
