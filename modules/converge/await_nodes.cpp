#include "converge/fence.hpp"
#include "converge/verify.hpp"
#include "diagnose/report.hpp"
#include "host/this_host.hpp"

namespace slurmwright {
namespace {

// Only for a slurmd that this run started does an absence count as over.
bool is_mended(const LiveNode& node, const NodeWait& wait) {
    const auto started = lookup(wait.started_at, node.name);
    const bool fresh = started > 0 && node.slurmd_started >= started;
    return !node.invalid() && ((node.out_over_registration() && node.responds()) || (node.out_over_absence() && fresh));
}

} // namespace

NodeReport await_nodes(const SlurmClient& client, const NodeWait& wait) {
    NodeReport report;
    auto fewest = wait.required.size() + wait.wished.size() + 1;
    Stopwatch since_progress{this_host()};
    for (const Stopwatch clock{this_host()};; clock.pause(Seconds(0.5))) {
        report.nodes = client.nodes();
        report.diagnostics.clear();
        report.silent.clear();
        Strings mended;
        for (const auto& name : wait.required) {
            const auto found = report.nodes.find(name);
            const auto* node = found == report.nodes.end() ? nullptr : &found->second;
            if (wait.resume && node != nullptr && is_mended(*node, wait) &&
                !std::ranges::binary_search(report.resumed, name)) {
                mended.push_back(name);
            } else if (auto diagnostic = explain_node(name, node)) {
                report.diagnostics.push_back(std::move(*diagnostic));
            }
        }
        std::ranges::copy_if(wait.wished, std::back_inserter(report.silent), [&](const std::string& name) {
            return report.nodes.contains(name) && explain_node(name, &report.nodes.at(name));
        });
        update_nodes(client, mended, {"State=RESUME"});
        append(report.resumed, mended);
        std::ranges::sort(report.resumed);
        const auto pending = report.diagnostics.size() + report.silent.size() + mended.size();
        if (pending < fewest || !mended.empty()) {
            fewest = pending;
            since_progress.restart();
        }
        const bool may_come =
            !mended.empty() || !report.silent.empty() || std::ranges::any_of(report.diagnostics, &Diagnostic::symptom);
        if (!may_come || since_progress.past(wait.patience)) {
            return report;
        }
    }
}

void add_controller_log(Diagnostics& diagnostics, const LiveNodes& nodes, const std::string& conf_path, double since,
                        const std::string& controller) {
    constexpr std::size_t most_looked_up = 20; // equal failures fold into the first few anyway
    if (diagnostics.empty()) {
        return;
    }
    const auto log = LogMark(read_unit(slurmctld), {.conf_path = conf_path}, since).read();
    std::map<std::string, Log> by_kind;
    for (auto& diagnostic : diagnostics) {
        if (diagnostic.hosts.empty() || diagnostic.hosts[0] == controller) {
            continue;
        }
        const auto& host = diagnostic.hosts[0];
        auto& about = by_kind[diagnostic.kind];
        if (about.lines().empty() || diagnostics.size() <= most_looked_up) {
            about = log.about({host, lookup(nodes, host).address, address_of(host)});
        }
        add_controller_evidence(diagnostic, about, controller);
    }
}

} // namespace slurmwright
