#include "diagnose/report.hpp"

#include "diagnose/log.hpp"
#include "slurm/hostlist.hpp"

namespace slurmwright {
namespace {

// Equal for hosts that failed alike: times, ports and the host's own number do not count.
std::string likeness(const Diagnosis& diagnosis) {
    auto text = diagnosis.summary + "\n" + diagnosis.cause;
    if (diagnosis.hosts.size() == 1) {
        text = replace_all(text, diagnosis.hosts[0], "");
    }
    if (!diagnosis.hosts.empty()) {
        std::erase_if(text, [](char letter) { return letter >= '0' && letter <= '9'; });
    }
    return diagnosis.kind + "\n" + text;
}

} // namespace

Diagnoses fold_diagnoses(const Diagnoses& diagnoses) {
    Diagnoses folded;
    std::map<std::string, std::size_t> places;
    for (const auto& diagnosis : diagnoses) {
        if (const auto [place, added] = places.emplace(likeness(diagnosis), folded.size()); added) {
            folded.push_back(diagnosis);
        } else {
            append(folded[place->second].hosts, diagnosis.hosts);
        }
    }
    for (auto& diagnosis : folded) {
        diagnosis.hosts = sorted_unique(diagnosis.hosts);
        diagnosis.summary = replace_all(diagnosis.summary, "{hosts}", fold_hostlist(diagnosis.hosts));
    }
    std::ranges::stable_sort(folded, {}, &Diagnosis::symptom);
    return folded;
}

Strings report_lines(const Diagnoses& folded) {
    Strings lines;
    for (const auto& diagnosis : folded) {
        const auto part = [&](std::string_view label, const Strings& texts) {
            for (const auto& text : texts) {
                if (!text.empty()) {
                    lines.push_back(fmt::format("  {:<9} {}", std::exchange(label, ""), text));
                }
            }
        };
        lines.push_back(diagnosis.summary);
        part("cause", {diagnosis.cause});
        part("evidence", diagnosis.evidence);
        part("remedy", {diagnosis.remedy});
        part("now", {diagnosis.now});
        part("affected", {diagnosis.affected});
    }
    return lines;
}

std::optional<Diagnosis> explain_node(const std::string& name, const LiveNode* node) {
    Diagnosis diagnosis{.hosts = {name}};
    if (node == nullptr) {
        diagnosis.summary = "The controller does not know {hosts}.";
        diagnosis.remedy = "Define the node in slurm.conf, and make the change live.";
        return diagnosis;
    }
    if (node->dormant() || (node->responds() && !node->invalid() && !node->out_over_registration())) {
        return std::nullopt;
    }
    if (node->responds() || node->invalid()) {
        Log reason;
        reason.add("its reason", node->reason);
        reason.explain(diagnosis, name);
        diagnosis.summary = "The controller rejects the hardware that {hosts} reported.";
        diagnosis.cause = diagnosis.cause.empty() ? node->reason : diagnosis.cause;
        return diagnosis;
    }
    const bool registered = node->slurmd_started > 0 && !node->is("UNKNOWN");
    diagnosis.summary = registered ? "slurmd on {hosts} does not answer the controller."
                                   : "slurmd on {hosts} has not registered with the controller.";
    diagnosis.evidence = {fmt::format("scontrol show node {}: State={}{}{}", name, node->state,
                                      node->reason.empty() ? "" : " Reason=", node->reason)};
    diagnosis.remedy = "Check that slurmd runs there, and that its name and port work from the controller.";
    diagnosis.symptom = true;
    return diagnosis;
}

} // namespace slurmwright
