#include "slurm/topology.hpp"

#include "slurm/hostlist.hpp"

#include <set>

namespace slurmwright {
namespace {

// Children before parents. Switches on or above a cycle are left out.
std::vector<const Switch*> bottom_up(const std::vector<Switch>& topology) {
    std::map<std::string, std::vector<const Switch*>> parents;
    std::map<const Switch*, std::size_t> waiting;
    std::vector<const Switch*> ordered;
    for (const auto& each : topology) {
        waiting[&each] = each.switches.size();
        for (const auto& child : each.switches) {
            parents[child].push_back(&each);
        }
        if (each.switches.empty()) {
            ordered.push_back(&each);
        }
    }
    for (std::size_t next = 0; next < ordered.size(); ++next) {
        for (const auto* parent : lookup(parents, ordered[next]->name)) {
            if (--waiting[parent] == 0) {
                ordered.push_back(parent);
            }
        }
    }
    return ordered;
}

Switch read_switch(const Entry& entry, const Inventory& inventory) {
    entry.warn_of_misspellings({"name", "group", "nodes", "switches", "params"});
    Switch read{.name = entry.name("name"), .subject = entry.subject()};
    for (const auto& group : entry.list("group")) {
        if (!inventory.contains(group)) {
            entry.findings().warn(fmt::format("{}: the inventory has no group {}.", entry.subject("group"), group));
        }
        append(read.nodes, lookup(inventory, group));
    }
    append(read.nodes, entry.hostlist("nodes"));
    read.switches = sorted_unique(entry.hostlist("switches"));
    if (entry.has("switches") == (entry.has("group") || entry.has("nodes"))) {
        entry.findings().error(read.subject, "needs either switches, or a group or nodes.");
    }
    read_settings(entry["params"], entry.subject("params"), Scope::cgroup, read.params, entry.findings());
    return read;
}

} // namespace

std::vector<Switch> read_topology(const Entry& options, const Inventory& inventory) {
    auto& findings = options.findings();
    const auto errors_before = findings.errors.size();
    std::vector<Switch> topology;
    std::set<std::string> names;
    for (const auto& entry : options.entries("topology")) {
        topology.push_back(read_switch(entry, inventory));
        if (!names.insert(topology.back().name).second) {
            entry.error("name", fmt::format("the switch {} is declared twice.", topology.back().name));
        }
    }
    for (const auto& each : topology) {
        for (const auto& child : each.switches) {
            if (!names.contains(child) && !findings.full()) {
                findings.error(each.subject + ".switches", fmt::format("no switch is called {}.", child),
                               suggestion(closest_word(child, {names.begin(), names.end()})));
            }
        }
    }
    for (const auto* sound : bottom_up(topology)) {
        names.erase(sound->name);
    }
    if (!names.empty() && findings.errors.size() == errors_before) {
        options.error("topology", fmt::format("there is a cycle among {}.", prose_list({names.begin(), names.end()})));
    }
    return topology;
}

std::vector<std::pair<Pairs, std::string>> topology_lines(const std::vector<Switch>& topology, const Strings& nodes) {
    const std::set<std::string> defined(nodes.begin(), nodes.end());
    std::set<std::string> written;
    std::vector<std::pair<Pairs, std::string>> lines;
    for (const auto* each : bottom_up(topology)) {
        const bool leaf = each->switches.empty();
        auto children = leaf ? each->nodes : each->switches;
        std::erase_if(children, [&](const std::string& child) { return !(leaf ? defined : written).contains(child); });
        if (!children.empty()) {
            Pairs pairs{{"SwitchName", each->name}, {leaf ? "Nodes" : "Switches", fold_hostlist(children)}};
            append(pairs, each->params.pairs());
            lines.emplace_back(pairs, each->subject);
            written.insert(each->name);
        }
    }
    return lines;
}

} // namespace slurmwright
