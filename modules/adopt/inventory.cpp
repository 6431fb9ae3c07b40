#include "adopt/inventory.hpp"

#include "adopt/accounting.hpp"
#include "adopt/differences.hpp"
#include "adopt/settings.hpp"
#include "adopt/site_files.hpp"
#include "cluster/plan/target.hpp"
#include "slurm/live_defaults.hpp"

namespace slurmwright {
namespace {

const std::string role_prefix = "openhpc_";

// The configuration that the role would render from the draft. Absent if it would refuse the variables.
std::optional<Config> rendered(const FoundCluster& found, const Roster& roster, const Draft& draft) {
    HostFacts facts;
    for (const auto& [node, host] : roster.host_of) {
        if (const auto* seen = lookup(roster.hosts, host)) {
            facts.hardware[node] = seen->seen.hardware;
            facts.hostnames[node] = seen->seen.hostname_of(host);
        }
    }
    for (const auto& [host, seen] : roster.hosts) {
        facts.hostnames.emplace(host, seen->seen.hostname_of(host));
    }
    Findings findings;
    const auto declaration = read_declaration(draft.evaluated(), "", findings);
    if (!findings.errors.empty()) {
        return std::nullopt;
    }
    auto files = render(declaration, facts, found.config, findings).files;
    files.insert(found.config.files.begin(), found.config.files.end());
    Config config(std::move(files));
    return findings.errors.empty() && config.faults.empty() ? std::optional(std::move(config)) : std::nullopt;
}

bool has_same_gres(const Config& left, const Config& right) {
    return left.gres_lines("") == right.gres_lines("") && std::ranges::all_of(left.nodes, [&](const Node& node) {
               const auto* other = right.node(node.name);
               return left.gres_lines(node.name) == right.gres_lines(node.name) && other != nullptr &&
                      other->field("gres") == node.field("gres");
           });
}

// Gives up the first thing that stands between the variables and the cluster. False if nothing is left to give up.
bool lower_ambition(Ambition& ambition, const Config& live, const std::optional<Config>& ours) {
    const auto topology_of = [](const Config& config) {
        return config_file_digest(topology_conf, lookup(config.files, topology_conf)) + config.value("TopologyPlugin");
    };
    const std::vector<std::pair<bool*, bool>> suspects{
        {&ambition.gres, !ours || !has_same_gres(live, *ours) || live.value("GresTypes") != ours->value("GresTypes")},
        {&ambition.topology, !ours || topology_of(live) != topology_of(*ours)},
        {&ambition.cgroup,
         !ours || canonical_fields(Scope::cgroup, live.cgroup) != canonical_fields(Scope::cgroup, ours->cgroup)},
        {&ambition.role_groups, true},
        {&ambition.slurm_conf, true}};
    return std::ranges::any_of(
        suspects, [](const auto& suspect) { return suspect.second && std::exchange(*suspect.first, false); });
}

Draft draft_cluster(const FoundCluster& found, const Roster& roster) {
    const auto& live = found.config;
    for (Ambition ambition{.role_groups = is_made_by_a_role(live)};;) {
        Draft draft(found);
        declare_duties(found, roster, draft);
        if (ambition.slurm_conf) {
            declare_nodes(found, roster, ambition, draft);
        }
        declare_settings(found, roster, ambition, draft);
        const auto ours = rendered(found, roster, draft);
        if (ours && same_for_slurm(*ours, live)) {
            for (const auto& [name, text] : member(draft.variables, "files").items()) {
                draft.notes.push_back(name + " is kept as a file in openhpc_files, since the variables cannot say it.");
            }
            if (!live.document.includes.empty() && ambition.slurm_conf) {
                draft.notes.push_back(fmt::format("The variables say what {} did. From its first change on, slurm.conf "
                                                  "includes no file, unless openhpc_config names it under Include.",
                                                  prose_list(live.document.includes)));
            }
            return draft;
        }
        if (!lower_ambition(ambition, live, ours)) {
            throw Failure(Diagnostic{.summary = "The cluster of {hosts} cannot be adopted as it is.",
                                     .cause = "no inventory would give the role the files that it has",
                                     .remedy = "Include each file by a plain name or an absolute path."});
        }
    }
}

// NOLINTNEXTLINE(misc-no-recursion): the variables are a few levels deep
Json for_ansible(Json value) {
    if (is_expression(value)) {
        return fmt::format("{{{{ {} }}}}", value.front().get<std::string>());
    }
    if (value.is_string()) {
        const auto& text = value.get_ref<const std::string&>();
        return contains(text, "{{") || contains(text, "{%") || contains(text, "{#") ? Json{{"__ansible_unsafe", text}}
                                                                                    : value;
    }
    if (value.is_structured()) {
        for (auto& item : value) {
            item = for_ansible(std::move(item));
        }
    }
    return value;
}

// Ansible writes c[01-12] as c[01:12], and takes a padded range only if both ends are as wide.
Json host_patterns(const Strings& hosts) {
    Json patterns = Json::object();
    const auto names = listed_hosts(fold_hostlist(hosts));
    for (std::size_t first = 0, end = 0; first < names.size(); first = end) {
        const auto stem = names[first].substr(0, names[first].find_last_not_of("0123456789") + 1);
        const auto digits = names[first].substr(stem.size());
        const auto low = stem.empty() || stem.ends_with('.') ? std::nullopt : parse_integer(digits);
        const auto next = [&] {
            return fmt::format("{}{:0{}}", stem, *low + std::int64_t(end - first), digits.size());
        };
        for (end = first + 1; low && end < names.size() && names[end] == next() &&
                              (digits.size() == 1 || digits[0] != '0' || names[end].size() == names[first].size());) {
            ++end;
        }
        patterns[end - first > 1 ? fmt::format("{}[{}:{}]", stem, digits, names[end - 1].substr(stem.size()))
                                 : names[first]] = nullptr;
    }
    return patterns;
}

// Moves the variables of these names, or all, into a file.
void add_variables(AdoptedInventory& inventory, const std::string& path, const std::string& comment, Json& variables,
                   const Strings& names = {}) {
    Json data = Json::object();
    for (const auto& [name, value] : variables.items()) {
        if (names.empty() || contains(names, name)) {
            data[role_prefix + name] = for_ansible(value);
        }
    }
    std::ranges::for_each(names, [&](const std::string& name) { variables.erase(name); });
    if (!data.empty()) {
        inventory.files.push_back({path, comment, std::move(data)});
    }
}

std::string summary_of(const FoundCluster& found, const Roster& roster, const Draft& draft) {
    std::map<std::string, Strings> by_delivery;
    for (const auto& name : roster.batch) {
        if (const auto* host = lookup(roster.hosts, name); host != nullptr && name != found.controller) {
            const auto& stamp = lookup(host->seen.stamps, host->conf_path);
            const bool shares = !stamp.empty() && stamp == lookup(found.state.stamps, slurm_conf);
            by_delivery[!host->has_copies ? "served to" : shares ? "shared with" : "copied to"].push_back(name);
        }
    }
    Strings deliveries;
    for (const auto& [how, hosts] : by_delivery) {
        deliveries.push_back(fmt::format("{} {}", how, shortened(fold_hostlist(hosts), 80)));
    }
    return fmt::format("Cluster {}, Slurm {}: {} in {}, {}.{}", found.config.value("ClusterName"),
                       found.state.live.value("SLURM_VERSION"), count_of(found.config.nodes.size(), "node"),
                       count_of(member(draft.variables, "nodegroups").size(), "nodegroup"),
                       count_of(found.config.partitions.size(), "partition"),
                       deliveries.empty() ? "" : " Its configuration is " + prose_list(deliveries) + ".");
}

std::string report_text(const AdoptedInventory& inventory) {
    auto text = inventory.summary + "\n";
    for (const auto& [title, lines] :
         {std::pair{"What differs", &inventory.differences}, std::pair{"What to know", &inventory.notes}}) {
        text += lines->empty() ? "" : fmt::format("\n{}:\n- {}\n", title, join(*lines, "\n- "));
    }
    return text;
}

} // namespace

AdoptedInventory write_inventory(const FoundCluster& found) {
    const Roster roster(found);
    auto draft = draft_cluster(found, roster);
    const auto own_files = declare_site_files(found, roster, draft);
    declare_slurmdbd(found, roster, draft);
    declare_accounts(found, draft);
    AdoptedInventory inventory{.summary = summary_of(found, roster, draft),
                               .differences = find_differences(found, roster)};

    Json groups = Json::object();
    for (const auto& [name, hosts] : draft.groups) {
        groups[name]["hosts"] = host_patterns(hosts);
    }
    inventory.files.push_back({"hosts.yml", "Which daemons run where, and the members of each nodegroup.", groups});
    auto& variables = draft.variables;
    add_variables(inventory, "group_vars/all/slurm_files.yml", "Files that are written as they stand here.", variables,
                  {"files"});
    add_variables(inventory, "group_vars/all/slurm_accounts.yml",
                  "What is not listed is left alone. Only `state: absent` removes anything.", variables,
                  {"qos", "accounts"});
    add_variables(
        inventory, "group_vars/all/slurm.yml",
        "The two empty default maps keep the role's own defaults out. What is not set here is Slurm's default.",
        variables);
    for (const auto& [place, files] : own_files) {
        Json own{{"files", files}};
        add_variables(inventory, place + "/slurm_files.yml", "Their own files. They get the controller's as well.",
                      own);
    }
    if (!draft.secrets.empty()) {
        const std::string path = "group_vars/all/slurm_secrets.yml";
        inventory.files.push_back(
            {path, "Encrypt this file: ansible-vault encrypt FILE", for_ansible(draft.secrets), true});
        draft.notes.push_back(path + " holds secrets. Encrypt it with ansible-vault before you commit it.");
    }
    inventory.notes = draft.notes;
    inventory.files.push_back({"REPORT.txt", report_text(inventory)});
    return inventory;
}

} // namespace slurmwright
