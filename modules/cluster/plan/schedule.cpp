#include "cluster/plan/schedule.hpp"

namespace slurmwright {
namespace {

// What follows a failure in `failed`, of the waves that the plan uses. A database server is always started again.
Withdrawals later_waves(const std::vector<Wave>& waves, Wave failed, bool everyone) {
    Withdrawals later;
    for (const auto wave : waves) {
        if (wave > failed && (wave != Wave::after_backup || failed < Wave::backup)) {
            later.push_back({wave, everyone});
        }
    }
    return later;
}

Order order_for(Wave wave, Steps steps, bool halts, const std::vector<Wave>& waves, const RunState& state) {
    Order order{.wave = wave,
                .steps = std::move(steps),
                .run = state.run,
                .halts = halts,
                .after_failure = later_waves(waves, wave, halts)};
    if (wave == Wave::fence || wave == Wave::stop_controller || wave == Wave::controller) {
        order.controller = state.controller;
        order.controller.config_steps.resize(wave == Wave::fence ? state.controller.config_steps.size() : 0);
    } else if (wave == Wave::upgrade) {
        order.unless_due = {{Wave::backup}, {Wave::after_backup}};
    } else if (wave == Wave::backup) {
        order.variables = {"slurm_accounting_storage_backup_cmd", "slurm_accounting_storage_service"};
    } else if (wave == Wave::first_node) {
        order.after_success = {{Wave::second_node, true}};
    } else if (wave == Wave::second_node) {
        order.after_success = {{Wave::nodes}};
    }
    return order;
}

// In an upgrade, each server is verified before the next. A node or a client fails alone.
bool stops_at_any_failure(Purpose purpose, Wave wave) {
    return purpose == Purpose::upgrade ? wave > Wave::check && wave < Wave::first_node : purpose != Purpose::converge;
}

} // namespace

void Schedule::add(Wave wave, const std::string& host, const Steps& steps) {
    if (!steps.empty()) {
        append(steps_[wave][host], steps);
    }
}

void Schedule::add_first(const std::string& host, const Steps& steps) {
    if (!steps.empty()) {
        append(first_[host], steps);
    }
}

bool Schedule::has_steps_for(const std::string& host) const {
    return first_.contains(host) ||
           std::ranges::any_of(steps_, [&](const auto& wave) { return wave.second.contains(host); });
}

Steps Schedule::steps_of(const std::string& host) const {
    auto steps = lookup(first_, host);
    for (const auto& [wave, by_host] : steps_) {
        append(steps, lookup(by_host, host));
    }
    return steps;
}

void Schedule::place_first_steps() {
    for (const auto& [host, first] : first_) {
        auto wave = Wave::nodes;
        for (const auto earlier : {Wave::backups, Wave::controller, Wave::database}) {
            wave = lookup(steps_, earlier).contains(host) ? earlier : wave;
        }
        auto& steps = steps_[wave][host];
        steps.insert(steps.begin(), first.begin(), first.end());
    }
}

void Schedule::place_candidates() {
    if (candidates_.size() > 1) {
        auto& nodes = steps_[Wave::nodes];
        steps_[Wave::first_node].insert(nodes.extract(candidates_[0]));
        // With two in all, the second's turn comes next anyway.
        if (candidates_.size() > 2) {
            steps_[Wave::second_node][candidates_[1]] = nodes.at(candidates_[1]);
        }
    }
}

bool Schedule::halts(Wave wave, const std::string& host) const {
    const auto has_order = [&](Wave later) { return wave <= later && lookup(steps_, later).contains(host); };
    return wave == Wave::fence || wave == Wave::second_node || has_order(Wave::controller) ||
           has_order(Wave::database) || (wave < Wave::controller && needed_.contains(host));
}

std::vector<Assignment> Schedule::assign(const RunState& state, Purpose purpose) && {
    // Going back, every host does what it can. Only the nodes cannot do without their controller.
    const bool going_back = state.phase != Phase::change;
    place_first_steps();
    if (!going_back) {
        place_candidates();
    }
    std::vector<Wave> waves;
    for (const auto& [wave, by_host] : steps_) {
        waves.push_back(wave);
    }
    std::vector<Assignment> assignments;
    for (auto& [wave, by_host] : steps_) {
        std::map<std::pair<Steps, bool>, Strings> alike;
        for (const auto& [host, steps] : by_host) {
            const bool ends_run = going_back ? wave == Wave::fence || wave == Wave::controller
                                             : stops_at_any_failure(purpose, wave) || halts(wave, host);
            alike[{steps, ends_run}].push_back(host);
        }
        for (const auto& [shared, hosts] : alike) {
            assignments.push_back({hosts, order_for(wave, shared.first, shared.second, waves, state)});
            if (auto& order = assignments.back().order; going_back && !order.halts) {
                order.after_failure.clear();
            } else if (wave == Wave::upgrade) {
                append(order.unless_due, by_host.size() == 1 ? Withdrawals{{Wave::state_backup, true}} : Withdrawals{});
                append(order.unless_due, purpose == Purpose::convert ? Withdrawals{{Wave::database}} : Withdrawals{});
            }
        }
    }
    return assignments;
}

} // namespace slurmwright
