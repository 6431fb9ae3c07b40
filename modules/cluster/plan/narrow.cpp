#include "cluster/plan/narrow.hpp"

#include "slurm/hostlist.hpp"

#include <set>
#include <span>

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

// A line such as NodeName=DEFAULT gives its values to the lines below it. These lines have theirs written out, so that
// they mean the same above all others, where they are put.
std::vector<Line> self_contained_lines(const Document& document, std::string_view record) {
    std::vector<Line> lines;
    Pairs defaults;
    for (auto line : document.lines) {
        if (!line.starts(record)) {
            continue;
        }
        if (same_word(line.pairs[0].value, "DEFAULT")) {
            for (const auto& pair : std::span(line.pairs).subspan(1)) {
                set_pair(defaults, pair.key, pair.value);
            }
            continue;
        }
        for (const auto& pair : defaults) {
            if (std::ranges::none_of(line.pairs, [&](const Pair& own) { return same_word(own.key, pair.key); })) {
                line.pairs.push_back(pair);
            }
        }
        lines.push_back(std::move(line));
    }
    return lines;
}

// The current lines without their partitions, and with the declared lines of the changed nodes.
std::string with_changed_nodes(const Document& current, const Document& declared, const Names& changed) {
    std::string added;
    for (const auto& line : self_contained_lines(declared, "NodeName")) {
        added += line_for(line, [&](const std::string& name) { return changed.contains(name); });
    }
    std::string text;
    for (const auto& line : current.lines) {
        text += line.starts("NodeName") ? std::exchange(added, "") : "";
        if (defines_nodes(line)) {
            text += line_for(line, [&](const std::string& name) { return !changed.contains(name); });
        } else if (!line.starts("PartitionName")) {
            text += spell_line(line.pairs) + "\n";
        }
    }
    return text + added;
}

// `above` is the rest of the new slurm.conf.
std::string partition_lines(const std::string& above, const Config& current, const Config& declared,
                            const Names& changed) {
    const auto members = [&](const std::string& name) {
        auto nodes = lookup(current.partitions, name).nodes;
        if (declared.partition(name) != nullptr) {
            std::erase_if(nodes, [&](const std::string& node) { return changed.contains(node); });
            std::ranges::set_intersection(declared.partition(name)->nodes, changed, std::back_inserter(nodes));
        }
        return nodes;
    };
    std::string text;
    for (auto line : self_contained_lines(declared.document, "PartitionName")) {
        if (const auto name = line.pairs[0].value; current.partition(name) == nullptr && !members(name).empty()) {
            set_pair(line.pairs, "Nodes", fold_hostlist(members(name)));
            if (!current.default_partition.empty()) {
                set_pair(line.pairs, "Default", "NO");
            }
            text += spell_line(line.pairs) + "\n";
        }
    }
    // ALL and node sets take in dynamic nodes too, so they stay wherever they give the right nodes.
    auto unedited = above;
    for (const auto& line : current.document.lines) {
        unedited += line.starts("PartitionName") ? spell_line(line.pairs) + "\n" : "";
    }
    const Config as_written(Files{{slurm_conf, unedited}});
    for (auto line : current.document.lines) {
        if (line.starts("PartitionName")) {
            const auto name = line.pairs[0].value;
            if (const auto* kept = as_written.partition(name); kept != nullptr && kept->nodes != members(name)) {
                set_pair(line.pairs, "Nodes", fold_hostlist(members(name)));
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
    auto text = with_changed_nodes(current.document, declared.document, changed);
    for (const auto& line : declared.document.lines) {
        if (line.starts("NodeSet") && !current.node_sets.contains(line.pairs[0].value) && line.value("Nodes").empty()) {
            text += spell_line(line.pairs) + "\n";
        }
    }
    const auto types = sorted_unique(words(current.value("GresTypes") + "," + declared.value("GresTypes"), ","));
    if (types.size() > words(current.value("GresTypes"), ",").size()) {
        text = replace_all(text, "GresTypes=" + current.value("GresTypes") + "\n", "") +
               "GresTypes=" + join(types, ",") + "\n";
    }
    files[slurm_conf] = managed_header + text + partition_lines(text, current, declared, changed);
    files[gres_conf] = managed_header + with_changed_nodes(parse_document(current.files, gres_conf),
                                                           parse_document(declared.files, gres_conf), changed);
    if (!lookup(declared.files, topology_conf).empty()) {
        files[topology_conf] = declared.files.at(topology_conf);
    }
    return files;
}

} // namespace slurmwright
