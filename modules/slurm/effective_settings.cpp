#include "slurm/render.hpp"

namespace slurmwright {
namespace {

void add_flag(Settings& settings, const std::string& key, const std::string& flag, const std::string& subject) {
    auto flags = words(settings.value(key), ",");
    if (std::ranges::none_of(flags, [&](const std::string& each) { return same_word(each, flag); })) {
        flags.push_back(flag);
        const auto* given = settings.find(key);
        settings.set({key, join(flags, ","), given != nullptr ? given->subject : subject});
    }
}

void set_unless_given(Settings& settings, Setting setting) {
    if (settings.find(setting.key) == nullptr && !setting.value.empty()) {
        settings.set(std::move(setting));
    }
}

// A missing epilog drains a node after its first job. This one also needs to find its node by the short host name.
void drop_missing_default_epilog(Settings& settings, const Declaration& declaration, const HostFacts& facts,
                                 const Config& live) {
    const auto* epilog = settings.find("Epilog");
    if (epilog == nullptr || !epilog->our_default || live.value("Epilog") == epilog->value ||
        declaration.texts.contains(epilog->value)) {
        return;
    }
    const auto& found = lookup(facts.paths, epilog->value);
    const auto has_it = [&](const std::string& host) { return lookup(found, host); };
    const auto all_have_it = [&](const NodeGroup& group) { return std::ranges::all_of(group.members, has_it); };
    const auto would_kill_jobs = [](const Node& node) { return contains(node.name, ".") && node.hostname.empty(); };
    if (found.empty() || !facts.hosts_lacking(epilog->value).empty() ||
        std::ranges::any_of(live.nodes, would_kill_jobs) ||
        (!live.empty() && !std::ranges::all_of(declaration.groups, all_have_it))) {
        settings.set({"Epilog", "", epilog->subject, true});
    }
}

std::string gres_types(const Declaration& declaration) {
    Strings types;
    if (declaration.gres_autodetect == "nvml") {
        types.emplace_back("gpu");
    }
    for (const auto& group : declaration.groups) {
        if (group.autodetect == "nvml") {
            types.emplace_back("gpu");
        }
        for (const auto& item : group.gres.value_or(std::vector<GresItem>{})) {
            types.push_back(item.name);
        }
    }
    return join(sorted_unique(types), ",");
}

} // namespace

std::string jwt_key_path(const std::string& state_folder) {
    return state_folder + "/jwt_hs256.key";
}

Settings effective_settings(const Declaration& declaration, const HostFacts& facts, const Config& live) {
    auto settings = declaration.settings;
    const auto& prefix = declaration.prefix;
    drop_missing_default_epilog(settings, declaration, facts, live);
    if (declaration.jwt) {
        add_flag(settings, "AuthAltTypes", "auth/jwt", prefix + "jwt_enabled");
        if (!contains(settings.value("AuthAltParameters"), "jwt_key=")) {
            add_flag(settings, "AuthAltParameters", "jwt_key=" + jwt_key_path(settings.value("StateSaveLocation")),
                     prefix + "jwt_enabled");
        }
    }
    if (const auto* auth = settings.find("AuthType"); auth != nullptr && same_word(auth->value, "auth/slurm")) {
        set_unless_given(settings, {"CredType", "cred/slurm", auth->subject});
    }
    set_unless_given(settings, {"GresTypes", gres_types(declaration), prefix + "nodegroups"});
    if (!declaration.topology.empty()) {
        set_unless_given(settings, {"TopologyPlugin", "topology/tree", prefix + "topology"});
    }
    const bool is_new = live.empty() || !same_word(live.value("ClusterName"), declaration.cluster_name);
    if (declaration.configless.value_or(is_new || live.serves_files()) ||
        (live.serves_files() && facts.some_still_fetch)) {
        add_flag(settings, "SlurmctldParameters", configless_flag, prefix + "config");
    }
    return settings;
}

} // namespace slurmwright
