#include "adopt/differences.hpp"

#include "cluster/guard/changes.hpp"
#include "cluster/guard/partition_settings.hpp"
#include "slurm/render.hpp"

namespace slurmwright {
namespace {

// Gathers hosts under a sentence with "{hosts}" in it, so that each is said once.
using Sentences = std::map<std::string, Strings>;

void compare_copy(const FoundCluster& found, const FoundHost& host, Sentences& said) {
    const auto& config = found.config;
    if (!host.has_copies || host.conf_digest == LoadedConfigs::of(config.files, newest_known).client().digest) {
        return;
    }
    Strings differences;
    for (const auto& change : changed_keys(Scope::slurm, host.settings, config.settings_without_secrets())) {
        differences.push_back(change.text());
    }
    append(said[fmt::format("slurm.conf on {{hosts}} differs from the controller's, which the role will give it: {}.",
                            differences.empty() ? "in its nodes or partitions" : prose_list(differences))],
           host.seen.hosts);
}

void compare_daemons(const FoundHost& host, const FoundHost& primary, Sentences& said) {
    const auto& seen = host.seen;
    const auto say = [&](const std::string& sentence) { append(said[sentence], seen.hosts); };
    for (const auto& [id, daemon] : seen.daemons) {
        const auto& name = name_of(id);
        if (id == DaemonId::slurmrestd) {
            say("slurmrestd on {hosts} is left alone, since the role would restart it with options of its own.");
        } else if (!daemon.running) {
            continue;
        } else if (daemon.program_replaced) {
            say(name + " on {hosts} runs a program that has been replaced. The role will restart it.");
        } else if (!daemon.answers && !daemon.busy) {
            say(name + " on {hosts} does not answer. The role will restart it.");
        } else if (daemon.loaded.digest == older_than_its_file && !(id == DaemonId::slurmctld && seen.is_primary)) {
            say(fmt::format("{} on {{hosts}} started before its files were last written. The role will {}.", name,
                            id == DaemonId::slurmd ? "have it read them again" : "restart it"));
        } else if (!daemon.enabled) {
            say(name + " on {hosts} does not start at boot. The role will enable it.");
        }
        if (const auto& theirs = primary.seen.daemon(DaemonId::slurmctld).version;
            !daemon.version.empty() && daemon.version != theirs) {
            say(fmt::format("{} on {{hosts}} is Slurm {}, and the controller {}.", name, daemon.version, theirs));
        }
    }
    if (const auto& key = seen.file(munge_key_path);
        key.exists && key.digest != primary.seen.file(munge_key_path).digest) {
        say("The munge key on {hosts} differs from the controller's, which the role will give it.");
    }
}

// scontrol prints most values in a spelling of its own, so only numbers and plugins are compared.
Strings unloaded_values(const FoundCluster& found) {
    Strings values;
    for (const auto& [key, value] : found.config.settings) {
        const auto* row = find_parameter(Scope::slurm, key);
        const auto live = words(found.state.live.value(key));
        const bool is_comparable =
            row != nullptr && !live.empty() && !is_secret_parameter(key) &&
            ((parse_integer(value) && parse_integer(live[0])) || (row->kind == Kind::word && contains(value, "/")));
        if (is_comparable && !same_word(value, live[0])) {
            values.push_back(fmt::format("{}={} (running: {})", row->name, value, live[0]));
        }
    }
    return values;
}

void compare_controller(const FoundCluster& found, Strings& lines) {
    const auto& state = found.state;
    if (!state.loaded || !same_meaning(Config::of(*state.loaded), found.config)) {
        const auto values = unloaded_values(found);
        lines.push_back(fmt::format("slurmctld has not loaded the files that were adopted{}. The role will make them "
                                    "live, which may restart it.",
                                    values.empty() ? "" : ": " + prose_list(values)));
        return;
    }
    if (!state.unloaded.empty()) {
        lines.push_back(fmt::format("For slurmctld, {}. The role will reconfigure it.", state.unloaded));
    }
    if (const auto drift = partition_drift(found.config, state); !drift.empty()) {
        lines.push_back(fmt::format("The controller differs from its files, as after `scontrol update`: {}. Its next "
                                    "reconfigure undoes that, so declare what is to stay.",
                                    prose_list(drift)));
    }
}

void name_the_left_out(const FoundCluster& found, const Roster& roster, Sentences& said) {
    const auto batch = sorted_unique(roster.batch);
    for (const auto& node : found.config.nodes) {
        if (const auto& host = lookup(roster.host_of, node.name); host.empty() && node.name != placeholder_node) {
            said["No host of the inventory is {hosts}. Such a node stays defined, and gets no files."].push_back(
                node.name);
        } else if (!host.empty() && !std::ranges::binary_search(batch, host)) {
            said["slurmd does not run on {hosts}. To have the role start it, add the host to the group of "
                 "openhpc_enable.batch."]
                .push_back(host);
        }
    }
    for (const auto& [name, node] : found.state.nodes) {
        if (node.dynamic()) {
            said["The dynamic node {hosts} is in no file, and is left alone."].push_back(name);
        }
    }
    for (const auto& [host, why] : found.lost) {
        said["{hosts} could not be read, so its own files are unknown: " +
             shortened(replace_all(join(words(why), " "), host, "HOST"), 160)]
            .push_back(host);
    }
    if (!roster.strangers.empty()) {
        said["{hosts} has no Slurm, or that of another cluster, and takes no part."] = roster.strangers;
    }
}

} // namespace

Strings find_differences(const FoundCluster& found, const Roster& roster) {
    Strings lines;
    compare_controller(found, lines);
    for (const auto& fault : found.config.passed_over) {
        lines.push_back(fmt::format("{}, line {}: {} Slurm passes over that, and the inventory keeps it so.",
                                    fault.file, fault.line, fault.problem));
    }
    Sentences said;
    for (const auto& host : found.hosts) {
        if (roster.hosts.contains(host.seen.hosts.at(0))) {
            compare_copy(found, host, said);
            compare_daemons(host, *roster.hosts.at(found.controller), said);
        }
    }
    name_the_left_out(found, roster, said);
    for (const auto& [sentence, hosts] : said) {
        lines.push_back(replace_all(sentence, "{hosts}", shortened(fold_hostlist(hosts))));
    }
    return lines;
}

} // namespace slurmwright
