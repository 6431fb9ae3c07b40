#include "cluster/plan/drift.hpp"

#include "cluster/guard/partition_settings.hpp"
#include "cluster/plan/waves.hpp"
#include "slurm/hostlist.hpp"

namespace slurmwright {
namespace {

const std::string drift_kind = "drift";

bool alters(const Step& step) {
    return step.changes() && !step.is<WriteFacts, Record, NoteCopies>();
}

Diagnostic drift_in_steps(const Plan& plan) {
    constexpr std::size_t most_shown = 10;
    Diagnostic drift{.summary = "Drift: {hosts} would be changed by a run.",
                     .cause = plan.change,
                     .remedy = "Run the play, or declare what is to stay.",
                     .kind = drift_kind};
    for (const auto& [hosts, order] : plan.assignments) {
        for (const auto& step : order.steps) {
            if (alters(step) && drift.evidence.size() < most_shown) {
                drift.evidence.push_back(step_line(shortened(fold_hostlist(hosts), 80), step.text(), step.reason));
            }
        }
        append(drift.hosts, std::ranges::any_of(order.steps, alters) ? hosts : Strings{});
    }
    drift.hosts = sorted_unique(std::move(drift.hosts));
    return drift;
}

// A site that declares none of a kind keeps those elsewhere, as in a portal.
Strings undeclared_accounts(const DeclaredAccounts& declared, const Accounts& held) {
    Strings found;
    for (const auto& [name, values] : held.qos) {
        if (!declared.qos.empty() && !declared.qos.contains(name) && name != "normal") {
            found.push_back("QOS " + name);
        }
    }
    for (const auto& [key, values] : held.associations) {
        const bool is_slurms_own = key.account == "root" && (key.user.empty() || key.user == "root");
        if (!declared.associations.empty() && !declared.associations.contains(key) && !is_slurms_own) {
            found.push_back(key.text());
        }
    }
    return found;
}

} // namespace

bool alters_cluster(const Plan& plan) {
    return std::ranges::any_of(plan.assignments,
                               [](const Assignment& each) { return std::ranges::any_of(each.order.steps, alters); });
}

Diagnostics find_drift(const Request& request, const World& world, const Plan& plan) {
    constexpr std::size_t most_named = 50;
    const auto& controller = world.controller;
    const auto& prefix = request.declaration.prefix;
    Diagnostics drift;
    if (alters_cluster(plan)) {
        drift.push_back(drift_in_steps(plan));
    }
    if (const auto set = controller.loaded ? partition_drift(world.target.before, controller) : Strings{};
        !set.empty()) {
        drift.push_back({.summary = "Drift: slurmctld on {hosts} differs from its files, as after `scontrol update`.",
                         .cause = prose_list(set, most_named),
                         .remedy = "Declare it, or undo it with `scontrol reconfigure`.",
                         .hosts = {plan.state.decider},
                         .kind = drift_kind});
    }
    if (const auto found = undeclared_accounts(request.accounts, world.all_accounts); !found.empty()) {
        drift.push_back(
            {.summary = "Drift: the accounting database, as {hosts} sees it, holds what nobody declared.",
             .cause = prose_list(found, most_named),
             .remedy = fmt::format("Declare each in {0}accounts or {0}qos, with state: absent if it is to go.", prefix),
             .hosts = {plan.state.decider},
             .kind = drift_kind});
    }
    return drift;
}

} // namespace slurmwright
