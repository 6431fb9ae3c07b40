#include "cluster/guard/changes.hpp"

#include "daemons/loaded_config.hpp"
#include "slurm/hostlist.hpp"
#include "slurm/usual_values.hpp"

#include <set>

namespace slurmwright {
namespace {

std::string keys_text(const std::vector<KeyChange>& changes) {
    Strings texts;
    for (const auto& change : changes) {
        texts.push_back(change.text());
    }
    return join(texts, ", ");
}

void describe_nodes(const Config& before, const Config& after, Strings& changes) {
    std::map<std::string, Strings> nodes_by_change;
    std::map<std::pair<const NodeDefinition*, const NodeDefinition*>, std::string> differences;
    for (const auto& node : after.nodes) {
        const auto* old = before.node(node.name);
        if (old == nullptr) {
            nodes_by_change["added"].push_back(node.name);
        } else if (old->definition->meaning != node.definition->meaning) {
            auto& text = differences[{old->definition.get(), node.definition.get()}];
            if (text.empty()) {
                text = keys_text(changed_keys(Scope::node, old->definition->fields, node.definition->fields));
            }
            nodes_by_change[text].push_back(node.name);
        } else if (before.gres_lines(node.name) != after.gres_lines(node.name)) {
            nodes_by_change["changed in gres.conf"].push_back(node.name);
        } else if (old->address != node.address || old->hostname != node.hostname) {
            nodes_by_change["moved to another address"].push_back(node.name);
        }
    }
    for (const auto& node : before.nodes) {
        if (after.node(node.name) == nullptr) {
            nodes_by_change["removed"].push_back(node.name);
        }
    }
    for (const auto& [change, nodes] : nodes_by_change) {
        changes.push_back(fmt::format("{} {}", shortened(fold_hostlist(nodes), 100), change));
    }
}

void describe_partitions(const Config& before, const Config& after, Strings& changes) {
    for (const auto& [name, partition] : after.partitions) {
        const auto* old = before.partition(name);
        const auto keys =
            old != nullptr ? keys_text(changed_keys(Scope::partition, old->fields, partition.fields)) : "";
        if (old == nullptr || !keys.empty()) {
            changes.push_back(fmt::format("partition {} {}", name, old == nullptr ? "added" : keys));
        } else if (old->nodes != partition.nodes) {
            changes.push_back(fmt::format("the nodes of partition {}", name));
        }
    }
    for (const auto& [name, partition] : before.partitions) {
        if (after.partition(name) == nullptr) {
            changes.push_back(fmt::format("partition {} removed", name));
        }
    }
    if (before.default_partition != after.default_partition) {
        changes.emplace_back("the default partition");
    }
}

template <class Map>
std::set<std::string> keys_of_both(const Map& left, const Map& right) {
    std::set<std::string> keys;
    for (const auto* map : {&left, &right}) {
        for (const auto& entry : *map) {
            keys.insert(entry.first);
        }
    }
    return keys;
}

} // namespace

std::string KeyChange::text() const {
    if (is_secret_parameter(name) || is_record_key(name)) {
        return name;
    }
    const auto shown = [](const std::string& value) { return value.empty() ? "unset" : shortened(value, 80); };
    return fmt::format("{} {} -> {}", name, shown(before), shown(after));
}

std::vector<KeyChange> changed_keys(Scope scope, const Fields& before, const Fields& after) {
    const auto old_meaning = chosen_fields(scope, before);
    const auto new_meaning = chosen_fields(scope, after);
    std::vector<KeyChange> changes;
    for (const auto& key : keys_of_both(old_meaning, new_meaning)) {
        if (lookup(old_meaning, key) != lookup(new_meaning, key)) {
            const auto* row = find_parameter(scope, key);
            const auto value = [&](const Fields& fields) {
                return fields.contains(key) || row == nullptr ? lookup(fields, key) : std::string(row->fallback);
            };
            changes.push_back({row != nullptr ? std::string(row->name) : key, row, value(before), value(after)});
        }
    }
    return changes;
}

Strings describe_changes(const Config& before, const Config& after) {
    Strings changes;
    for (const auto& change : changed_keys(Scope::slurm, before.settings, after.settings)) {
        changes.push_back(change.text());
    }
    for (const auto& change : changed_keys(Scope::cgroup, before.cgroup, after.cgroup)) {
        changes.push_back(change.text());
    }
    describe_nodes(before, after, changes);
    describe_partitions(before, after, changes);
    if (changes.empty() && before.node_sets != after.node_sets) {
        changes.emplace_back("node sets");
    }
    for (const auto& name : keys_of_both(before.files, after.files)) {
        const bool described = name == slurm_conf || name == cgroup_conf || name == gres_conf ||
                               contains(after.document.includes, name) || contains(before.document.includes, name);
        if (!described &&
            (before.files.contains(name) != after.files.contains(name) ||
             config_file_digest(name, before.files.at(name)) != config_file_digest(name, after.files.at(name)))) {
            changes.push_back(name);
        }
    }
    return changes;
}

} // namespace slurmwright
