#include "slurm/nodegroups.hpp"

#include "slurm/gres_item.hpp"
#include "slurm/hostlist.hpp"
#include "slurm/misreads.hpp"
#include "slurm/single_nodes.hpp"
#include "slurm/values.hpp"

#include <set>
#include <unordered_map>

namespace slurmwright {
namespace {

const Strings group_keys{"name",   "ram_mb",     "ram_multiplier", "features",       "node_params",
                         "gres",   "nodes",      "default",        "maxtime",        "partition_params",
                         "groups", "nodegroups", "extra_nodes",    "gres_autodetect"};

class GroupReader {
public:
    GroupReader(const Entry& options, const Inventory& inventory, Declaration& declaration)
        : options_(options), inventory_(inventory), declaration_(declaration),
          multiplier_(options.positive("ram_multiplier").value_or(default_multiplier)) {}

    void read_modern() {
        const auto groups = options_.entries("nodegroups");
        for (const auto& entry : groups) {
            if (const auto name = entry.name("name"); group_names_.contains(name)) {
                entry.error("name", fmt::format("the nodegroup {} is declared twice.", name));
            } else if (!name.empty()) {
                read_group(entry, name);
            }
        }
        const bool own_list = options_.has("partitions") && options_["partitions"] != options_["nodegroups"];
        for (const auto& entry : own_list ? options_.entries("partitions") : groups) {
            if (const auto name = own_list || entry.has("name") ? entry.name("name") : ""; !name.empty()) {
                read_partition(entry, name, entry.has("nodegroups") ? entry.list("nodegroups") : Strings{name});
            }
        }
    }

    void read_legacy() {
        declaration_.legacy = true;
        Json groups = Json::array();
        Json partitions = Json::array();
        const auto keys_of = [](const Entry& entry, const Strings& keys) {
            Json kept = Json::object();
            for (const auto& key : keys) {
                if (entry.has(key)) {
                    kept[key] = entry[key];
                }
            }
            return kept;
        };
        for (const auto& entry : options_.entries("slurm_partitions")) {
            Strings names;
            for (const auto& group : entry.has("groups") ? entry.entries("groups") : std::vector{entry}) {
                names.push_back(group.name("name"));
                if (!names.back().empty() && !group_names_.contains(names.back())) {
                    read_group(group, names.back());
                    groups.push_back(keys_of(group, {"name", "ram_mb", "ram_multiplier", "gres"}));
                }
            }
            std::erase(names, "");
            read_partition(entry, entry.name("name"), names);
            partitions.push_back(keys_of(entry, {"name", "default", "maxtime", "partition_params"}));
            partitions.back()["nodegroups"] = names;
        }
        options_.findings().warn(fmt::format("{0}slurm_partitions is deprecated. The same cluster is\n"
                                             "{0}nodegroups: {1}\n{0}partitions: {2}",
                                             declaration_.prefix, spaced(groups), spaced(partitions)));
    }

    void read_login_nodes() {
        const auto group = options_.text("login_only_nodes");
        if (!group.empty() && !inventory_.contains(group)) {
            options_.error("login_only_nodes", fmt::format("the inventory has no group {}.", describe(group)),
                           "Give the name of one inventory group, not a list of hosts.");
        }
        declaration_.login_nodes = lookup(inventory_, group);
        claim(declaration_.login_nodes, "the login-only group " + group, options_.subject("login_only_nodes"));
    }

private:
    static constexpr double default_multiplier = 0.95;

    // JSON is YAML, and one line of it survives the reflowing of warnings.
    static std::string spaced(const Json& value) { return join(words(json_text(value, 0), "\n"), " "); }

    [[nodiscard]] bool is_default(const std::string& variable) const { return contains(defaulted_, variable); }

