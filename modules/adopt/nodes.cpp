#include "adopt/nodes.hpp"

#include "adopt/gres.hpp"
#include "slurm/render.hpp"
#include "slurm/single_nodes.hpp"
#include "slurm/usual_values.hpp"

#include <cctype>

namespace slurmwright {
namespace {

struct FoundGroup {
    std::string name;
    std::vector<const Node*> nodes = {};

    [[nodiscard]] Strings names() const {
        Strings names;
        std::ranges::transform(nodes, std::back_inserter(names), &Node::name);
        return sorted_unique(std::move(names));
    }
};

std::string as_group_name(std::string text) {
    std::ranges::replace_if(
        text, [](char letter) { return std::isalnum(static_cast<unsigned char>(letter)) == 0; }, '_');
    return join(words(text, "_"), "_");
}

class NodeWriter {
public:
    NodeWriter(const FoundCluster& found, const Roster& roster, const Ambition& ambition, Draft& draft)
        : config_(found.config), roster_(roster), ambition_(ambition), draft_(draft) {}

    void write() {
        form_groups();
        auto& variables = draft_.variables;
        if (!ambition_.role_groups) {
            variables["nodegroup_features"] = false;
        }
        if (!logins_.nodes.empty()) {
            variables["login_only_nodes"] = "slurm_" + draft_.add_group("slurm_", "login", hosts_of(logins_));
            write_names(logins_);
        }
        variables["nodegroups"] = Json::array();
        for (auto& group : groups_) {
            variables["nodegroups"].push_back(write_group(group));
        }
        if (!single_.empty()) {
            variables["nodes"] = single_;
        }
        variables["job_maxtime"] = "UNLIMITED";
        variables["partitions"] = Json::array();
        for (const auto& line : config_.document.lines) {
            if (const auto* partition = config_.partition(line.value("PartitionName"))) {
                variables["partitions"].push_back(write_partition(*partition));
            }
        }
    }

private:
    [[nodiscard]] std::string role_group_of(const Node& node) const {
        for (const auto& feature : ambition_.role_groups ? node.definition->features : Strings{}) {
            if (feature.starts_with(group_feature(""))) {
                return feature.substr(group_feature("").size());
            }
        }
        return "";
    }

    // Nodes of one kind. Their memory and other values may still differ.
    [[nodiscard]] std::string kind_of(const Node& node) const {
        return fmt::format("{}|{}|{}|{}|{}|{}", node.definition->hardware, join(node.definition->features, ","),
                           config_.gres_lines(node.name), same_word(node.field("state"), "CLOUD"),
                           is_in_a_partition(config_, node.name), node.field("cpus").empty());
    }

    void form_groups() {
        std::map<std::string, std::size_t> places;
        for (const auto& [name, members] : ambition_.role_groups ? config_.node_sets : decltype(config_.node_sets){}) {
            if (name.starts_with(group_feature(""))) {
                places[name.substr(group_feature("").size())] = groups_.size();
                groups_.push_back({name.substr(group_feature("").size())});
            }
        }
        for (const auto& node : config_.nodes) {
            const auto own = role_group_of(node);
            if (node.name == placeholder_node) {
                continue;
            }
            if (ambition_.role_groups && own.empty() && roster_.host_of.contains(node.name)) {
                logins_.nodes.push_back(&node);
                continue;
            }
            const auto [place, is_new] = places.emplace(own.empty() ? kind_of(node) : own, groups_.size());
            if (is_new) {
                groups_.push_back({own});
            }
            groups_[place->second].nodes.push_back(&node);
        }
    }

    // That of a partition with just these nodes, else what their names have in common.
    [[nodiscard]] std::string name_for(const FoundGroup& group) const {
        const auto names = group.names();
        for (const auto& [name, partition] : config_.partitions) {
            if (partition.nodes == names && !as_group_name(name).empty()) {
                return as_group_name(name);
            }
        }
        auto stem = short_name(names.front());
        stem.erase(std::ranges::mismatch(stem, names.back()).in1, stem.end());
        stem = names.size() == 1 ? stem : stem.substr(0, stem.find_last_not_of("0123456789") + 1);
        return as_group_name(stem).size() > 1 ? as_group_name(stem) : "compute";
    }

    [[nodiscard]] std::string key_of(const std::string& node) const {
        return roster_.host_of.contains(node) ? roster_.host_of.at(node) : node;
    }

    [[nodiscard]] Strings hosts_of(const FoundGroup& group) const {
        Strings hosts;
        for (const auto* node : group.nodes) {
            if (roster_.host_of.contains(node->name)) {
                hosts.push_back(key_of(node->name));
            }
        }
        return hosts;
    }

    [[nodiscard]] Fields fields_of(const Node& node) const {
        auto fields = node.definition->fields;
        auto features = words(node.field("features"), ",");
        std::erase(features, group_feature(role_group_of(node)));
        fields["features"] = join(features, ",");
        if (std::ranges::none_of(geometry_keys, [&](const auto& key) { return fields.contains(lower(key)); })) {
            fields["cpus"] = "1"; // else the role would take the host's own
        }
        std::erase_if(fields, [](const auto& field) {
            return field.second.empty() || (field.first == "state" && same_word(field.second, "UNKNOWN")) ||
                   (field.first == "boards" && field.second == "1");
        });
        fields.emplace("realmemory", "omit");
        return fields;
    }

