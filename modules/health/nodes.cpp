#include "health/nodes.hpp"

#include "diagnose/report.hpp"
#include "health/log_mark.hpp"
#include "slurm/hostlist.hpp"

namespace slurmwright {
namespace {

// A node that Slurm set down for being away is resumed only if this run has started its slurmd. Otherwise nothing
// says that the cause of its absence is gone.
bool is_mended(const LiveNode& node, const NodeWait& wait) {
    const auto started = lookup(wait.started_at, node.name);
    const bool fresh = started > 0 && node.slurmd_started >= started;
    return !node.invalid() && ((node.out_over_registration() && node.responds()) || (node.out_over_absence() && fresh));
}

} // namespace

NodeReport await_nodes(const SlurmClient& client, const NodeWait& wait) {
    NodeReport report;
    auto fewest = wait.required.size() + wait.optional.size() + 1;
    Stopwatch since_progress(client.system());
    for (const Stopwatch clock(client.system());; clock.pause(Seconds(0.5))) {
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
        std::ranges::copy_if(wait.optional, std::back_inserter(report.silent), [&](const std::string& name) {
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

void add_controller_log(System& system, Diagnostics& diagnostics, const LiveNodes& nodes, const std::string& conf_path,
                        double since, const std::string& controller) {
    constexpr std::size_t most_looked_up = 20; // equal failures fold into the first few anyway
    if (diagnostics.empty()) {
        return;
    }
    const auto log = LogMark(Daemon(system, DaemonId::slurmctld, {.conf_path = conf_path}), since).read();
    std::map<std::string, Log> by_kind;
    for (auto& diagnostic : diagnostics) {
        if (diagnostic.hosts.empty() || diagnostic.hosts[0] == controller) {
            continue;
        }
        const auto& host = diagnostic.hosts[0];
        auto& about = by_kind[diagnostic.kind];
        if (about.lines().empty() || diagnostics.size() <= most_looked_up) {
            about = log.about({host, lookup(nodes, host).address, system.address_of(host)});
        }
        add_controller_evidence(diagnostic, about, controller);
    }
}

void update_nodes(const SlurmClient& client, const Strings& nodes, const Strings& fields) {
    constexpr std::size_t batch = 400; // the kernel limits one argument to 128 KiB
    for (std::size_t first = 0; first < nodes.size(); first += batch) {
        const auto part = std::span(nodes).subspan(first, std::min(batch, nodes.size() - first));
        Strings arguments{"NodeName=" + fold_hostlist({part.begin(), part.end()})};
        append(arguments, fields);
        client.update(arguments);
    }
}

} // namespace slurmwright