    void read_group(const Entry& entry, const std::string& name) {
        entry.warn_of_misspellings(group_keys);
        NodeGroup group{.name = name, .subject = entry.subject()};
        const auto cluster =
            declaration_.legacy && entry.has("cluster_name") ? entry.text("cluster_name") : declaration_.cluster_name;
        group.inventory_group = cluster + "_" + name;
        auto in_order = lookup(inventory_, group.inventory_group);
        group.members = sorted_unique(in_order);
        group.likely_group = group.members.empty() ? likely_group(group.inventory_group) : "";
        // Some sites keep other data under this key, so only a hostlist counts.
        if (entry["nodes"].is_string() || (entry["nodes"].is_array() && as_strings(entry["nodes"]))) {
            std::ranges::copy_if(entry.hostlist("nodes"), std::back_inserter(group.unmanaged),
                                 [&](const auto& node) { return !std::ranges::binary_search(group.members, node); });
            append(in_order, group.unmanaged);
            group.unmanaged = sorted_unique(group.unmanaged);
        }
        if (const auto memory = entry.positive("ram_mb")) {
            group.ram_mb = static_cast<std::int64_t>(*memory);
        }
        group.ram_multiplier = entry.positive("ram_multiplier").value_or(multiplier_);
        group.has_own_multiplier = entry.has("ram_multiplier") || !is_default("ram_multiplier");
        refuse_respelt_name(entry["features"], entry.subject("features"), entry.findings());
        group.features = words(join(entry.list("features"), ","), ",");
        if (!std::ranges::all_of(group.features, is_plain_name)) {
            entry.error("features", "a feature cannot hold blanks, brackets, quotes or backslashes.");
        }
        read_settings(entry["node_params"], entry.subject("node_params"), Scope::node, group.params, entry.findings());
        pair_with_nodes(group.params, in_order, declaration_, entry.findings());
        read_gres(entry, group);
        if (declaration_.legacy) {
            for (const auto& extra : entry.entries("extra_nodes")) {
                read_extra_nodes(entry, extra, group);
            }
        }
        claim(group.members, "the nodegroup " + name, group.subject);
        claim(group.unmanaged, "the nodegroup " + name, group.subject);
        group_names_.insert(name);
        declaration_.groups.push_back(std::move(group));
    }

    // A group with hosts whose name is one typing slip from this one.
    [[nodiscard]] std::string likely_group(const std::string& name) const {
        const auto found = std::ranges::find_if(inventory_, [&](const auto& group) {
            return !group.second.empty() && is_one_slip_from(group.first, name);
        });
        return found == inventory_.end() ? "" : found->first;
    }

    void read_gres(const Entry& entry, NodeGroup& group) const {
        if (entry.has("gres_autodetect")) {
            group.autodetect = read_autodetect(entry, "gres_autodetect");
        }
        if (!entry.has("gres")) {
            return;
        }
        group.gres.emplace();
        for (const auto& item : entry.entries("gres")) {
            if (auto read = read_gres_item(item, group.autodetect.value_or(declaration_.gres_autodetect) != "off")) {
                group.gres->push_back(std::move(*read));
            }
        }
    }

    static void read_extra_nodes(const Entry& entry, const Entry& extra, NodeGroup& group) {
        Settings fields;
        fields.set({"NodeName", "", extra.subject()});
        read_settings(extra.map(), extra.subject(), Scope::node, fields, entry.findings());
        if (fields.value("NodeName").empty()) {
            extra.error("NodeName", "is required.");
        } else {
            group.extra_nodes.push_back(fields.pairs());
        }
    }

    void read_partition(const Entry& entry, const std::string& name, const Strings& groups) {
        entry.warn_of_misspellings(group_keys);
        PartitionSpec partition{.name = name, .subject = entry.subject(), .groups = groups};
        if (same_word(name, "DEFAULT")) {
            entry.error("name", fmt::format("Slurm reserves the partition name {}.", name), "Choose another name.");
        } else if (!partition_names_.insert(name).second) {
            entry.error("name", fmt::format("the partition {} is declared twice.", name));
        }
        for (const auto& group : groups) {
            if (!group_names_.contains(group)) {
                entry.error(entry.has("nodegroups") ? "nodegroups" : "name",
                            fmt::format("the partition {} takes the nodegroup {}, which {}nodegroups does not declare.",
                                        name, describe(group), declaration_.prefix),
                            suggestion(closest_word(group, {group_names_.begin(), group_names_.end()})));
            }
        }
        const auto set = [&](const std::string& key, const Json& value, const std::string& subject, bool ours) {
            Settings one;
            if (!refuse_folded_time(value, subject, entry.findings())) {
                read_settings({{key, value}}, subject, Scope::partition, one, entry.findings());
            }
            for (auto& setting : one) {
                setting.subject = subject;
                setting.our_default = ours;
                partition.params.set(setting);
            }
        };
        set("Default", !entry.has("default") || entry.flag("default"), entry.subject("default"), !entry.has("default"));
        const auto& limited = entry.has("maxtime") ? entry : options_;
        const auto* limit = entry.has("maxtime") ? "maxtime" : "job_maxtime";
        set("MaxTime", limited.has(limit) ? limited[limit] : Json("60-0"), limited.subject(limit),
            !entry.has("maxtime") && is_default("job_maxtime"));
        set("State", "UP", entry.subject(), true);
        read_settings(entry["partition_params"], entry.subject("partition_params"), Scope::partition, partition.params,
                      entry.findings());
        settle_default(entry, partition);
        declaration_.partitions.push_back(std::move(partition));
    }