    // What most of the nodes have. The others get values of their own.
    Fields common_fields(const FoundGroup& group) {
        std::map<Fields, Strings> alike;
        for (const auto* node : group.nodes) {
            alike[fields_of(*node)].push_back(key_of(node->name));
        }
        const auto most = std::ranges::max_element(alike, {}, [](const auto& each) { return each.second.size(); });
        auto common = most == alike.end() ? Fields{} : most->first;
        for (const auto& [fields, hosts] : alike) {
            auto own = fields;
            for (const auto& [key, value] : common) {
                own.emplace(key, "omit");
            }
            for (const auto& [key, value] : own) {
                if (value != lookup(common, key)) {
                    single_[fold_hostlist(hosts)][spelt_key(Scope::node, key)] = typed_value(Scope::node, key, value);
                }
            }
        }
        return common;
    }

    void write_names(const FoundGroup& group) {
        std::map<std::string, std::map<std::string, std::string>> by_key;
        for (const auto* node : group.nodes) {
            const auto host = key_of(node->name);
            const bool has_hostname = !node->hostname.empty() && node->hostname != node->name;
            for (const auto& [key, value] :
                 Pairs{{"NodeName", host == node->name ? "" : node->name},
                       {"NodeHostname", has_hostname ? node->hostname : ""},
                       {"NodeAddr", node->address == node->name && !has_hostname ? "" : node->address}}) {
                if (!value.empty()) {
                    by_key[key][host] = value;
                }
            }
        }
        for (const auto& [key, values] : by_key) {
            Strings hosts;
            Strings in_order;
            std::ranges::transform(values, std::back_inserter(hosts), [](const auto& entry) { return entry.first; });
            const auto hostlist = fold_hostlist(hosts);
            std::ranges::transform(listed_hosts(hostlist), std::back_inserter(in_order),
                                   [&, &of = values](const std::string& host) { return of.at(host); });
            single_[hostlist][key] = ordered_hostlist(in_order);
        }
    }

    Json write_group(FoundGroup& group) {
        const auto hosts = hosts_of(group);
        group.name = draft_.add_group(config_.value("ClusterName") + "_",
                                      group.name.empty() ? name_for(group) : group.name, hosts);
        Json entry{{"name", group.name}};
        auto others = group.names();
        std::erase_if(others, [&](const std::string& node) { return roster_.host_of.contains(node); });
        if (!others.empty()) {
            entry["nodes"] = fold_hostlist(others);
        }
        auto fields = common_fields(group);
        write_names(group);
        if (const auto memory = parse_integer(lookup(fields, "realmemory"))) {
            entry["ram_mb"] = *memory;
            fields.erase("realmemory");
        }
        // A node's own features add to those of the key `features`, and replace those among the parameters.
        const auto has_them = [&](const Node* node) {
            return lookup(fields_of(*node), "features") == fields["features"];
        };
        if (fields.contains("features") && std::ranges::all_of(group.nodes, has_them)) {
            entry["features"] = words(fields.extract("features").mapped(), ",");
        }
        if (ambition_.gres && !group.nodes.empty()) {
            entry.update(declared_gres(lookup(fields, "gres"), lookup(gres_lines_, group.nodes[0]->name)));
            fields.erase("gres");
        }
        for (const auto& [key, value] : fields) {
            entry["node_params"][spelt_key(Scope::node, key)] = typed_value(Scope::node, key, value);
        }
        return entry;
    }

    // ALL and the site's own node sets do, dynamic nodes too. A list of today's nodes would not.
    [[nodiscard]] bool takes_later_nodes(const Partition& partition) const {
        return same_word(partition.listed, "ALL") ||
               std::ranges::any_of(listed_hosts(partition.listed), [&](const std::string& name) {
                   return config_.node_sets.contains(name) &&
                          !(ambition_.role_groups && name.starts_with(group_feature("")));
               });
    }

    Json write_partition(const Partition& partition) {
        Json entry{{"name", partition.name}};
        Strings whole;
        Strings covered;
        for (const auto& group : groups_) {
            const auto names = group.names();
            const bool is_listed = contains(words(partition.listed, ","), group_feature(group.name));
            if (std::ranges::includes(partition.nodes, names) && (!names.empty() || is_listed)) {
                whole.push_back(group.name);
                append(covered, names);
            }
        }
        const bool by_rule = takes_later_nodes(partition);
        const bool by_groups = !by_rule && sorted_unique(covered) == partition.nodes;
        if (!by_groups || whole != Strings{partition.name}) {
            entry["nodegroups"] = by_groups ? whole : Strings{};
        }
        entry["default"] = partition.name == config_.default_partition;
        if (!by_groups) {
            entry["partition_params"]["Nodes"] = by_rule ? partition.listed : fold_hostlist(partition.nodes);
        }
        for (const auto& [key, meaning] : chosen_fields(Scope::partition, partition.fields)) {
            const auto value = typed_value(Scope::partition, key, partition.fields.at(key));
            (key == "maxtime" ? entry[key] : entry["partition_params"][spelt_key(Scope::partition, key)]) = value;
        }
        return entry;
    }

    const Config& config_;
    const Roster& roster_;
    const Ambition& ambition_;
    Draft& draft_;
    std::map<std::string, std::vector<Line>> gres_lines_ = gres_lines_by_node(config_);
    std::vector<FoundGroup> groups_;
    FoundGroup logins_;
    Json single_ = Json::object();
};

} // namespace

void declare_nodes(const FoundCluster& found, const Roster& roster, const Ambition& ambition, Draft& draft) {
    NodeWriter(found, roster, ambition, draft).write();
}

} // namespace slurmwright
