#include "diagnose/report.hpp"

#include "diagnose/log.hpp"
#include "slurm/hostlist.hpp"

namespace slurmwright {
namespace {

// Equal for hosts that failed alike: times, ports and the host's own number do not count.
std::string likeness(const Diagnostic& diagnostic) {
    auto text = diagnostic.summary + "\n" + diagnostic.cause;
    if (diagnostic.hosts.size() == 1) {
        text = replace_all(text, diagnostic.hosts[0], "");
    }
    if (!diagnostic.hosts.empty()) {
        std::erase_if(text, [](char letter) { return letter >= '0' && letter <= '9'; });
    }
    return diagnostic.kind + "\n" + text;
}

} // namespace

Diagnostics fold_diagnostics(const Diagnostics& diagnostics) {
    Diagnostics folded;
    std::map<std::string, std::size_t> places;
    for (const auto& diagnostic : diagnostics) {
        if (const auto [place, added] = places.emplace(likeness(diagnostic), folded.size()); added) {
            folded.push_back(diagnostic);
        } else {
            append(folded[place->second].hosts, diagnostic.hosts);
        }
    }
    for (auto& diagnostic : folded) {
        diagnostic.hosts = sorted_unique(diagnostic.hosts);
        diagnostic.summary = replace_all(diagnostic.summary, "{hosts}", fold_hostlist(diagnostic.hosts));
    }
    std::ranges::stable_sort(folded, {}, &Diagnostic::symptom);
    return folded;
}

Strings report_lines(const Diagnostics& folded) {
    Strings lines;
    for (const auto& diagnostic : folded) {
        const auto part = [&](std::string_view label, const Strings& texts) {
            for (const auto& text : texts) {
                if (!text.empty()) {
                    lines.push_back(fmt::format("  {:<9} {}", std::exchange(label, ""), text));
                }
            }
        };
        lines.push_back(diagnostic.summary);
        part("cause", {diagnostic.cause});
        part("evidence", diagnostic.evidence);
        part("remedy", {diagnostic.remedy});
        part("now", {diagnostic.now});
        part("affected", {diagnostic.affected});
    }
    return lines;
}

std::optional<Diagnostic> explain_node(const std::string& name, const LiveNode* node) {
    Diagnostic diagnostic{.hosts = {name}};
    if (node == nullptr) {
        diagnostic.summary = "The controller does not know {hosts}.";
        diagnostic.remedy = "Define the node in slurm.conf, and make the change live.";
        return diagnostic;
    }
    if (node->dormant() || (node->responds() && !node->invalid() && !node->out_over_registration())) {
        return std::nullopt;
    }
    if (node->responds() || node->invalid()) {
        Log reason;
        reason.add("its reason", node->reason);
        reason.explain(diagnostic, name);
        diagnostic.summary = "The controller rejects the hardware that {hosts} reported.";
        diagnostic.cause = diagnostic.cause.empty() ? node->reason : diagnostic.cause;
        return diagnostic;
    }
    const bool registered = node->slurmd_started > 0 && !node->is("UNKNOWN");
    diagnostic.summary = registered ? "slurmd on {hosts} does not answer the controller."
                                    : "slurmd on {hosts} has not registered with the controller.";
    diagnostic.evidence = {fmt::format("scontrol show node {}: State={}{}{}", name, node->state,
                                       node->reason.empty() ? "" : " Reason=", node->reason)};
    diagnostic.remedy = "Check that slurmd runs there, and that its name and port work from the controller.";
    diagnostic.symptom = true;
    return diagnostic;
}

} // namespace slurmwright
