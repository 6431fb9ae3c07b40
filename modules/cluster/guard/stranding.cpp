// Slurm keeps a waiting job that it can never start, so no rehearsal shows one. A job is stranded if the cluster could
// start it before the change, and cannot afterwards.
#include "cluster/guard/guard.hpp"
#include "cluster/guard/offer.hpp"

#include <array>

namespace slurmwright {
namespace {

// Any job that the first kind of node takes, the second takes too.
bool gives_as_much(const NodeOffer& old, const NodeOffer& node) {
    return node.cpus >= old.cpus && node.memory_mb >= old.memory_mb && node.disk_mb >= old.disk_mb &&
           node.geometry.sockets >= old.geometry.sockets && node.geometry.cores >= old.geometry.cores &&
           node.geometry.threads >= old.geometry.threads && std::ranges::includes(node.features, old.features) &&
           std::ranges::all_of(old.gres,
                               [&](const auto& gres) { return lookup(node.gres, gres.first) >= gres.second; });
}

bool loses_nodes(const PartitionOffer& old, const PartitionOffer& partition) {
    return std::ranges::any_of(old.nodes, [&](const auto& had) {
        if (std::ranges::includes(lookup(partition.nodes, had.first), had.second)) {
            return false;
        }
        Strings kept;
        for (const auto& [node, names] : partition.nodes) {
            append(kept, gives_as_much(had.first, node) ? names : Strings{});
        }
        return !std::ranges::includes(sorted_unique(std::move(kept)), had.second);
    });
}

// The settings that could turn away a job which the old ones took.
Strings stricter_settings(const PartitionOffer& old, const PartitionOffer& partition) {
    static const Strings harmless{"DefaultTime", "GraceTime", "Hidden", "PriorityJobFactor", "PriorityTier"};
    Strings keys;
    for (const auto& [key, value] : partition.settings) {
        const auto& had = lookup(old.settings, key);
        const auto items = words(value, ",");
        const auto old_items = words(had, ",");
        const bool is_wider = key.starts_with("Max")     ? partition.limit(key) > old.limit(key)
                              : key.starts_with("Allow") ? std::ranges::includes(items, old_items)
                              : key.starts_with("Deny")  ? std::ranges::includes(old_items, items)
                                                         : partition.limit(key) < old.limit(key);
        if (value != had && !contains(harmless, key) && (had.empty() || !is_wider)) {
            keys.push_back(key);
        }
    }
    for (const auto* key : {"MaxMemPerCPU", "MaxMemPerNode"}) {
        if (partition.settings.contains(key) && partition.first_memory_mb > old.first_memory_mb) {
            keys.emplace_back(key);
        }
    }
    // A job that asked for no memory gets the new default, or without one a whole node's.
    for (const auto* key : {"DefMemPerCPU", "DefMemPerNode"}) {
        if (lookup(old.settings, key) != lookup(partition.settings, key)) {
            keys.emplace_back(key);
        }
    }
    return keys;
}

std::string lacking_licenses(const Offer& offer, const Counts& local, const std::string& list) {
    for (const auto& [name, count] : resource_counts(list)) {
        // Any other is on a server, and no file takes it away. With | the job takes any one.
        if (local.contains(name) && lookup(offer.licenses, name) < (contains(list, "|") ? 1 : count)) {
            return name;
        }
    }
    return "";
}

class Stranding {
public:
    Stranding(Offer before, Offer after) : before_(std::move(before)), after_(std::move(after)) {}

    // Without its `why`. It closes no partition if every job that fits now will fit afterwards.
    [[nodiscard]] Hazard outline() const {
        const auto is_new = [&](const char* flag) { return after_.enforces(flag) && !before_.enforces(flag); };
        const bool enforces_more = std::ranges::any_of(std::array{"associations", "limits", "qos", "wckeys"}, is_new);
        const bool all = enforces_more || (after_.counts_memory && !before_.counts_memory) ||
                         std::ranges::any_of(before_.licenses, [&](const auto& license) {
                             return lookup(after_.licenses, license.first) < license.second;
                         });
        Hazard hazard{.change = "This change", .needs = {.accounts = enforces_more}};
        for (const auto& [name, partition] : after_.partitions) {
            if (!before_.partitions.contains(name)) {
                continue;
            }
            const auto& old = before_.partitions.at(name);
            auto keys = stricter_settings(old, partition);
            for (const auto* key : {"AllowAccounts", "AllowQos", "DenyAccounts", "DenyQos"}) {
                if (before_.has_accounting != after_.has_accounting && partition.settings.contains(key)) {
                    keys.emplace_back(key);
                }
            }
            const bool shrinks = loses_nodes(old, partition);
            if (all || shrinks || !keys.empty() || (old.runs_jobs && !partition.runs_jobs)) {
                hazard.closes.push_back(name);
                hazard.needs.held_gres |= shrinks && has_gres(old);
                hazard.needs.groups |= partition.settings.contains("AllowGroups");
                hazard.needs.accounts |= std::ranges::any_of(keys, [](const std::string& key) {
                    return key.ends_with("Accounts") || lower(key).ends_with("qos");
                });
            }
        }
        return hazard;
    }

