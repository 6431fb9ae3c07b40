#include "plan/schedule.hpp"

#include "slurm/hostlist.hpp"

namespace slurmwright {
namespace {

std::vector<Withdrawal> waves_after(Wave failed) {
    std::vector<Withdrawal> later;
    for (const auto wave : {Wave::stop, Wave::keys, Wave::upgrade, Wave::database, Wave::controller, Wave::backups,
                            Wave::first_node, Wave::second_node, Wave::nodes}) {
        if (wave > failed) {
            later.push_back({wave});
        }
    }
    return later;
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

void Schedule::add_undo(const std::string& host, const Steps& steps, Wave reached) {
    if (!steps.empty()) {
        append(undo_[reached][host], steps);
    }
}

std::vector<Undo> Schedule::folded_undo() const {
    std::vector<Undo> folded;
    for (const auto& [reached, by_host] : undo_) {
        for (const auto& [steps, hosts] : fold_steps(by_host)) {
            folded.push_back({reached, fold_hostlist(hosts), steps});
        }
    }
    return folded;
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
    first_.clear();
}

std::vector<Assignment> Schedule::assign(const RunSettings& run, const ControllerBrief& brief,
                                         const Strings& candidates) {
    place_first_steps();
    if (candidates.size() > 1) {
        auto& nodes = steps_[Wave::nodes];
        steps_[Wave::first_node].insert(nodes.extract(candidates[0]));
        // With two in all, the second's turn comes next anyway.
        if (candidates.size() > 2) {
            steps_[Wave::second_node][candidates[1]] = nodes.at(candidates[1]);
        }
    }
    std::vector<Assignment> assignments;
    for (auto& [wave, by_host] : steps_) {
        for (const auto& [steps, hosts] : fold_steps(by_host)) {
            Order order{.steps = steps, .run = run};
            if (wave == Wave::fence || wave == Wave::controller || wave == Wave::verify) {
                order.brief = brief;
                order.brief.next_files = wave == Wave::fence ? brief.next_files : Steps{};
            }
            if (wave == Wave::verify) {
                order.brief.undo = folded_undo();
            }
            if (wave == Wave::fence || wave == Wave::database || wave == Wave::controller ||
                wave == Wave::second_node) {
                order.after_failure = waves_after(wave);
            }
            if (wave == Wave::first_node) {
                order.after_success = {{Wave::second_node}};
            } else if (wave == Wave::second_node) {
                order.after_success = {{Wave::nodes, hosts[0]}};
            }
            assignments.push_back({wave, hosts, std::move(order)});
        }
    }
    return assignments;
}

} // namespace slurmwright
