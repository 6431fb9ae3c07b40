#include "cluster/conf_file.hpp"

#include "cluster/guard/changes.hpp"
#include "cluster/observe/controller.hpp"
#include "cluster/plan/config_change.hpp"
#include "cluster/plan/target.hpp"
#include "cluster/service.hpp"
#include "daemons/installed.hpp"
#include "daemons/probe.hpp"
#include "health/examine_need.hpp"
#include "slurm/validate.hpp"

namespace slurmwright {
namespace {

// Slurm's parser takes any name for a plugin. These come with Slurm itself, so every host has those that exist.
void check_plugins(System& system, const Config& before, const Config& after, Version release, Findings& findings) {
    static const Fields keys{{"AccountingStorageType", "accounting_storage"},
                             {"JobAcctGatherType", "jobacct_gather"},
                             {"PreemptType", "preempt"},
                             {"PriorityType", "priority"},
                             {"ProctrackType", "proctrack"},
                             {"SchedulerType", "sched"},
                             {"SelectType", "select"},
                             {"SwitchType", "switch"},
                             {"TaskPlugin", "task"},
                             {"TopologyPlugin", "topology"}};
    LiveConfig known{.entries = {{"PluginDir", join(plugin_folders(system, {}), ":")}}};
    for (const auto& [key, type] : keys) {
        // Nothing is said of what the file names already, unless this Slurm is known to have dropped it.
        known.entries.push_back({key, replace_all(lower(lookup(before.settings, lower(key))), "cons_res", "")});
    }
    for (const auto& [key, plugin] : missing_plugins(system, after, known, keys)) {
        findings.error(key, fmt::format("Slurm {} on this host has no plugin {}.", release.text(), plugin),
                       plugin == "select/cons_res" ? "select/cons_tres has taken its place."
                                                   : "Correct the name, or install the plugin's package.");
    }
}

// Returns what `change.after` describes, its includes read.
Config judge(System& system, FileEdit& change, const Rendering& rendering, bool force, Findings& findings) {
    read_includes(system, change.after, change.conf_path);
    const auto version = Version::find_in(program_version(system, "scontrol"));
    const Config before(change.before);
    Config after(change.after);
    if (!version) {
        findings.warn("Slurm is not installed here, so its own parser has not seen the file.");
    }
    const auto release = version.value_or(newest_known);
    if (change.after.contains(slurm_conf)) {
        validate_config(after, rendering, release, version ? installed_parser(system) : SlurmParser(), findings);
    } else {
        validate_side_files(after, rendering, release, findings);
    }
    if (!force) {
        validate_passed_over(after, before, rendering, findings);
    }
    if (version && !force && findings.errors.empty()) {
        check_plugins(system, before, after, release, findings);
    }
    findings.throw_errors();

    const ConfigChange effect(before, after, release);
    change.changes = describe_changes(before, after);
    change.restart_nodes = effect.nodes_to_restart();
    if (!effect.changes_meaning) {
        change.needs = "nothing";
        return after;
    }
    const bool restarts = !changed_at_start(effect.had().controller(), effect.wanted().controller()).empty();
    change.needs = before.empty() || !change.restart_nodes.empty() ? "restart_all"
                   : restarts                                      ? "restart_controller"
                                                                   : "reconfigure";
    // The next start of slurmctld would read the file, whoever causes it.
    if (!force && system.has_systemd()) {
        if (const Daemon daemon(system, DaemonId::slurmctld, {});
            daemon.unit.running() && daemon.conf_path() == change.conf_path) {
            guard_files(system, observe_controller(system, change.conf_path), after, {.copies_state = false});
        }
    }
    return after;
}

} // namespace

FileEdit change_to_text(System& system, const std::string& dest, const std::string& text, bool force,
                        Findings& findings) {
    const std::string name(split(dest, '/').back());
    const auto beside = folder_of(dest) + "/" + slurm_conf;
    const auto neighbours = read_config_files(system, beside, {name});
    const auto lines = parse_text(name, text).lines;
    const bool is_main =
        name == slurm_conf ||
        (name != slurmdbd_conf && !contains(parse_document(neighbours, slurm_conf).includes, name) &&
         std::ranges::any_of(lines, [](const Line& line) { return !line.value("ClusterName").empty(); }));
    FileEdit change{.conf_path = is_main ? dest : beside};
    change.after = change.before = is_main ? read_config_files(system, dest) : neighbours;
    change.after[is_main ? slurm_conf : name] = text;
    if (name != slurmdbd_conf) {
        judge(system, change, {}, force, findings);
        return change;
    }
    for (const auto& line : lines) {
        if (!line.error.empty()) {
            findings.error(Rendering().subject(name, line.number), line.error);
        }
    }
    findings.throw_errors();
    change.needs =
        settings_digest(text) == settings_digest(lookup(change.before, name)) ? "nothing" : "restart_slurmdbd";
    return change;
}

FileEdit change_to_declared(System& system, const std::string& dest, const Declaration& declaration,
                            const HostFacts& facts, bool force, Findings& findings) {
    FileEdit change{.conf_path = dest, .before = read_config_files(system, dest)};
    const auto rendering = render(declaration, facts, Config(change.before), findings);
    auto files = change.before;
    for (const auto& [name, body] : rendering.files) {
        files[name] = body;
    }
    validate_against_hosts(Config(files), rendering, declaration, facts, findings);
    change.after = files;
    const auto declared = judge(system, change, rendering, force, findings);
    change.after = keep_equivalent(declared, change.before, rendering);
    return change;
}

} // namespace slurmwright