    std::string why(const Job& job, const Workload& workload) {
        if (job.state != "PENDING") {
            return "";
        }
        // What the user left open, the rehearsal has filled in anew.
        const auto* twin = workload.fate_of(job).kept;
        const auto& rehearsed = *(twin != nullptr ? twin : &job)->asks;
        const std::tuple key(job.asks, rehearsed.minutes, rehearsed.most_nodes);
        if (const auto found = judged_.find(key); found != judged_.end()) {
            return found->second;
        }
        auto later = *job.asks;
        later.minutes = rehearsed.minutes;
        later.most_nodes = rehearsed.most_nodes;
        const bool fits_now = obstacle(before_, *job.asks, workload).empty();
        return judged_.emplace(key, fits_now ? later_obstacle(later, workload) : "").first->second;
    }

private:
    static bool has_gres(const PartitionOffer& partition) {
        return std::ranges::any_of(partition.nodes, [](const auto& some) { return !some.first.gres.empty(); });
    }

    // No command tells a job that asked for the default memory from one that asked for none, and gets the new default.
    [[nodiscard]] std::string later_obstacle(JobRequest asks, const Workload& workload) const {
        auto why = obstacle(after_, asks, workload);
        if (after_.enforces("wckeys") && !before_.enforces("wckeys") && why.empty()) {
            return "WCKeys are enforced, and theirs are unknown";
        }
        const auto name = asks.partitions.substr(0, asks.partitions.find(','));
        const auto default_memory = [&](const Offer& offer) {
            const auto& partition = lookup(offer.partitions, name);
            return std::max(partition.limit("DefMemPerCPU"), partition.limit("DefMemPerNode"));
        };
        if (!why.empty() || asks.memory_mb != default_memory(before_)) {
            return why;
        }
        asks.memory_mb = default_memory(after_);
        asks.memory_is_per_cpu = lookup(after_.partitions, name).limit("DefMemPerCPU") > 0;
        why = obstacle(after_, asks, workload);
        return why.empty() ? "" : why + ", by the new default";
    }

    // Why the job can never start, or nothing.
    [[nodiscard]] std::string obstacle(const Offer& offer, const JobRequest& asks, const Workload& workload) const {
        const auto* reservation = workload.reservation(asks.reservation);
        if (auto name = lacking_licenses(offer, before_.licenses, asks.licenses); !name.empty()) {
            return fmt::format("they ask for more of the licence {} than there is", name);
        }
        if (auto name = lacking_licenses(offer, before_.licenses, reservation != nullptr ? reservation->licenses : "");
            !name.empty() && !offer.licenses.contains(name)) {
            return fmt::format("their reservation {} holds the licence {}", asks.reservation, name);
        }
        const auto among = reservation != nullptr && reservation->binds_to_nodes ? reservation->nodes : "";
        std::string first;
        for (const auto& name : words(asks.partitions, ",")) {
            if (!offer.partitions.contains(name)) { // a hazard of its own
                return "";
            }
            auto why = denied_access(offer, name, asks, workload);
            why = why.empty() ? lacking_resources(offer, offer.partitions.at(name), asks, among) : why;
            if (why.empty()) {
                return "";
            }
            first = first.empty() ? fmt::format("they could never start in {}: {}", name, why) : first;
        }
        return first;
    }

    Offer before_;
    Offer after_;
    std::map<std::tuple<std::shared_ptr<const JobRequest>, std::int64_t, std::int64_t>, std::string> judged_;
};

} // namespace

std::optional<Hazard> stranding_hazard(const Config& before, const Config& after, const ControllerState& state) {
    const auto stranding =
        std::make_shared<Stranding>(Offer::live(before, state), Offer::planned(before, after, state));
    auto hazard = stranding->outline();
    hazard.why = [stranding](const Job& job, const Workload& workload) { return stranding->why(job, workload); };
    return hazard.closes.empty() ? std::nullopt : std::optional(std::move(hazard));
}

} // namespace slurmwright
