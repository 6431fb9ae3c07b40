#include "plan/narrow.hpp"

#include "slurm/hostlist.hpp"

#include <set>

namespace slurmwright {
namespace {

using Names = std::set<std::string>;

void set_pair(Pairs& pairs, const std::string& key, const std::string& value) {
    std::erase_if(pairs, [&](const Pair& pair) { return same_word(pair.key, key); });
    pairs.push_back({key, value});
}

// The line for only those of its nodes that `keep` accepts. Lists that pair up by position stay paired.
template <class Keep>
std::string line_for(const Line& line, Keep keep) {
    const auto names = listed_hosts(line.value("NodeName"));
    auto pairs = line.pairs;
    for (auto& pair : pairs) {
        const auto key = lower(pair.key);
        auto items =
            key == "nodename" || key == "nodeaddr" || key == "nodehostname" ? listed_hosts(pair.value) : Strings{};
        if (items.size() != names.size()) {
            continue;
        }
        Strings kept;
        for (std::size_t i = 0; i < names.size(); ++i) {
            if (keep(names[i])) {
                kept.push_back(items[i]);
            }
        }
        if (kept.empty()) {
            return "";
        }
        const bool paired = !line.value("NodeAddr").empty() || !line.value("NodeHostname").empty();
        pair.value = paired ? join(kept, ",") : fold_hostlist(kept);
    }
    return spell_line(pairs) + (line.comment.empty() ? "" : " # " + line.comment) + "\n";
}

bool defines_nodes(const Line& line) {
    return line.starts("NodeName") && !same_word(line.pairs[0].value, "DEFAULT");
}

// The current lines without the changed nodes, and the declared lines of only those.
std::pair<std::string, std::string> split_lines(const Document& current, const Document& declared,
                                                const Names& changed) {
    std::string kept;
    std::string added;
    for (const auto& line : current.lines) {
        if (defines_nodes(line)) {
            kept += line_for(line, [&](const std::string& name) { return !changed.contains(name); });
        } else if (!line.starts("PartitionName")) {
            kept += spell_line(line.pairs) + "\n";
        }
    }
    for (const auto& line : declared.lines) {
        if (defines_nodes(line)) {
            added += line_for(line, [&](const std::string& name) { return changed.contains(name); });
        }
    }
    return {kept, added};
}

std::string partition_lines(const Config& current, const Config& declared, const Names& changed) {
    const auto members = [&](const std::string& name) {
        auto nodes = lookup(current.partitions, name).nodes;
        if (declared.partition(name) != nullptr) {
            std::erase_if(nodes, [&](const std::string& node) { return changed.contains(node); });
            std::ranges::set_intersection(declared.partition(name)->nodes, changed, std::back_inserter(nodes));
        }
        return nodes;
    };
    std::string text;
    for (const auto* config : {&current, &declared}) {
        for (auto line : config->document.lines) {
            const auto name = line.starts("PartitionName") ? line.pairs[0].value : "";
            const bool is_new = config == &declared && current.partition(name) == nullptr && !members(name).empty();
            if (name.empty() || (config == &declared && !is_new)) {
                continue;
            }
            if (config->partition(name) != nullptr) {
                set_pair(line.pairs, "Nodes", fold_hostlist(members(name)));
            }
            if (is_new && !current.default_partition.empty()) {
                set_pair(line.pairs, "Default", "NO");
            }
            text += spell_line(line.pairs) + "\n";
        }
    }
    return text;
}

} // namespace

Files narrow_to_nodes(const Config& current, const Config& declared, const Strings& nodes) {
    Names changed;
    for (const auto& name : nodes) {
        const auto* old = current.node(name);
        const auto* node = declared.node(name);
        if (node != nullptr && (old == nullptr || old->definition->meaning != node->definition->meaning ||
                                current.gres_lines(name) != declared.gres_lines(name))) {
            changed.insert(name);
        }
    }
    auto files = current.files;
    if (changed.empty()) {
        return files;
    }
    auto [kept, added] = split_lines(current.document, declared.document, changed);
    for (const auto& line : declared.document.lines) {
        if (line.starts("NodeSet") && !current.node_sets.contains(line.pairs[0].value) && line.value("Nodes").empty()) {
            added += spell_line(line.pairs) + "\n";
        }
    }
    const auto types = sorted_unique(words(current.value("GresTypes") + "," + declared.value("GresTypes"), ","));
    if (types.size() > words(current.value("GresTypes"), ",").size()) {
        kept = replace_all(kept, "GresTypes=" + current.value("GresTypes") + "\n", "") +
               "GresTypes=" + join(types, ",") + "\n";
    }
    files[slurm_conf] = managed_header + kept + added + partition_lines(current, declared, changed);
    const auto gres =
        split_lines(parse_document(current.files, gres_conf), parse_document(declared.files, gres_conf), changed);
    files[gres_conf] = managed_header + gres.first + gres.second;
    if (!lookup(declared.files, topology_conf).empty()) {
        files[topology_conf] = declared.files.at(topology_conf);
    }
    return files;
}

} // namespace slurmwright
