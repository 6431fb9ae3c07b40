#include "plan/verdict.hpp"

#include <set>

namespace slurmwright {

Tally::Tally(const std::vector<Outcome>& outcomes) {
    std::set<std::string> down;
    std::set<std::string> started;
    for (const auto& outcome : outcomes) {
        const auto& host = outcome.host;
        append(diagnostics, outcome.diagnostics);
        if (!outcome.unreachable) {
            reached[host] = std::max(reached[host], Json(outcome.wave).get<Wave>());
        }
        if (outcome.wave == "backups" && !outcome.unreachable &&
            std::ranges::count(outcome.diagnostics, "state_not_shared", &Diagnostic::kind) == 0) {
            backups.push_back(host);
        }
        if (outcome.failed()) {
            failed.push_back(host);
            halted = halted || contains(Strings{"fence", "database", "controller"}, outcome.wave);
        }
        if (!outcome.error.empty()) {
            diagnostics.push_back({.summary = outcome.unreachable ? "Ansible cannot reach {hosts}."
                                                                  : "The module did not run on {hosts}.",
                                   .cause = shortened(join(words(outcome.error), " ")),
                                   .hosts = {host},
                                   .kind = "unreachable"});
        }
        if (outcome.unreachable) {
            unreachable.push_back(host);
        }
        if (outcome.slurmd == "stopped" && outcome.wave == "stop") {
            down.insert(host);
        } else if (!outcome.slurmd.empty()) {
            started.insert(host);
        }
        if (outcome.slurmd == "broken") {
            broken.push_back(host);
        } else if (outcome.slurmd == "working") {
            working.push_back(host);
            started_at[host] = outcome.slurmd_started;
        }
        rolled_back = rolled_back || outcome.rolled_back;
    }
    std::ranges::set_difference(down, started, std::back_inserter(stopped));
    failed = sorted_unique(failed);
    unreachable = sorted_unique(unreachable);
}

Strings Tally::touched() const {
    auto hosts = broken;
    append(hosts, stopped);
    return sorted_unique(hosts);
}

Json verdicts(const Diagnostics& folded, const Strings& unreachable, const Strings& everyone) {
    Json lines = Json::array();
    std::set<std::string> judged;
    const auto judge = [&](Strings hosts, const Diagnostic& diagnostic, bool lost) {
        std::erase_if(hosts, [&](const std::string& host) {
            return lost != std::ranges::binary_search(unreachable, host) || !judged.insert(host).second;
        });
        if (!hosts.empty()) {
            lines.push_back({{"hosts", hosts}, {"msg", diagnostic.headline()}, {"unreachable", lost}});
        }
    };
    for (const auto& diagnostic : folded) {
        judge(diagnostic.hosts, diagnostic, true);
        judge(diagnostic.hosts, diagnostic, false);
    }
    if (!folded.empty()) {
        judge(everyone, folded[0], false);
    }
    return lines;
}

} // namespace slurmwright
