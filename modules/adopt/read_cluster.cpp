#include "adopt/read_cluster.hpp"

#include "accounts/converge.hpp"
#include "adopt/draft.hpp"
#include "cluster/observe/controller.hpp"
#include "cluster/observe/host.hpp"
#include "cluster/observe/host_files.hpp"
#include "daemons/unit_options.hpp"
#include "system/files.hpp"

namespace slurmwright {
namespace {

// Where a running daemon was told to look, else the first of the places that packages and site builds use.
std::string find_conf_path(System& system, const std::map<std::string, Unit>& units) {
    Strings places{default_conf_path, "/etc/slurm-llnl/slurm.conf"};
    for (const auto id : {DaemonId::slurmctld, DaemonId::slurmd, DaemonId::slurmdbd}) {
        const auto& unit = units.at(name_of(id));
        auto told = unit.pid > 0 ? option_value(system.arguments_of(unit.pid), "-f") : "";
        const auto variables =
            unit.pid > 0 ? read_file(system, fmt::format("/proc/{}/environ", unit.pid)).value_or("") : "";
        for (const auto variable : split(variables, '\0')) {
            told = told.empty() && variable.starts_with("SLURM_CONF=") ? text_after(variable, "=", "") : told;
        }
        if (told.starts_with('/') && !contains(told, "conf-cache") && !told.starts_with("/proc/")) {
            return told;
        }
        if (!unit.program.empty()) {
            places.push_back(folder_of(folder_of(unit.program)) + "/etc/slurm.conf");
        }
    }
    const auto found = std::ranges::find_if(places, [&](const auto& path) {
        return system.stat(path).exists || system.stat(config_path(path, slurmdbd_conf)).exists;
    });
    return found == places.end() ? default_conf_path : *found;
}

std::optional<FoundFile> read_found_file(System& system, const std::string& path, bool is_program) {
    constexpr std::size_t longest_program = 1 << 20;
    constexpr int others_read = 0004;
    const auto state = path_state(system, path);
    if (state.digest.empty()) {
        return std::nullopt;
    }
    FoundFile file{.owner = state.owner, .mode = state.mode, .digest = state.digest};
    auto text = system.stat(path).size > longest_program && is_program ? "" : read_file(system, path).value_or("");
    if (is_program && (!text.starts_with("#!") || state.link)) {
        file.stays_because = state.link ? "it is a symbolic link" : "it is no script";
    } else if (is_program && (state.mode & others_read) == 0) {
        file.stays_because = "it is private";
    } else if (may_hold_a_secret(text)) {
        file.stays_because = "it may hold a secret";
    } else if (is_program && !is_text(text)) {
        file.stays_because = "it is not UTF-8 text";
    } else {
        file.content = std::move(text);
    }
    return file;
}

void read_found_files(System& system, const Config& config, FoundHost& host) {
    auto names = site_programs(config);
    for (const auto& [name, body] : host.has_copies ? config.files : Files{}) {
        if (name != slurm_conf && !contains(config.document.includes, name)) {
            names.push_back(name);
        }
    }
    for (const auto& name : names) {
        if (auto file = read_found_file(system, config_path(host.conf_path, name), !config.files.contains(name))) {
            host.files[name] = std::move(*file);
        }
    }
}

} // namespace

FoundHost read_found_host(System& system, const std::string& name, const std::string& conf_path) {
    const auto units = system.read_units(daemon_units());
    FoundHost host{.conf_path = conf_path.empty() ? find_conf_path(system, units) : conf_path};
    auto& seen = host.seen =
        observe(system, {.name = name, .conf_path = host.conf_path, .whatever_runs = true}).observation;
    const auto fetches = [&](DaemonId id) { return seen.duties.has(id) && !seen.daemon(id).reads_own_files; };
    host.has_slurm = !seen.duties.daemons.empty() || !system.find_program("sbatch").empty();
    host.has_copies = system.stat(host.conf_path).exists && (seen.duties.has(DaemonId::slurmctld) ||
                                                             !(fetches(DaemonId::slurmd) || fetches(DaemonId::sackd)));
    const auto& config = Config::of(read_config_files(system, host.has_copies ? host.conf_path : served_conf_path));
    if (host.has_copies) {
        host.conf_digest = LoadedConfigs::of(config, newest_known).client().digest;
        host.settings = config.settings_without_secrets();
    }
    if (seen.duties.has(DaemonId::slurmd)) {
        host.node = option_value(system.arguments_of(units.at(name_of(DaemonId::slurmd)).pid), "-N");
    }
    read_found_files(system, config, host);
    if (seen.duties.has(DaemonId::slurmdbd)) {
        const auto text = read_file(system, config_path(host.conf_path, slurmdbd_conf)).value_or("");
        for (const auto& line : parse_text(slurmdbd_conf, text).lines) {
            std::ranges::copy_if(line.pairs, std::back_inserter(host.slurmdbd),
                                 [](const Pair& pair) { return !is_secret_parameter(pair.key); });
        }
    }
    // What differs on every host and is of no use here would keep like hosts from folding.
    std::erase_if(seen.files, [](const auto& file) { return file.first != munge_key_path; });
    std::erase_if(seen.stamps, [&](const auto& stamp) { return stamp.first != host.conf_path; });
    seen.local = {};
    for (auto& [id, daemon] : seen.daemons) {
        daemon.unrecorded_since = 0;
        daemon.loaded = {.digest = daemon.loaded.digest == older_than_its_file ? older_than_its_file : ""};
    }
    return host;
}

void read_found_cluster(System& system, FoundCluster& cluster) {
    const auto primary = std::ranges::find_if(
        cluster.hosts, [&](const FoundHost& host) { return contains(host.seen.hosts, cluster.controller); });
    if (primary == cluster.hosts.end() || !primary->seen.is_primary) {
        Strings lost;
        for (const auto& [host, why] : cluster.lost) {
            lost.push_back(fmt::format("{}: {}", host, shortened(why)));
        }
        lost.resize(std::min<std::size_t>(lost.size(), 3));
        throw Failure(
            Diagnostic{.summary = "There is no running cluster to adopt.",
                       .cause = "no host of the play runs the primary slurmctld as the systemd unit slurmctld",
                       .evidence = lost,
                       .remedy = "Put the controller in the inventory, and start slurmctld there with systemctl."});
    }
    auto& state = cluster.state = observe_controller(system, primary->conf_path);
    cluster.config = Config::of(state.disk);
    if (!state.serving || !cluster.config.faults.empty()) {
        const auto& faults = cluster.config.faults;
        throw Failure(Diagnostic{
            .summary = "The cluster of {hosts} cannot be adopted as it is.",
            .cause = faults.empty() ? "slurmctld does not answer to the slurm.conf on disk"
                                    : fmt::format("{}, line {}: {}", faults[0].file, faults[0].line, faults[0].problem),
            .remedy = "Mend that, so that `scontrol show config` works there and slurmctld could start again."});
    }
    state.stamps[slurm_conf] = stamp_of(system, primary->conf_path);
    try {
        if (cluster.config.uses_slurmdbd()) {
            cluster.accounts = read_all_accounts(cluster.config.value("ClusterName"), client_for(system, state));
        }
    } catch (const Failure& failure) {
        cluster.accounts_unread = failure.diagnostics[0].cause;
    }
}

} // namespace slurmwright
