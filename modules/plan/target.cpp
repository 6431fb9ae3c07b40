#include "plan/target.hpp"

#include "plan/changes.hpp"
#include "plan/holding.hpp"
#include "plan/narrow.hpp"

namespace slurmwright {
namespace {

HostFacts host_facts(const Request& request, const World& world) {
    HostFacts facts;
    facts.expected_later = request.play;
    for (const auto& observation : world.hosts) {
        for (const auto& host : observation.hosts) {
            facts.hardware[host] = observation.hardware;
            facts.expected_later.erase(host);
        }
        for (const auto& path : observation.duties.batch ? observation.probed : Strings{}) {
            auto& exists_on = facts.paths[path];
            for (const auto& host : observation.hosts) {
                exists_on[host] = observation.path(path).exists;
            }
        }
    }
    for (const auto& host : world.unreachable) {
        facts.expected_later.erase(host);
    }
    return facts;
}

Strings batch_hosts(const World& world) {
    Strings hosts;
    for (const auto& observation : world.hosts) {
        if (observation.duties.batch) {
            append(hosts, observation.hosts);
        }
    }
    return hosts;
}

// A slurm.conf that no controller ever ran, such as a package's example, is no live cluster.
bool is_live(const ControllerState& state, const Config& previous) {
    return state.serving || state.host.daemon(slurmctld).running || !state.record.held.empty() ||
           has_saved_state(state.host, previous.value("StateSaveLocation"));
}

} // namespace

Files keep_equivalent(const Config& declared, const Files& disk, const Files& users_texts) {
    auto wanted = declared.files;
    const auto ours = [&](const std::string& name) { return disk.contains(name) && !users_texts.contains(name); };
    auto with_old = wanted;
    for (auto& [name, body] : with_old) {
        body = ours(name) ? disk.at(name) : body;
    }
    if (with_old == wanted) {
        return wanted;
    }
    if (same_meaning(declared, Config(with_old))) {
        return with_old;
    }
    for (auto& [name, body] : wanted) {
        if (name != slurm_conf && ours(name) && file_meaning(name, body) == file_meaning(name, disk.at(name))) {
            body = disk.at(name);
        }
    }
    return wanted;
}

Target make_target(const Request& request, const World& world, Findings& findings) {
    const auto& state = world.controller;
    const auto& declaration = request.declaration;
    Target target{.before = Config(state.previous())};
    if (!is_live(state, target.before)) {
        target.before = Config();
    }
    const auto facts = host_facts(request, world);
    const auto rendering = render(declaration, facts, target.before, findings);

    // Files that are not ours stay, and still count: Slurm reads them too.
    auto files = state.disk;
    std::erase_if(files, [&](const auto& file) { return contains(state.record.owned, file.first); });
    for (const auto& [name, body] : rendering.files) {
        files[name] = body;
        target.owned.push_back(name);
    }
    world.read_includes(files);
    Config declared(files);
    validate_config(declared, rendering, state.host.daemon(slurmctld).release(), world.parser, findings);
    validate_against_hosts(declared, rendering, declaration, facts, findings);

    const bool outside = !request.play.empty() && !request.play.contains(declaration.control_host);
    target.narrowed = (outside || !state.host.duties.control || request.stands_in()) && !target.before.empty();
    if (target.narrowed) {
        // A primary that boots takes control back with the files that it has, so a backup changes none.
        auto narrowed = narrow_to_nodes(target.before, declared, request.stands_in() ? Strings{} : batch_hosts(world));
        for (const auto& [name, body] : state.disk) {
            if (!rendering.files.contains(name)) {
                narrowed[name] = body;
            }
        }
        target.after = Config(std::move(narrowed));
        target.owned = state.record.owned;
        if (const auto withheld = describe_changes(target.after, declared); !withheld.empty()) {
            findings.warn(fmt::format(
                "The controller {} {}, so these changes wait for a run that includes it: {}.", declaration.control_host,
                request.stands_in() ? "cannot be reached" : "is outside this play", prose_list(withheld)));
        }
        if (target.after.files != target.before.files && findings.errors.empty()) {
            validate_config(target.after, {}, state.host.daemon(slurmctld).release(), world.parser, findings);
        }
        return target;
    }
    auto kept = keep_equivalent(declared, state.disk, declaration.texts);
    target.after = kept == files ? std::move(declared) : Config(std::move(kept));
    return target;
}

} // namespace slurmwright
