#include "cluster/guard/offer.hpp"

#include "cluster/guard/partition_settings.hpp"
#include "slurm/hostlist.hpp"
#include "slurm/values.hpp"

namespace slurmwright {
namespace {

NodeOffer offer_of(const NodeDefinition& definition) {
    const auto number = [&](const std::string& key) {
        return capped_product(slurm_number(lookup(definition.fields, key)).value_or(0), 1);
    };
    const auto& geometry = definition.geometry;
    auto set_aside = number("corespeccount") * (geometry.cpus / geometry.total_cores());
    if (const auto& list = lookup(definition.fields, "cpuspeclist"); !list.empty()) {
        set_aside = std::ssize(listed_hosts("cpu[" + list + "]"));
    }
    return {geometry,
            geometry.cpus - set_aside,
            std::max<std::int64_t>(number("realmemory"), 1) - number("memspeclimit"),
            number("tmpdisk"),
            definition.features,
            resource_counts(lookup(definition.fields, "gres"))};
}

Strings enforced_by(const Config& config) {
    auto flags = config.uses_slurmdbd() ? words(lower(config.value("AccountingStorageEnforce")), ",") : Strings{};
    if (contains(flags, "all")) {
        append(flags, {"limits", "qos", "wckeys"});
    }
    if (contains(flags, "safe") || contains(flags, "2")) {
        flags.emplace_back("limits");
    }
    if (std::ranges::any_of(Strings{"limits", "qos", "wckeys", "1"},
                            [&](const std::string& flag) { return contains(flags, flag); })) {
        flags.emplace_back("associations");
    }
    return flags;
}

// Works out the offer of `config`, which is `before` itself or takes its place.
class OfferMaker {
public:
    OfferMaker(const Config& before, const Config& config, const ControllerState& state, bool is_live)
        : before_(before), config_(config), state_(state), is_live_(is_live), had_outages_(declared_outages(before)),
          outages_(declared_outages(config)) {}

    [[nodiscard]] Offer make() {
        Offer offer{.licenses = resource_counts(config_.value("Licenses")),
                    .enforced = enforced_by(config_),
                    .slurm_user = config_.value("SlurmUser"),
                    .has_accounting = config_.uses_slurmdbd(),
                    .counts_memory = config_.counts_memory(),
                    .release = state_.daemon().release()};
        for (const auto& [name, partition] : config_.partitions) {
            offer.partitions[name] = is_live_ ? live_partition(name) : planned_partition(partition);
        }
        for (const auto& [name, state] : state_.partitions) {
            if (is_live_ && !offer.partitions.contains(name)) {
                offer.partitions[name] = live_partition(name);
            }
        }
        return offer;
    }

private:
    // A state that an admin set with scontrol is a pause, which outlasts the change and is theirs to end.
    [[nodiscard]] bool is_closed(const std::string& name) const {
        const auto state = config_.partition_state(name);
        const bool is_overruled = state == before_.partition_state(name) && lookup(state_.partitions, name) == "UP";
        return (state == "down" || state == "inactive") && !is_overruled;
    }

    PartitionOffer live_partition(const std::string& name) {
        return with_nodes({live_settings(before_, state_, name), !is_closed(name)},
                          live_members(before_, state_, name));
    }

    PartitionOffer planned_partition(const Partition& partition) {
        auto members = partition.nodes;
        std::ranges::copy_if(live_members(before_, state_, partition.name), std::back_inserter(members),
                             [&](const std::string& name) { return lookup(state_.nodes, name).dynamic(); });
        return with_nodes({declared_settings(config_, partition), !is_closed(partition.name)},
                          sorted_unique(std::move(members)));
    }

    PartitionOffer with_nodes(PartitionOffer partition, const Strings& members) {
        std::map<const NodeOffer*, Strings> alike;
        for (const auto& name : members) {
            if (const auto* offer = serves(name) ? node_offer(name) : nullptr) {
                alike[offer].push_back(name);
            }
        }
        for (const auto& [offer, names] : alike) {
            auto& all = partition.nodes[*offer];
            append(all, names);
            std::ranges::sort(all);
        }
        // Slurm sorts n9 before n10.
        const auto first = std::ranges::min_element(members, {}, [](const std::string& name) {
            const std::string_view stem(name.data(), name.find_last_not_of("0123456789") + 1);
            return std::tuple(stem, name.size(), std::string_view(name));
        });
        if (const auto* node = first != members.end() ? node_offer(*first) : nullptr) {
            partition.first_memory_mb = node->memory_mb;
        }
        return partition;
    }

    // A node that is only down or drained for now will be back.
    [[nodiscard]] bool serves(const std::string& name) const {
        const auto& outage = lookup(outages_, name);
        const auto& live = lookup(state_.nodes, name);
        const bool is_overruled =
            outage == lookup(had_outages_, name) && !live.name.empty() && !live.out_of_service() && !live.is("FUTURE");
        return outage.empty() || (is_overruled && (is_live_ || outage == "future"));
    }

    // The controller knows more than the files: what scontrol set, and what a node or a plugin reported.
    const NodeOffer* node_offer(const std::string& name) {
        const auto& live = lookup(state_.nodes, name);
        const auto* node = config_.node(name);
        const auto* old = before_.node(name);
        if (node == nullptr && !live.dynamic()) {
            return nullptr;
        }
        const auto keeps = [&](const std::string& key) {
            return node == nullptr || (old != nullptr && old->field(key) == node->field(key));
        };
        const bool live_features = !live.features.empty() && keeps("features") &&
                                   (is_live_ || node == nullptr || !config_.value("NodeFeaturesPlugins").empty());
        const bool live_gres = !live.gres.empty() && keeps("gres");
        const auto [entry, is_new] =
            known_.try_emplace({node != nullptr ? node->definition.get() : nullptr, live_features ? live.features : "",
                                live_gres ? live.gres : "", node != nullptr ? "" : name});
        auto& offer = entry->second;
        if (is_new) {
            offer = node != nullptr
                        ? offer_of(*node->definition)
                        : NodeOffer{{live.cpus, live.cpus, live.cpus, live.cpus}, live.cpus, live.memory_mb};
            offer.features = live_features ? sorted_unique(words(live.features, ",")) : offer.features;
            offer.gres = live_gres ? resource_counts(live.gres) : offer.gres;
        }
        return &offer;
    }

    const Config& before_;
    const Config& config_;
    const ControllerState& state_;
    bool is_live_;
    Fields had_outages_;
    Fields outages_;
    std::map<std::tuple<const NodeDefinition*, std::string, std::string, std::string>, NodeOffer> known_;
};

} // namespace

Offer Offer::live(const Config& before, const ControllerState& state) {
    return OfferMaker(before, before, state, true).make();
}

Offer Offer::planned(const Config& before, const Config& after, const ControllerState& state) {
    return OfferMaker(before, after, state, false).make();
}

Fields declared_outages(const Config& config) {
    static const Strings outages{"down", "drain", "drained", "fail", "failing", "future"};
    Fields states;
    for (const auto& node : config.nodes) {
        if (auto state = lower(node.field("state")); contains(outages, state)) {
            states[node.name] = std::move(state);
        }
    }
    for (const auto& line : config.document.lines) {
        const auto state = !line.starts("DownNodes")     ? ""
                           : line.value("State").empty() ? "down"
                                                         : lower(line.value("State"));
        for (const auto& name : contains(outages, state) ? listed_hosts(line.value("DownNodes")) : Strings{}) {
            states[name] = state;
        }
    }
    return states;
}

} // namespace slurmwright
