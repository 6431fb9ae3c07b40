#include "slurm/single_nodes.hpp"

#include "slurm/hostlist.hpp"

#include <set>

namespace slurmwright {
namespace {

Strings expanded(const std::string& hostlist, const std::string& subject, Findings& findings) {
    try {
        return expand_hostlist(hostlist);
    } catch (const BadHostlist& why) {
        findings.error(subject, fmt::format("is no valid hostlist: {}.", why.what()));
        return {};
    }
}

void read_node_names(const Strings& hosts, const Setting& given, Declaration& declaration, Findings& findings) {
    const auto names = expanded(given.value, given.subject, findings);
    if (names.size() != hosts.size()) {
        findings.error(given.subject,
                       fmt::format("has {} for {}.", count_of(names.size(), "name"), count_of(hosts.size(), "host")));
        return;
    }
    for (std::size_t i = 0; i < hosts.size(); ++i) {
        declaration.node_names[hosts[i]] = names[i];
    }
}

} // namespace

bool is_paired_key(std::string_view key) {
    return std::ranges::any_of(paired_keys, [&](const std::string& paired) { return same_word(paired, key); });
}

void read_single_nodes(const Entry& options, Inventory& inventory, Declaration& declaration) {
    auto& findings = options.findings();
    std::vector<std::pair<Strings, Settings>> entries;
    for (const auto& [hostlist, params] : options["nodes"].items()) {
        const auto subject = fmt::format("{}[{}]", options.subject("nodes"), shortened(hostlist, 80));
        auto& [hosts, settings] = entries.emplace_back(expanded(hostlist, subject, findings), Settings{});
        read_settings(params, subject, Scope::node, settings, findings);
        if (const auto* name = settings.find("NodeName"); name != nullptr && !name->omitted) {
            read_node_names(hosts, *name, declaration, findings);
        }
        std::erase_if(settings, [](const Setting& each) { return same_word(each.key, "NodeName"); });
    }
    // From the last, since a later entry wins.
    for (auto entry = entries.rbegin(); entry != entries.rend(); ++entry) {
        auto& [nodes, settings] = *entry;
        std::ranges::transform(nodes, nodes.begin(), [&](const auto& host) { return declaration.node_name(host); });
        pair_with_nodes(settings, nodes, declaration, findings);
        for (const auto& node : nodes) {
            auto& own = declaration.node_params[node];
            std::ranges::copy_if(settings, std::back_inserter(own),
                                 [&](const Setting& each) { return own.find(each.key) == nullptr; });
        }
    }
    if (!declaration.node_names.empty()) {
        for (auto& [group, hosts] : inventory) {
            std::ranges::transform(hosts, hosts.begin(), [&](const auto& host) { return declaration.node_name(host); });
        }
    }
}

void pair_with_nodes(Settings& params, const Strings& nodes, Declaration& declaration, Findings& findings) {
    std::erase_if(params, [&](const Setting& given) {
        if (!is_paired_key(given.key) || given.omitted || nodes.empty()) {
            return false;
        }
        const auto values = expanded(given.value, given.subject, findings);
        const auto counts = fmt::format("has {} for the {} {}.", count_of(values.size(), "value"),
                                        count_of(nodes.size(), "node"), shortened(ordered_hostlist(nodes)));
        // Several slurmd on one host share one value.
        if (values.size() < nodes.size() && values.size() != 1) {
            findings.error(given.subject, counts, "Give one for each, in the order of the inventory.");
            return true;
        }
        if (values.size() > nodes.size()) {
            findings.warn(fmt::format("{} {} They are paired from the first.", given.subject, counts));
        }
        for (std::size_t i = 0; i < nodes.size(); ++i) {
            if (auto& own = declaration.node_params[nodes[i]]; own.find(given.key) == nullptr) {
                own.set({given.key, values[values.size() == 1 ? 0 : i], given.subject});
            }
        }
        return true;
    });
}

void check_single_nodes(const Entry& options, const Declaration& declaration) {
    if (declaration.node_params.empty()) {
        return;
    }
    std::set<std::string> known(declaration.login_nodes.begin(), declaration.login_nodes.end());
    for (const auto& group : declaration.groups) {
        known.insert(group.members.begin(), group.members.end());
        known.insert(group.unmanaged.begin(), group.unmanaged.end());
    }
    Strings unknown;
    for (const auto& [node, params] : declaration.node_params) {
        if (!known.contains(node)) {
            unknown.push_back(node);
        }
    }
    // Taking a host out of its group is all that removing a node should take.
    if (!unknown.empty()) {
        options.findings().warn(fmt::format("{} has values for {}, which no nodegroup has. They are ignored.",
                                            options.subject("nodes"), shortened(fold_hostlist(unknown))));
    }
}

std::vector<NodeGroup> split_group(const NodeGroup& group, const Declaration& declaration,
                                   bool (*counts)(std::string_view key)) {
    if (declaration.node_params.empty()) {
        return {group};
    }
    auto without_nodes = group;
    without_nodes.members.clear();
    without_nodes.unmanaged.clear();
    std::vector<NodeGroup> parts;
    std::map<Strings, std::size_t> places;
    for (const auto list : {&NodeGroup::members, &NodeGroup::unmanaged}) {
        for (const auto& node : group.*list) {
            auto own = lookup(declaration.node_params, node);
            std::erase_if(own, [&](const Setting& each) { return !counts(each.key); });
            Strings values;
            for (const auto& each : own) {
                values.push_back(lower(each.key) + "=" + (is_paired_key(each.key) && !each.omitted ? "*" : each.value));
            }
            const auto [place, is_new] = places.emplace(sorted_unique(values), parts.size());
            if (is_new) {
                auto& part = parts.emplace_back(without_nodes);
                std::ranges::for_each(own, [&](const Setting& each) { part.params.set(each); });
            }
            (parts[place->second].*list).push_back(node);
        }
    }
    return parts;
}

std::string ordered_hostlist(const Strings& names) {
    auto folded = fold_hostlist(names);
    return listed_hosts(folded) == names ? folded : join(names, ",");
}

} // namespace slurmwright
