#include "cluster/guard/partition_settings.hpp"

#include "slurm/hostlist.hpp"
#include "slurm/values.hpp"

namespace slurmwright {
namespace {

// Each with the value that says nothing, where that is not 0 or "no".
const Fields compared_keys{{"AllocNodes", "all"},   {"AllowAccounts", "all"},
                           {"AllowGroups", "all"},  {"AllowQos", "all"},
                           {"DefaultTime", "none"}, {"DefMemPerCPU", ""},
                           {"DefMemPerNode", ""},   {"DenyAccounts", ""},
                           {"DenyQos", ""},         {"DisableRootJobs", ""},
                           {"GraceTime", ""},       {"Hidden", ""},
                           {"MaxCPUsPerNode", ""},  {"MaxCPUsPerSocket", ""},
                           {"MaxMemPerCPU", ""},    {"MaxMemPerNode", ""},
                           {"MaxNodes", ""},        {"MaxTime", ""},
                           {"MinNodes", ""},        {"PriorityJobFactor", "1"},
                           {"PriorityTier", "1"},   {"QOS", ""},
                           {"ReqResv", ""},         {"RootOnly", ""}};

std::string spelled_setting(const std::string& key, const std::string& given) {
    auto value = canonical_value(Scope::partition, key, given);
    if (const auto seconds = key.ends_with("Time") && key != "GraceTime" ? parse_integer(value) : std::nullopt;
        seconds && *seconds > 0) {
        value = std::to_string(divided_up(*seconds, 60));
    }
    if (key.ends_with("Accounts") || key.ends_with("Qos")) {
        value = join(sorted_unique(words(lower(value), ",")), ",");
    }
    const auto& neutral = compared_keys.at(key);
    const bool zero_counts = key.starts_with("Priority") || key == "MaxNodes";
    const bool says_nothing = value == "-1" || value == "no" || (value == "0" && !zero_counts);
    return says_nothing || same_word(value, neutral) ? "" : value;
}

Fields settings_from(const Config& config, const Fields& fields) {
    Fields settings;
    const auto take = [&](const std::string& key, const Fields& from, const std::string& name) {
        if (auto value = from.contains(name) ? spelled_setting(key, from.at(name)) : ""; !value.empty()) {
            settings.emplace(key, std::move(value));
        }
    };
    for (const auto& [key, neutral] : compared_keys) {
        // The old key Priority sets both of its successors.
        take(key, fields, key.starts_with("Priority") && fields.contains("priority") ? "priority" : lower(key));
    }
    for (const std::string kind : {"DefMemPer", "MaxMemPer"}) {
        if (!settings.contains(kind + "CPU") && !settings.contains(kind + "Node")) {
            take(kind + "CPU", config.settings, lower(kind) + "cpu");
            take(kind + "Node", config.settings, lower(kind) + "node");
        }
    }
    if (!fields.contains("disablerootjobs")) {
        take("DisableRootJobs", config.settings, "disablerootjobs");
    }
    for (const std::string kind : {"Accounts", "Qos"}) {
        if (settings.contains("Allow" + kind)) {
            settings.erase("Deny" + kind);
        }
    }
    return settings;
}

std::string shown_setting(const Fields& fields, const std::string& key) {
    const auto& value = lookup(fields, lower(key));
    return value.empty() ? "unset" : shortened(value, 80);
}

} // namespace

Fields declared_settings(const Config& config, const Partition& partition) {
    return settings_from(config, partition.fields);
}

Fields live_settings(const Config& loaded, const ControllerState& state, const std::string& partition) {
    const auto& fields = lookup(state.partition_fields, partition);
    return settings_from(loaded, fields.contains("maxtime") ? fields : lookup(loaded.partitions, partition).fields);
}

Strings live_members(const Config& loaded, const ControllerState& state, const std::string& partition) {
    const auto& fields = lookup(state.partition_fields, partition);
    if (!fields.contains("nodes")) {
        return lookup(loaded.partitions, partition).nodes;
    }
    if (!same_word(fields.at("nodes"), "ALL")) {
        return sorted_unique(listed_hosts(fields.at("nodes")));
    }
    auto all = loaded.node_names();
    std::ranges::transform(state.nodes, std::back_inserter(all), [](const auto& node) { return node.first; });
    return sorted_unique(std::move(all));
}

Strings partition_drift(const Config& loaded, const ControllerState& state) {
    Strings drift;
    for (const auto& [name, fields] : state.partition_fields) {
        const auto* partition = loaded.partition(name);
        if (partition == nullptr) {
            drift.push_back(fmt::format("the partition {} is in no file", name));
            continue;
        }
        const auto declared = declared_settings(loaded, *partition);
        const auto live = live_settings(loaded, state, name);
        for (const auto& [key, neutral] : compared_keys) {
            if (lookup(declared, key) != lookup(live, key)) {
                drift.push_back(fmt::format("{} of the partition {} is {}, not {}", key, name,
                                            shown_setting(fields, key), shown_setting(partition->fields, key)));
            }
        }
        Strings moved;
        std::ranges::set_symmetric_difference(live_members(loaded, state, name), partition->nodes,
                                              std::back_inserter(moved));
        // Slurm itself places dynamic nodes, and those that change their features.
        std::erase_if(moved, [&](const std::string& node) {
            return loaded.node(node) == nullptr || lookup(state.nodes, node).dormant() ||
                   !loaded.value("NodeFeaturesPlugins").empty();
        });
        if (!moved.empty()) {
            drift.push_back(fmt::format("{} joined or left the partition {}", shortened(fold_hostlist(moved)), name));
        }
    }
    return drift;
}

} // namespace slurmwright
