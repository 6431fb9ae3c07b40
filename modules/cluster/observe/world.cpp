#include "cluster/observe/world.hpp"

#include "accounts/converge.hpp"
#include "cluster/observe/controller.hpp"
#include "cluster/observe/host.hpp"
#include "cluster/observe/host_files.hpp"
#include "cluster/observe/records.hpp"
#include "cluster/plan/next.hpp"
#include "cluster/plan/removed_nodes.hpp"
#include "cluster/plan/sick_hosts.hpp"
#include "cluster/plan/target.hpp"
#include "daemons/installed.hpp"
#include "slurm/validate.hpp"
#include "system/files.hpp"

namespace slurmwright {
namespace {

// Takes the host out of its group of like hosts, and returns what it had observed.
std::optional<Observation> take_out(std::vector<Observation>& hosts, const std::string& host) {
    for (auto seen = hosts.begin(); seen != hosts.end(); ++seen) {
        if (std::erase(seen->hosts, host) > 0) {
            auto own = *seen;
            if (seen->hosts.empty()) {
                hosts.erase(seen);
            }
            return own;
        }
    }
    return std::nullopt;
}

// The host that plans looks at itself again, now that it has the lock.
void observe_decider(System& system, const Request& request, const RunState& state, World& world) {
    const auto earlier = take_out(world.hosts, state.decider);
    auto own = request.decider;
    own.with_hardware = false;
    own.with_secrets = true;
    own.with_previous = state.phase != Phase::change;
    if (earlier && request.stands_in()) { // the request has the primary's variables
        own.duties = earlier->duties;
        own.own_files = earlier->own_files;
        own.logrotate = earlier->rotation.declared;
    }
    const auto duties = own.duties;
    if (!own.whatever_runs && !duties.has(DaemonId::slurmctld)) {
        own.duties.daemons.push_back(DaemonId::slurmctld);
    }
    auto seen = observe_host(system, own).observation;
    seen.hosts = {state.decider};
    seen.duties = own.whatever_runs ? seen.duties : duties;
    seen.hardware = earlier ? earlier->hardware : Hardware{};
    if (earlier) {
        seen.needs = earlier->needs;
        seen.faults = earlier->faults;
        seen.packages = earlier->packages;
    }
    if (earlier || contains(state.setback.changed_hosts, state.decider)) {
        world.hosts.push_back(seen);
    }
    world.has_controller = request.purpose == Purpose::converge || seen.is_primary;
    if (!world.has_controller) {
        return;
    }
    Strings declared;
    for (const auto& [name, body] : request.declaration.texts) {
        declared.push_back(name);
    }
    const auto conf_path = own.whatever_runs
                               ? Daemon(system, DaemonId::slurmctld, {.conf_path = own.conf_path}).conf_path()
                               : own.conf_path;
    auto& controller = world.controller = observe_controller(system, std::move(seen), conf_path, declared);
    controller.keys.munge = read_file(system, munge_key_path).value_or("");
    controller.keys.slurm = read_file(system, config_path(conf_path, slurm_key)).value_or("");
    if (!controller.host.site_files.empty()) {
        const auto originals = load_host_record(system).originals;
        for (const auto& name : controller.record.owned) {
            const auto path = config_path(conf_path, name);
            if (const auto& original = lookup(originals, path); original.exists && !name.starts_with('/')) {
                controller.originals[name] = kept_content(system, path, original);
            }
        }
    }
}

// A file may be declared by its name and included by its path, or the other way round. The Include's spelling counts.
Files with_includes(System& system, ControllerState& state, Rendering& rendering) {
    for (;;) {
        auto files = declared_files(state, rendering);
        read_includes(system, files, state.conf_path);
        const auto respelt = respell_as_included(rendering, Config::settings_of(files).includes, state.conf_path);
        if (respelt.empty()) {
            return files;
        }
        for (const auto& name : respelt) {
            state.disk.erase(name);
            if (state.loaded) {
                state.loaded->erase(name);
            }
        }
    }
}

// What one text includes may be on disk already, though the text that was observed did not name it.
void observe_file(System& system, ControllerState& state, const std::string& name) {
    if (state.disk.contains(name)) {
        return;
    }
    if (auto text = read_file(system, config_path(state.conf_path, name))) {
        state.disk[name] = std::move(*text);
    }
}

Target target_of_declaration(System& system, const Request& request, World& world, Findings& findings) {
    auto& state = world.controller;
    if (state.host.duties.started || !state.record.loaded.empty()) {
        observe_state_folder(system, Config::settings_of(state.disk), state);
    }
    const auto& live = live_config_of(state);
    auto facts = host_facts(request, world, live);
    for (const auto& [host, hostname] : facts.hostnames) {
        if (live.node(host) == nullptr && system.address_of(host).empty()) {
            facts.unresolved.insert(host);
        }
    }
    auto rendering = render(request.declaration, facts, live, findings);
    auto files = with_includes(system, state, rendering);
    auto before = live_config_of(state);
    auto declared = Config::of(files);
    const auto parser = installed_parser(system);
    validate_config(declared, rendering, state.daemon().release(), parser, findings);
    validate_passed_over(declared, before, rendering, findings);
    Findings of_hosts;
    validate_against_hosts(declared, rendering, request.declaration, facts, of_hosts);
    append(findings.errors.empty() ? world.shortfalls : findings.errors, of_hosts.errors);
    auto target = declared_target(request, world, std::move(before), std::move(declared), rendering,
                                  system.random_bytes(new_key_size), findings);
    if (target.narrowed && target.after.files != target.before.files && findings.errors.empty()) {
        validate_config(target.after, {}, state.daemon().release(), parser, findings);
    }
    if (target.narrowed) {
        return target;
    }
    for (const auto& [name, body] : target.after.files) {
        if (contains(target.owned, name)) {
            observe_file(system, state, name);
        } else { // it was read with the new text
            state.disk.emplace(name, body);
        }
    }
    return target;
}

Target target_of_rollback(System& system, const Request& request, const RunState& run, ControllerState& state) {
    const auto as_it_was = [&](const std::string& path) {
        const auto& file = state.host.previous.file(path);
        return file.exists && run.phase == Phase::roll_back ? kept_content(system, path, file)
               : path.empty()                               ? ""
                                                            : read_file(system, path).value_or("");
    };
    auto target = previous_target(request, state, run);
    for (const auto& name : target.after.includes) {
        observe_file(system, state, name);
    }
    if (request.purpose == Purpose::converge) {
        const auto jwt_key = request.keys.jwt.empty() ? "" : as_it_was(jwt_key_file(target.after));
        target.keys = keys_in_use(
            target.after, {as_it_was(munge_key_path), as_it_was(config_path(state.conf_path, slurm_key)), jwt_key});
    }
    return target;
}

// Only the controller knows all of the new configuration before the plan, whatever templates it comes from.
void observe_own_needs(System& system, const Request& request, World& world) {
    const auto& config = world.target.after;
    auto& own = world.controller.host;
    const bool is_node = own.duties.has(DaemonId::slurmd);
    observe_needs(system, needs_of(config, {true, is_node, is_node}), context_of(config, request.run.proof_user), own);
    for (auto& seen : world.hosts) {
        if (seen.hosts == own.hosts) {
            seen.needs = own.needs;
            seen.uids = own.uids;
            seen.files.insert(own.files.begin(), own.files.end());
        }
    }
}

void compare_accounts(System& system, const Request& request, World& world) {
    const auto& target = world.target;
    const auto keeps = [&](std::string_view key) { return target.before.value(key) == target.after.value(key); };
    if (request.accounts.empty() || target.narrowed || !world.controller.serving || !target.before.uses_slurmdbd() ||
        !target.after.uses_slurmdbd() || !keeps("AccountingStorageHost") || !keeps("AccountingStorageTRES")) {
        return;
    }
    try {
        world.account_changes = converge_accounts(request.accounts, request.declaration.cluster_name,
                                                  client_for(system, world.controller), true);
        if (request.fails_on_drift && request.check_only) {
            world.all_accounts =
                read_all_accounts(request.declaration.cluster_name, client_for(system, world.controller));
        }
    } catch (const Failure& failure) {
        world.account_failure = failure.diagnostics;
    }
}

// A controller with neither state nor record may have been reimaged under a cluster that this batch does not see.
Strings running_elsewhere(System& system, const World& world) {
    constexpr std::size_t most_asked = 5;
    const auto& config = world.target.after;
    Strings seen_hosts;
    for (const auto& seen : world.hosts) {
        for (const auto& host : seen.hosts) {
            const auto* node = config.node_on_host(seen.hostname_of(host));
            seen_hosts.push_back(node != nullptr ? node->name : host);
        }
    }
    const auto others = without(config.node_names(), sorted_unique(seen_hosts));
    Strings running;
    for (std::size_t i = 0; i < others.size(); i += others.size() / most_asked + 1) {
        const auto& node = *config.node(others[i]);
        if (slurmd_listens(system, config, node, node.reached_at())) {
            running.push_back(node.name);
        }
    }
    return running;
}

} // namespace

World observe_world(System& system, const Request& request, const RunState& state, std::vector<Observation> hosts,
                    Findings& findings) {
    World world{.hosts = std::move(hosts), .unobserved = Results(state.unobserved).failed};
    if (request.stands_in()) {
        take_out(world.hosts, request.declaration.control_host);
    }
    if (request.purpose != Purpose::convert) {
        observe_decider(system, request, state, world);
    }
    world.now = static_cast<std::int64_t>(system.now());
    if (state.phase != Phase::change) {
        // What an earlier run changed, and saw through to its end, is the state to go back to.
        const auto forget_settled = [&](Observation& seen) {
            seen.previous = seen.generation > state.run.settled_generation ? seen.previous : HostState{};
        };
        std::ranges::for_each(world.hosts, forget_settled);
        forget_settled(world.controller.host);
    }
    if (!world.has_controller) {
        return world;
    }
    auto& controller = world.controller;
    if (state.phase != Phase::change) {
        world.target = target_of_rollback(system, request, state, controller);
    } else if (request.purpose != Purpose::converge) {
        world.target = {.before = Config::of(controller.previous()),
                        .after = Config::of(controller.disk),
                        .owned = controller.record.owned,
                        .withheld = controller.record.withheld};
        validate_passed_over(world.target.after, world.target.before, {}, findings);
    } else {
        world.target = target_of_declaration(system, request, world, findings);
    }
    if (!findings.errors.empty()) {
        return world;
    }
    const auto& after = world.target.after;
    observe_state_folder(system, after, controller);
    for (const auto& [name, access] : world.target.access) {
        const auto path = config_path(controller.conf_path, name);
        controller.host.files.emplace(path, FileState{path_state(system, path)});
    }
    for (const auto& path : {folder_of(controller.conf_path), jwt_key_file(after)}) {
        if (path.starts_with('/')) {
            controller.host.files[path] = {path_state(system, path)};
        }
    }
    for (const auto* files : {&after.files, &std::as_const(controller.disk)}) {
        for (const auto& [name, body] : *files) {
            controller.stamps[name] = stamp_of(system, config_path(controller.conf_path, name));
        }
    }
    if (state.phase == Phase::change) {
        compare_accounts(system, request, world);
    }
    if (state.phase == Phase::change && request.run.upgrades && after.uses_slurmdbd() && !world.has_database_host()) {
        const auto shown = client_for(system, controller).run({"sacctmgr", "show", "config"}).out;
        world.database_version = LiveConfig::parse(shown).value("SLURMDBD_VERSION");
    }
    if (state.phase == Phase::change && request.purpose == Purpose::converge && controller.host.duties.started) {
        observe_own_needs(system, request, world);
        doubt_munge_keys(world);
        foresee_removed_nodes(request, world);
    }
    if (world.target.before.empty() && controller.host.duties.started && !controller.state_folder(after).has_state) {
        world.running_elsewhere = running_elsewhere(system, world);
    }
    return world;
}

void await_fence_owner(System& system, const Strings& other_plays) {
    const auto first = load_cluster_record(system).fences;
    const auto is_undecided = [&](const Fences& fences) {
        return !contains(other_plays, fences.play) && fences.in_use(static_cast<std::int64_t>(system.now()), {}) &&
               fences.lease() == first.lease();
    };
    for (auto fences = first; is_undecided(fences); fences = load_cluster_record(system).fences) {
        system.sleep(Seconds(1));
    }
}

} // namespace slurmwright
