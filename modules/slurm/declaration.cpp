#include "slurm/declaration.hpp"

#include "slurm/nodegroups.hpp"
#include "slurm/single_nodes.hpp"
#include "slurm/topology.hpp"

namespace slurmwright {
namespace {

// Slurm's compiled defaults for these fit no package.
Json bare_defaults(const Declaration& declaration) {
    const auto address = declaration.control_address.empty() ? "" : "(" + declaration.control_address + ")";
    return {{"SlurmctldHost", declaration.control_host + address},
            {"SlurmUser", "slurm"},
            {"StateSaveLocation", "/var/spool/slurmctld"},
            {"SelectType", "select/cons_tres"}};
}

void read_slurm_settings(const Entry& options, Declaration& declaration) {
    // The role's defaults take these values from variables of their own.
    static const std::map<std::string, std::string> variable_of{
        {"slurmctldhost", "slurm_control_host"},
        {"statesavelocation", "state_save_location"},
        {"accountingstoragehost", "slurm_accounting_storage_host"},
        {"accountingstorageport", "slurm_accounting_storage_port"},
        {"accountingstoragetype", "slurm_accounting_storage_type"},
        {"accountingstorageuser", "slurm_accounting_storage_user"},
        {"accountingstoragepass", "slurm_accounting_storage_pass"},
        {"jobacctgathertype", "slurm_job_acct_gather_type"},
        {"jobacctgatherfrequency", "slurm_job_acct_gather_frequency"},
        {"jobcomptype", "slurm_job_comp_type"},
        {"jobcomploc", "slurm_job_comp_loc"}};
    auto& settings = declaration.settings;
    auto untouched = options.list("defaulted");
    if (!contains(untouched, "slurmdbd_host")) { // the default of the one is the other
        std::erase(untouched, "slurm_accounting_storage_host");
    }
    const bool given = options.has("default_config");
    settings.set({"ClusterName", declaration.cluster_name, options.subject("cluster_name")});
    read_settings(given ? options["default_config"] : bare_defaults(declaration), options.subject("default_config"),
                  Scope::slurm, settings, options.findings());
    const bool ours = !given || contains(untouched, "default_config");
    for (auto& setting : settings) {
        const auto& variable = given && ours ? lookup(variable_of, lower(setting.key)) : "";
        setting.our_default = ours && (variable.empty() || contains(untouched, variable));
        setting.subject = variable.empty() ? setting.subject : options.subject(variable);
    }
    for (const auto* key : {"extra_config", "config"}) {
        read_settings(options[key], options.subject(key), Scope::slurm, settings, options.findings());
    }
}

void read_controllers(const Entry& options, Declaration& declaration) {
    declaration.control_host = options.name("slurm_control_host");
    declaration.control_address = options.name("slurm_control_host_address", false);
    for (const auto& host : options.list("slurm_backup_control_hosts")) {
        if (!is_plain_name(host) || host == declaration.control_host || contains(declaration.backup_hosts, host)) {
            options.error("slurm_backup_control_hosts",
                          fmt::format("{} is no host name, or is a controller already.", describe(host)));
        } else {
            declaration.backup_hosts.push_back(host);
        }
    }
}

void read_texts(const Entry& options, Declaration& declaration) {
    for (const auto* key : {"files", "templates"}) {
        for (auto& [name, file] : read_site_files(options, key)) {
            if (file.hosts.empty()) { // else those hosts find it among their own variables
                declaration.texts[name] = std::move(file.content);
                declaration.access[name] = file.access;
            }
        }
    }
}

std::optional<bool> flag_if_set(const Entry& options, std::string_view key) {
    return options.text(key).empty() ? std::nullopt : std::optional(options.flag(key));
}

} // namespace

Declaration read_declaration(const Json& options, const std::string& prefix, Findings& findings) {
    constexpr std::size_t longest_cluster_name = 40;
    const Entry entry(options, prefix, findings);
    auto inventory = read_inventory(entry["groups"], findings);
    Declaration declaration;
    declaration.prefix = prefix;
    declaration.cluster_name = entry.name("cluster_name");
    if (declaration.cluster_name.size() > longest_cluster_name) {
        entry.error("cluster_name", fmt::format("Slurm allows at most {} characters.", longest_cluster_name));
    }
    read_controllers(entry, declaration);
    read_slurm_settings(entry, declaration);
    const auto defaulted = entry.list("defaulted");
    for (const auto* key : {"cgroup_default_config", "cgroup_config"}) {
        read_settings(entry[key], entry.subject(key), Scope::cgroup, declaration.cgroup, findings);
        for (auto& setting : declaration.cgroup) {
            setting.our_default |= contains(defaulted, key);
        }
    }
    read_settings(entry["mpi_config"], entry.subject("mpi_config"), Scope::cgroup, declaration.mpi, findings);
    declaration.gres_autodetect = read_autodetect(entry, "gres_autodetect");
    declaration.autodetect_is_default = contains(defaulted, "gres_autodetect");
    declaration.configless = flag_if_set(entry, "configless");
    declaration.nodegroup_features = flag_if_set(entry, "nodegroup_features");
    if (entry.has("gres_autodetection")) {
        findings.warn(fmt::format("{} is ignored. {}", entry.subject("gres_autodetection"),
                                  suggestion(entry.subject("gres_autodetect"))));
    }
    declaration.jwt = entry.flag("jwt_enabled");
    declaration.login_through_sackd = entry.flag("login_sackd");
    read_single_nodes(entry, inventory, declaration);
    read_nodes_and_partitions(entry, inventory, declaration);
    check_single_nodes(entry, declaration);
    declaration.topology = read_topology(entry, inventory);
    read_texts(entry, declaration);
    return declaration;
}

} // namespace slurmwright
