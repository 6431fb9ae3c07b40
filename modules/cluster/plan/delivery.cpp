#include "cluster/plan/delivery.hpp"

#include "slurm/hostlist.hpp"
#include "slurm/render.hpp"

namespace slurmwright {
namespace {

// A slurm.conf may also be a package's example, what a former duty left behind, or a controller's own.
bool lives_on_own_files(const Aim& aim, const Observation& seen, const DaemonState& daemon) {
    const auto& before = aim.target.before;
    const auto& cluster = lookup(seen.local.settings, "clustername");
    const bool is_of_cluster = !cluster.empty() && (same_word(cluster, before.value("ClusterName")) ||
                                                    same_word(cluster, aim.target.after.value("ClusterName")));
    if (!daemon.reads_own_files || daemon.running) {
        return daemon.reads_own_files && (is_of_cluster || !before.empty());
    }
    const bool has_other_reason = seen.duties.has(DaemonId::slurmctld) || seen.copies.contains(seen.local.path);
    return is_of_cluster && !before.empty() &&
           (!has_other_reason || aim.controller.record.deliveries.has(aim.name_in_slurm(seen, seen.hosts[0])));
}

bool has_own_files(const Aim& aim, const Observation& seen) {
    const auto id = seen.duties.has(DaemonId::sackd) ? DaemonId::sackd : DaemonId::slurmd;
    if (!seen.duties.has(id) || !aim.target.after.serves_files()) {
        return true;
    }
    if (const auto& was = seen.previous.daemon(id); aim.going_back() && was.running) {
        return was.reads_own_files;
    }
    const auto& configless = aim.request.declaration.configless;
    return configless && !aim.going_back() ? !*configless : lives_on_own_files(aim, seen, seen.daemon(id));
}

} // namespace

Delivery delivery_of(const Aim& aim, const Observation& seen) {
    if (seen.local.path.empty()) {
        return seen.duties.has(DaemonId::slurmd) || seen.duties.has(DaemonId::sackd) ? Delivery::served
                                                                                     : Delivery::none;
    }
    if (!has_own_files(aim, seen)) {
        return Delivery::served;
    }
    return is_controllers_file(aim, seen, seen.local.path, slurm_conf) ? Delivery::shared : Delivery::copied;
}

bool is_controllers_file(const Aim& aim, const Observation& seen, const std::string& path, const std::string& name) {
    const auto& stamp = lookup(seen.stamps, path);
    return seen.hosts[0] == aim.state.decider || (!stamp.empty() && stamp == lookup(aim.controller.stamps, name));
}

Deliveries deliveries_after(const Aim& aim) {
    const auto& record = aim.controller.record.deliveries;
    std::map<std::string, Delivery> known;
    for (const auto& node : aim.target.before.serves_files() ? std::vector<Node>{} : aim.target.before.nodes) {
        known[node.name] = Delivery::copied;
    }
    for (const auto& [names, delivery] :
         {std::pair{&record.copied, Delivery::copied}, std::pair{&record.shared, Delivery::shared}}) {
        for (const auto& name : *names) {
            known[name] = delivery;
        }
    }
    for (const auto& seen : aim.world.hosts) {
        const auto delivery = delivery_of(aim, seen);
        for (const auto& host : delivery != Delivery::served || !known.empty() ? seen.hosts : Strings{}) {
            const auto name = aim.name_in_slurm(seen, host);
            known[name] = host == aim.state.decider && delivery != Delivery::served ? Delivery::shared : delivery;
        }
    }
    Deliveries after;
    const auto logins = sorted_unique(aim.request.declaration.login_nodes);
    for (const auto& [name, delivery] : known) {
        const auto* node = aim.target.after.node(name);
        if (node != nullptr ? name == placeholder_node : !std::ranges::binary_search(logins, name)) {
            continue;
        }
        if (delivery == Delivery::copied || delivery == Delivery::shared) {
            (delivery == Delivery::copied ? after.copied : after.shared).push_back(name);
        }
    }
    return after;
}

void check_deliveries(const Aim& aim, Findings& findings) {
    const auto& declaration = aim.request.declaration;
    const auto& target = aim.target;
    if (target.narrowed || declaration.configless == false) {
        if (!target.narrowed && target.after.serves_files() && !declaration.texts.contains(slurm_conf) &&
            !contains(lower(declaration.settings.value("SlurmctldParameters")), configless_flag)) {
            findings.warn(
                "The controller goes on serving its files, until every node has had a run that gave it its own.");
        }
        return;
    }
    const bool some_fetch = std::ranges::any_of(aim.world.hosts, [](const Observation& seen) {
        const auto fetches = [](const auto& entry) {
            return spec_of(entry.first).source == Source::served && entry.second.running &&
                   !entry.second.reads_own_files;
        };
        return std::ranges::any_of(seen.daemons, fetches);
    });
    const bool knows_none = aim.controller.record.deliveries == Deliveries{};
    if (!target.after.serves_files() &&
        (declaration.configless ||
         (target.before.serves_files() && (some_fetch || (knows_none && aim.world.hosts.size() < 2))))) {
        findings.add({.summary = fmt::format("Refused: slurm.conf lacks SlurmctldParameters={}, and the nodes fetch "
                                             "their files from the controller.",
                                             configless_flag),
                      .remedy = fmt::format("Add it. Or, to give each host a copy, set {}configless to false.",
                                            declaration.prefix),
                      .kind = "refused"});
    }
}

} // namespace slurmwright
