#include "slurm/live_defaults.hpp"

#include "slurm/render.hpp"
#include "slurm/usual_values.hpp"
#include "slurm/values.hpp"

namespace slurmwright {
namespace {

// Moving any of these loses jobs, so only the user can ask for it.
const Strings always_kept{"StateSaveLocation", "SlurmdSpoolDir", "ProctrackType", "TaskPlugin", "JobAcctGatherType"};

// A default that goes with another parameter applies once the user changes that one.
const Fields leader_of{{"AccountingStorageHost", "AccountingStorageType"},
                       {"AccountingStoragePort", "AccountingStorageType"},
                       {"AccountingStorageUser", "AccountingStorageType"},
                       {"JobCompLoc", "JobCompType"},
                       {"PreemptMode", "PreemptType"},
                       {"PreemptType", "PreemptMode"},
                       {"SelectTypeParameters", "SelectType"}};

class ValueKeeper {
public:
    ValueKeeper(Declaration& declaration, const Config& live, const std::optional<Strings>& withheld)
        : declaration_(declaration), live_(live), withheld_(withheld) {}

    void keep_all() {
        if (!declaration_.texts.contains(slurm_conf)) {
            keep_settings();
            keep_partitions();
            keep_hardware();
        }
        if (!declaration_.texts.contains(cgroup_conf)) {
            for (auto& setting : declaration_.cgroup) {
                keep(setting, Scope::cgroup, live_.cgroup, setting.key);
            }
        }
        keep_autodetection();
    }

    Strings names;
    Strings kept; // in words

private:
    [[nodiscard]] bool may_withhold(const std::string& name) const {
        return !withheld_ || contains(*withheld_, name) || contains(always_kept, name);
    }

    static bool differs(const Setting& setting, Scope scope, const Fields& live) {
        const auto key = lower(setting.key);
        const auto in_one_spelling = [&](bool is_set, const std::string& value) {
            return chosen_fields(scope, is_set ? Fields{{key, value}} : Fields{});
        };
        return in_one_spelling(!setting.omitted, setting.value) !=
               in_one_spelling(live.contains(key), lookup(live, key));
    }

    void keep(Setting& setting, Scope scope, const Fields& live, const std::string& name) {
        if (!setting.our_default || !may_withhold(name) || !differs(setting, scope, live)) {
            return;
        }
        const auto shown = [&](bool is_set, const std::string& value) {
            const auto* row = find_parameter(scope, setting.key);
            const auto meant = is_set ? value : row != nullptr ? std::string(row->fallback) : "";
            return meant.empty() ? "unset" : is_secret_parameter(setting.key) ? "********" : meant;
        };
        const auto& value = lookup(live, lower(setting.key));
        kept.push_back(fmt::format("{}={} (default {})", name, shown(!value.empty(), value),
                                   shown(!setting.omitted, setting.value)));
        names.push_back(name);
        setting = {setting.key, value, "the live " + name, value.empty()};
    }

    void keep_settings() {
        auto& settings = declaration_.settings;
        for (const auto& key : always_kept) {
            if (settings.find(key) == nullptr) {
                settings.set({key, "", "", true, true});
            }
        }
        const auto declared = settings;
        for (auto& setting : settings) {
            const auto* leader = declared.find(lookup(leader_of, setting.key));
            const bool follows =
                leader != nullptr && !leader->our_default && differs(*leader, Scope::slurm, live_.settings);
            if (!follows && setting.key != "ClusterName" && setting.key != "SlurmctldHost") {
                keep(setting, Scope::slurm, live_.settings, setting.key);
            }
        }
    }

