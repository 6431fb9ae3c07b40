#include "cluster/plan/preview.hpp"

#include "slurm/hostlist.hpp"

namespace slurmwright {
namespace {

// "slurmd on c[0-1] and slurmctld on ctl"
template <class... Kinds>
std::string subjects_of(const Plan& plan) {
    std::map<std::string, Strings> by_subject;
    for (const auto& [hosts, order] : plan.assignments) {
        for (const Step& step : order.steps) {
            if (step.is<Kinds...>()) {
                append(by_subject[step.subject()], hosts);
            }
        }
    }
    Strings parts;
    for (const auto& [subject, hosts] : by_subject) {
        parts.push_back(fmt::format("{} on {}", subject, shortened(fold_hostlist(hosts), 80)));
    }
    return prose_list(parts, 6);
}

std::string line_of(std::string_view label, Pairs parts, std::string_view otherwise) {
    std::erase_if(parts, [](const Pair& part) { return part.value.empty(); });
    Strings texts;
    for (const auto& [opening, text] : parts) {
        texts.push_back(opening + text);
    }
    return fmt::format("{:<9} {}.", label, texts.empty() ? std::string(otherwise) : join(texts, "; "));
}

} // namespace

Strings plan_summary(const Plan& plan) {
    std::string accounts;
    for (const auto& step : plan.state.expected.steps) {
        accounts = step.is<UpdateAccounts>() ? "QOS, accounts and users" : accounts;
    }
    const auto at_risk = plan.at_risk.empty() ? "" : "some are at risk, as listed below";
    return {line_of("Changes:",
                    {{"", plan.change},
                     {"writes ", subjects_of<WriteConfig, WriteFile, CreateFile, GiveBack, MakeFolder>(plan)},
                     {"removes ", subjects_of<RemoveConfig, SetAside, RetireCopy>(plan)},
                     {"", accounts}},
                    "no setting and no file of Slurm's"),
            line_of("Restarts:",
                    {{"", subjects_of<Restart>(plan)},
                     {"starts ", subjects_of<Start>(plan)},
                     {"stops ", subjects_of<Stop>(plan)},
                     {subjects_of<Restart, Start, Stop>(plan).empty() ? "none; reconfigures " : "reconfigures ",
                      subjects_of<Reconfigure>(plan)}},
                    "none"),
            line_of("Jobs:",
                    {{"", at_risk},
                     {"slurmd restarts under those on ", shortened(fold_hostlist(plan.busy_restarts), 80)},
                     {"", plan.fences ? "new ones are kept away from the change while it is made" : ""}},
                    "none is touched")};
}

std::vector<Assignment> previews_of(const Plan& plan) {
    std::map<std::string, std::vector<const Order*>> by_host;
    for (const auto& [hosts, order] : plan.assignments) {
        if (order.wave != Wave::second_node && std::ranges::any_of(order.steps, &Step::changes)) {
            for (const auto& host : hosts) {
                by_host[host].push_back(&order);
            }
        }
    }
    std::map<std::vector<const Order*>, Strings> alike;
    for (const auto& [host, orders] : by_host) {
        alike[orders].push_back(host);
    }
    std::vector<Assignment> previews;
    for (const auto& [orders, hosts] : alike) {
        auto& preview = previews.emplace_back(Assignment{hosts, {.wave = Wave::preview}});
        for (const auto* order : orders) {
            std::ranges::copy_if(order->steps, std::back_inserter(preview.order.steps), &Step::changes);
        }
    }
    return previews;
}

std::vector<FileDiff> diffs_of_target(const World& world) {
    std::vector<FileDiff> diffs;
    for (const auto& name : world.target.owned) {
        const auto& before = lookup(world.controller.disk, name);
        if (const auto& after = lookup(world.target.after.files, name); before != after) {
            diffs.push_back({name, config_path(world.controller.conf_path, name), mask_secret_values(before),
                             mask_secret_values(after)});
        }
    }
    return diffs;
}

} // namespace slurmwright
