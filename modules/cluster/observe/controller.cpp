#include "cluster/observe/controller.hpp"

#include "cluster/observe/host.hpp"
#include "cluster/observe/records.hpp"
#include "system/files.hpp"

#include <array>

namespace slurmwright {
namespace {

// State files open with "PROTOCOL_VERSION", a NUL, and a number that rises by one with each release.
std::optional<Version> stored_version(System& system, const std::string& state_folder) {
    constexpr std::size_t offset = 21;
    constexpr int protocol_of_first = 34;
    static constexpr std::array releases{Version{19, 5},  Version{20, 2}, Version{20, 11}, Version{21, 8},
                                         Version{22, 5},  Version{23, 2}, Version{23, 11}, Version{24, 5},
                                         Version{24, 11}, Version{25, 5}, Version{25, 11}, Version{26, 5}};
    const auto head = system.read(state_folder + "/node_state", 0, offset + 1).value_or("");
    const int index =
        head.size() > offset && contains(head, "PROTOCOL_VERSION") ? head[offset] - protocol_of_first : -1;
    return index >= 0 && index < std::ssize(releases) ? std::optional(releases.at(static_cast<std::size_t>(index)))
                                                      : std::nullopt;
}

// The hash covers slurm.conf and its Includes. For the other files there is only their age.
void find_loaded_files(System& system, ControllerState& state, std::optional<std::uint32_t> hash) {
    const auto& record = state.record;
    const auto& on_disk = Config::settings_of(state.disk).document;
    const auto written = [&](const std::string& name) {
        return static_cast<std::int64_t>(system.stat(config_path(state.conf_path, name)).modified);
    };
    const auto is_older = [&](const std::string& name) { return written(name) <= state.live.booted_at; };
    if (hash ? *hash != on_disk.hash : !is_older(slurm_conf)) {
        if (!record.loaded.empty() && (!hash || *hash == Config::settings_of(record.loaded).document.hash)) {
            state.loaded = record.loaded;
        }
        return;
    }
    auto loaded = state.disk;
    for (const auto& [name, body] : record.loaded) {
        const bool covered = name == slurm_conf || contains(on_disk.includes, name);
        if (!covered && (record.writing || !loaded.contains(name) || written(name) >= state.live.booted_at)) {
            loaded[name] = body;
        }
        if (!covered && record.writing && lookup(state.disk, name) != body) {
            state.unloaded = "it may have read another " + name;
        }
    }
    for (const auto& [name, body] : state.disk) {
        const bool covered = name == slurm_conf || contains(on_disk.includes, name);
        if (covered || record.loaded.contains(name) || (!record.writing && name.starts_with('/'))) {
            continue;
        }
        if (!record.writing && !record.loaded.empty() && contains(known_files, name)) { // it is new since then
            if (written(name) >= state.live.booted_at) {
                loaded.erase(name);
            }
        } else if (record.writing || !is_older(name)) {
            state.unloaded = name + " is newer than what it read";
        }
    }
    state.loaded = std::move(loaded);
}

// For one that runs and cannot be asked. The record does not speak for a process that has started since.
void infer_loaded_files(ControllerState& state) {
    const auto& record = state.record;
    const bool started_on_disk =
        state.daemon().unrecorded_since > 0 && state.daemon().loaded.digest != older_than_its_file;
    state.loaded = record.loaded.empty() || started_on_disk ? state.disk : record.loaded;
    if (record.writing && state.disk != record.loaded) {
        state.unloaded = "it may have read the files of an unfinished change";
    }
}

// Before 23.02, no command shows a cloud node that is powered down.
void add_hidden_nodes(ControllerState& state, const Files& files) {
    if (state.live.value("SuspendProgram").empty() || state.daemon().release() >= Version{23, 2}) {
        return;
    }
    for (const auto& node : Config::of(files).nodes) {
        if (same_word(node.field("state"), "CLOUD")) {
            state.nodes.emplace(node.name, LiveNode{node.name, "IDLE+CLOUD+POWERED_DOWN"});
        }
    }
}

void ask_cluster(System& system, ControllerState& state, bool with_nodes) {
    constexpr double seconds_to_register = 30; // five are usual
    const bool runs_here = state.daemon().running;
    std::vector<const Files*> candidates{&state.record.loaded};
    if (state.disk != state.record.loaded) {
        candidates.push_back(&state.disk);
    }
    for (const auto* files : candidates) {
        const auto& config = Config::settings_of(*files);
        if (config.empty() || (!runs_here && config.controllers.size() < 2)) {
            continue;
        }
        const SlurmClient client(system, config);
        const auto live = client.reaches_controller() ? client.live_config() : std::nullopt;
        if (!live) {
            continue;
        }
        state.serving = true;
        state.reached_with = *files;
        state.live = *live;
        state.just_started = system.now() - static_cast<double>(live->booted_at) < seconds_to_register;
        state.facts = client.facts(*live, Config::settings_of(state.disk));
        if (with_nodes) {
            state.nodes = client.nodes();
            add_hidden_nodes(state, *files);
            state.record.fences.take_in_strays(state.nodes);
        }
        state.partition_fields = client.partitions();
        state.partitions = states_of(state.partition_fields);
        if (runs_here) {
            find_loaded_files(system, state, client.controller_hash(*live));
        }
        return;
    }
    if (runs_here) {
        infer_loaded_files(state);
    }
}

void observe_folder(System& system, const std::string& path, const std::string& user, ControllerState& state) {
    if (!path.starts_with('/') || state.state_folders.contains(path)) {
        return;
    }
    system.work_as(user, path);
    auto& folder = state.state_folders[path];
    folder.exists = system.stat(path).exists;
    folder.writable = folder.exists && system.can_write(user, path);
    const auto jobs = system.stat(path + "/job_state");
    const auto nodes = system.stat(path + "/node_state");
    folder.saved_at = jobs.modified;
    folder.has_state = jobs.exists || nodes.exists;
    // It writes each file anew beside the old one, and the queue has grown since it last could.
    constexpr std::size_t room_to_grow = 64 << 10;
    folder.full = folder.exists && system.free_space(path) < jobs.size + nodes.size + room_to_grow;
    folder.primary = trim(folder.has_state ? read_file(system, path + "/" + primary_mark).value_or("") : "");
    folder.release = folder.has_state ? stored_version(system, path) : std::nullopt;
    folder.missing_volume = folder.has_state ? "" : missing_volume(system, path).value_or("");
}

} // namespace

ControllerState observe_controller(System& system, Observation host, const std::string& conf_path, const Strings& also,
                                   bool with_nodes) {
    ControllerState state{.host = std::move(host), .conf_path = conf_path, .record = load_cluster_record(system)};
    auto names = also;
    append(names, state.record.owned);
    state.disk = read_config_files(system, conf_path, names);
    ask_cluster(system, state, with_nodes);
    // Its own probe went by the file on disk, which may be broken or ahead of it.
    auto& daemon = state.host.daemons[DaemonId::slurmctld];
    const bool has_peers = Config::settings_of(state.reached_with).controllers.size() > 1;
    daemon.busy = !state.serving && (daemon.busy || (daemon.answers && !has_peers));
    daemon.answers = daemon.running && state.serving && (daemon.answers || !has_peers);
    const auto& previous = Config::settings_of(state.previous());
    observe_state_folder(system, previous, state);
    observe_folder(system, state.live.value("StateSaveLocation"), previous.value("SlurmUser"), state);
    return state;
}

ControllerState observe_controller(System& system, const std::string& conf_path, const Strings& also, bool with_nodes) {
    const auto units = system.read_units({name_of(DaemonId::munge), name_of(DaemonId::slurmctld)});
    const auto record = load_host_record(system);
    Observation host{.duties = {.daemons = {DaemonId::slurmctld}}, .generation = record.generation};
    host.has_slurm_key = system.stat(config_path(conf_path, slurm_key)).exists;
    for (const auto id : {DaemonId::munge, DaemonId::slurmctld}) {
        const bool munge_works = host.daemons.empty() || host.daemon(DaemonId::munge).answers || host.has_slurm_key;
        host.daemons[id] =
            observe_daemon({system, id, {.conf_path = conf_path}, units.at(name_of(id))}, record, munge_works);
    }
    return observe_controller(system, std::move(host), conf_path, also, with_nodes);
}

void observe_state_folder(System& system, const Config& config, ControllerState& state) {
    if (!config.empty()) {
        observe_folder(system, config.value("StateSaveLocation"), config.value("SlurmUser"), state);
    }
}

bool slurmd_listens(System& system, const Config& config, const Node& node, const std::string& address) {
    const auto numeric = system.address_of(address);
    const auto port = parse_integer(node.field("port").empty() ? config.value("SlurmdPort") : node.field("port"));
    return !numeric.empty() && port && system.accepts(numeric, static_cast<int>(*port));
}

SlurmClient client_for(System& system, const ControllerState& state) {
    return {system, Config::settings_of(state.serving ? state.reached_with : state.previous())};
}

} // namespace slurmwright