    // Every partition is the default unless it says otherwise, and Slurm takes the last. One that says so itself wins.
    void settle_default(const Entry& entry, PartitionSpec& partition) {
        auto setting = *partition.params.find("Default");
        if (slurm_boolean(setting.value) != true) {
            return;
        }
        if (!entry.has("default") && setting.subject == entry.subject("default")) {
            setting.value = marked_default_.empty() ? setting.value : "NO";
            partition.params.set(setting);
        } else if (const auto earlier = std::exchange(marked_default_, partition.name); !earlier.empty()) {
            entry.findings().warn(
                fmt::format("The partitions {} and {} are both marked as the default, and Slurm takes "
                            "the last. Mark only one.",
                            earlier, partition.name));
        }
    }

    // A host is one node, so it can belong to one owner.
    void claim(const Strings& hosts, const std::string& owner, const std::string& subject) {
        std::map<std::size_t, Strings> taken;
        owners_.push_back(owner);
        for (const auto& host : hosts) {
            if (const auto [entry, added] = owner_of_.emplace(host, owners_.size() - 1); !added) {
                taken[entry->second].push_back(host);
            } else if (!is_plain_name(host) || same_word(host, "ALL") || same_word(host, "DEFAULT")) {
                options_.findings().error(
                    subject, fmt::format("Slurm reserves or cannot read the node name {}.", describe(host)),
                    "Give the host another name in the inventory.");
            }
        }
        for (const auto& [first, twice] : taken) {
            options_.findings().error(subject,
                                      fmt::format("{} {} in both {} and {}.", fold_hostlist(twice),
                                                  twice.size() == 1 ? "is" : "are", owners_[first], owner),
                                      "Keep each host in one nodegroup. To share nodes, list one nodegroup in "
                                      "several partitions.");
        }
    }

    const Entry& options_;
    const Inventory& inventory_;
    Declaration& declaration_;
    double multiplier_;
    Strings defaulted_ = options_.list("defaulted");
    std::set<std::string> group_names_;
    std::set<std::string> partition_names_;
    std::string marked_default_;
    Strings owners_;
    std::unordered_map<std::string, std::size_t> owner_of_;
};

} // namespace

std::string read_autodetect(const Entry& entry, std::string_view key) {
    static const Strings mechanisms{"off", "nvml", "nvidia", "rsmi", "oneapi", "nrt"};
    if (!entry.has(key) || as_boolean(entry[key]) == false) {
        return "off";
    }
    auto mechanism = lower(entry[key].is_boolean() ? entry.text(key) : entry.name(key, false));
    if (const auto likely = contains(mechanisms, mechanism) ? std::nullopt : closest_word(mechanism, mechanisms);
        likely || as_boolean(entry[key]) == true) {
        entry.error(key, fmt::format("{} is no mechanism of autodetection.", describe(entry[key])),
                    likely ? suggestion(likely) : "Choose one of " + prose_list(mechanisms) + ".");
    }
    return mechanism.empty() ? "off" : mechanism;
}

void read_nodes_and_partitions(const Entry& options, const Inventory& inventory, Declaration& declaration) {
    GroupReader reader(options, inventory, declaration);
    const auto is_set = [&](std::string_view key) { return options.has(key) && !options[key].empty(); };
    if (is_set("slurm_partitions") && is_set("nodegroups")) {
        options.error("slurm_partitions", fmt::format("cannot be used beside {}nodegroups.", declaration.prefix),
                      "Remove it: it is the older form of the same thing.");
    }
    if (is_set("slurm_partitions") && !is_set("nodegroups")) {
        reader.read_legacy();
    } else {
        reader.read_modern();
    }
    reader.read_login_nodes();
}

} // namespace slurmwright
