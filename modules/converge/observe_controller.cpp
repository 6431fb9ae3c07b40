#include "converge/observe.hpp"
#include "host/layout.hpp"
#include "host/this_host.hpp"
#include "plan/transition.hpp"

#include <fcntl.h>

#include <array>

namespace slurmwright {
namespace {

// State files open with "PROTOCOL_VERSION", a NUL, and a number that rises by one with each release.
std::optional<Version> stored_version(const std::string& state_folder) {
    constexpr std::size_t offset = 21;
    constexpr int protocol_of_first = 34;
    static constexpr std::array releases{Version{19, 5},  Version{20, 2}, Version{20, 11}, Version{21, 8},
                                         Version{22, 5},  Version{23, 2}, Version{23, 11}, Version{24, 5},
                                         Version{24, 11}, Version{25, 5}, Version{25, 11}, Version{26, 5}};
    const auto path = saved_state_paths(state_folder).back();
    const auto head = this_host().read(path, 0, offset + 1).value_or("");
    const int index =
        head.size() > offset && contains(head, "PROTOCOL_VERSION") ? head[offset] - protocol_of_first : -1;
    return index >= 0 && index < std::ssize(releases) ? std::optional(releases.at(static_cast<std::size_t>(index)))
                                                      : std::nullopt;
}

// The hash covers slurm.conf and its Includes. For the other files there is only their age.
void find_held_files(ControllerState& state, std::optional<std::uint32_t> hash) {
    const auto& record = state.record;
    const auto on_disk = parse_document(state.disk, slurm_conf);
    const auto is_older = [&](const std::string& name) {
        return static_cast<std::int64_t>(modified_at(config_path(state.conf_path, name))) <= state.live.loaded_at;
    };
    if (hash ? *hash != on_disk.hash : !is_older(slurm_conf)) {
        if (!record.held.empty() && (!hash || *hash == parse_document(record.held, slurm_conf).hash)) {
            state.held = record.held;
        }
        return;
    }
    auto held = state.disk;
    for (const auto& [name, body] : record.held) {
        const bool covered = name == slurm_conf || contains(on_disk.includes, name);
        if (!covered && (record.writing || !held.contains(name) || !is_older(name))) {
            held[name] = body;
        }
    }
    for (const auto& [name, body] : state.disk) {
        const bool covered = name == slurm_conf || contains(on_disk.includes, name);
        if (!covered && !record.held.contains(name) && (record.writing || !is_older(name))) {
            state.unloaded = name + " is newer than what it read";
        }
    }
    state.held = std::move(held);
}

// Before 23.02, no command shows a cloud node that is powered down.
void add_hidden_nodes(ControllerState& state, const Files& files) {
    if (state.live.value("SuspendProgram").empty() || state.host.daemon(slurmctld).release() >= Version{23, 2}) {
        return;
    }
    for (const Config config(files); const auto& node : config.nodes) {
        if (same_word(node.field("state"), "CLOUD")) {
            state.nodes.emplace(node.name, LiveNode{node.name, "IDLE+CLOUD+POWERED_DOWN"});
        }
    }
}

void ask_cluster(ControllerState& state, bool with_nodes) {
    const bool runs_here = state.host.daemon(slurmctld).running;
    std::vector<const Files*> candidates{&state.record.held};
    if (state.disk != state.record.held) {
        candidates.push_back(&state.disk);
    }
    for (const auto* files : candidates) {
        const Config config(*files, Config::Depth::settings);
        if (config.empty() || (!runs_here && config.controllers.size() < 2)) {
            continue;
        }
        const SlurmClient client(this_host(), config);
        const auto live = client.reaches_controller() ? client.live_config() : std::nullopt;
        if (!live) {
            continue;
        }
        state.serving = true;
        state.reached_with = *files;
        state.live = *live;
        if (with_nodes) {
            state.nodes = client.nodes();
            add_hidden_nodes(state, *files);
        }
        state.partitions = client.partitions();
        if (runs_here) {
            find_held_files(state, client.controller_hash(*live));
        }
        return;
    }
    if (runs_here) {
        state.held = state.record.held.empty() ? state.disk : state.record.held;
    }
}

} // namespace

ControllerState observe_controller(Observation host, const std::string& conf_path, const Strings& also,
                                   bool with_nodes) {
    ControllerState state{.host = std::move(host), .conf_path = conf_path, .record = load_cluster_record()};
    auto names = also;
    append(names, state.record.owned);
    state.disk = read_config_files(this_host(), conf_path, names);
    state.munge_key = read_file(munge_key_path).value_or("");
    state.slurm_key = read_file(config_path(conf_path, slurm_key)).value_or("");
    ask_cluster(state, with_nodes);
    // Its own probe went by the file on disk, which may be broken or ahead of it.
    auto& daemon = state.host.daemons[slurmctld];
    const bool has_peers = Config(state.reached_with, Config::Depth::settings).controllers.size() > 1;
    daemon.answers = daemon.running && state.serving && (daemon.answers || !has_peers);
    const auto live_folder = state.live.value("StateSaveLocation");
    const auto folder = live_folder.empty()
                            ? Config(state.previous(), Config::Depth::settings).value("StateSaveLocation")
                            : live_folder;
    look_at(state, saved_state_paths(folder));
    look_at(state, {folder_of(conf_path)});
    return state;
}

ControllerState observe_controller(const std::string& conf_path, const Strings& also, bool with_nodes) {
    const auto units = read_units({munge, slurmctld});
    const auto record = load_host_record();
    Observation host{.duties = {.control = true}, .generation = record.generation};
    host.has_slurm_key = path_state(config_path(conf_path, slurm_key), false).exists;
    for (const auto& [name, unit] : units) {
        host.daemons[name] = observe_daemon(unit, {.conf_path = conf_path}, record);
    }
    return observe_controller(std::move(host), conf_path, also, with_nodes);
}

void look_at(ControllerState& state, const Strings& paths) {
    for (const auto& path : paths) {
        const bool is_state = contains(saved_state_paths(folder_of(path)), path);
        if (path.starts_with('/')) {
            state.host.paths[path] = path_state(path, !is_state);
        }
        if (is_state && !state.stored) {
            state.stored = stored_version(folder_of(path));
        }
    }
}

Queue read_queue(const ControllerState& state, const std::vector<Hazard>& hazards) {
    constexpr Seconds save_delay(7); // slurmctld saves within five seconds of a change
    constexpr std::size_t largest_state = std::size_t{4} << 30;
    const auto client = client_for(state);
    auto queue = client.queue();
    if (std::ranges::any_of(hazards, &Hazard::needs_records)) {
        const auto ids = client.ask({"squeue", "--all", "--array", "--noheader", "--states=all", "--format=%i"});
        queue.records = static_cast<std::size_t>(std::ranges::count(ids, '\n'));
    }
    std::int64_t newest = 0;
    for (const auto& job : queue.jobs) {
        const auto goes = [&](const Hazard& hazard) { return contains(hazard.partitions, job.partitions); };
        newest = job.is_allocated() && std::ranges::none_of(hazards, goes) ? std::max(newest, job.submitted) : newest;
    }
    if (newest > 0 && std::ranges::any_of(hazards, &Hazard::needs_partition_lists)) {
        const auto path = saved_state_paths(state.live.value("StateSaveLocation"))[0];
        for (const Stopwatch clock{this_host()}; modified_at(path) < static_cast<double>(newest + 1) &&
                                                 epoch_now() < static_cast<double>(newest) + save_delay.count();) {
            clock.pause();
        }
        queue.partition_lists = saved_name_lists(read_file(path, largest_state).value_or(""));
    }
    return queue;
}

SlurmClient client_for(const ControllerState& state) {
    return SlurmClient(this_host(),
                       Config(state.serving ? state.reached_with : state.previous(), Config::Depth::settings));
}

} // namespace slurmwright