    void keep_partitions() {
        std::string ours;
        bool is_marked = false;
        for (auto& partition : declaration_.partitions) {
            const auto* live = live_.partition(partition.name);
            for (auto& setting : partition.params) {
                if (setting.key == "Default" && slurm_boolean(setting.value) == true) {
                    ours = partition.name;
                    is_marked |= !setting.our_default;
                } else if (live != nullptr && setting.key != "Default") {
                    keep(setting, Scope::partition, live->fields, fmt::format("{} of {}", setting.key, partition.name));
                }
            }
        }
        const std::string name = "the default partition";
        const auto& theirs = live_.default_partition;
        const auto stays = std::ranges::find(declaration_.partitions, theirs, &PartitionSpec::name);
        if (is_marked || ours.empty() || ours == theirs || !may_withhold(name) ||
            stays == declaration_.partitions.end() || !stays->params.find("Default")->our_default) {
            return;
        }
        for (auto& partition : declaration_.partitions) {
            partition.params.set({"Default", partition.name == theirs ? "YES" : "NO", partition.subject});
        }
        names.push_back(name);
        kept.push_back(fmt::format("default partition {} (default {})", theirs, ours));
    }

    // The sizes in a file that a role wrote follow from the same defaults as ours would.
    void keep_hardware() {
        if (is_made_by_a_role(live_) || declaration_.legacy) {
            return;
        }
        for (const auto& group : declaration_.groups) {
            const auto name = "the hardware of " + group.name;
            bool keeps = false;
            for (const auto& member : may_withhold(name) ? group.members : Strings{}) {
                if (const auto* node = live_.node(member)) {
                    keeps |= keep_hardware_of(*node, group);
                }
            }
            append(names, keeps ? Strings{name} : Strings{});
        }
    }

    bool keep_hardware_of(const Node& node, const NodeGroup& group) {
        auto& own = declaration_.node_params[node.name];
        const auto had = own.size();
        const auto keep_field = [&](const std::string& key, const std::string& value) {
            own.set({key, value, "the live hardware of " + node.name, value.empty()});
        };
        if (!declares_geometry(group.params) && !declares_geometry(own)) {
            for (const auto& key : geometry_keys) {
                if (const auto& value = node.field(lower(key)); !value.empty()) {
                    keep_field(key, value);
                }
            }
            if (!declares_geometry(own)) {
                keep_field("CPUs", "1");
            }
        }
        if (!group.ram_mb && !group.has_own_multiplier && group.params.find("RealMemory") == nullptr &&
            own.find("RealMemory") == nullptr) {
            keep_field("RealMemory", node.field("realmemory"));
        }
        return own.size() > had;
    }

    void keep_autodetection() {
        Fields live;
        for (const auto& line : parse_document(live_.files, gres_conf).lines) {
            if (line.pairs.size() == 1 && line.starts("AutoDetect") && !same_word(line.pairs[0].value, "off")) {
                live["autodetect"] = line.pairs[0].value;
            }
        }
        Setting setting{"AutoDetect", "", "", true, declaration_.autodetect_is_default};
        if (!declaration_.texts.contains(gres_conf)) {
            keep(setting, Scope::gres, live, setting.key);
            declaration_.gres_autodetect = setting.omitted ? declaration_.gres_autodetect : lower(setting.value);
        }
    }

    Declaration& declaration_;
    const Config& live_;
    const std::optional<Strings>& withheld_;
};

} // namespace

bool is_made_by_a_role(const Config& live) {
    const auto first = live.node_sets.lower_bound(group_feature(""));
    return live.node(std::string(placeholder_node)) != nullptr ||
           (first != live.node_sets.end() && first->first.starts_with(group_feature("")));
}

Strings keep_live_values(Declaration& declaration, const Config& live, const std::optional<Strings>& withheld,
                         Findings& findings) {
    if (live.empty()) {
        return {};
    }
    ValueKeeper keeper(declaration, live, withheld);
    keeper.keep_all();
    if (!keeper.kept.empty()) {
        findings.warn(fmt::format("The cluster keeps its live {}. Declare a value, as in {}config, to change it or to "
                                  "settle on it.",
                                  prose_list(keeper.kept, 30), declaration.prefix));
    }
    std::erase_if(keeper.names, [](const std::string& name) { return contains(always_kept, name); });
    return sorted_unique(std::move(keeper.names));
}

} // namespace slurmwright
