#pragma once

#include "base/diagnosis.hpp"
#include "slurm/live.hpp"

namespace slurmwright {

// Joins the diagnoses that differ only in their host, and puts causes before symptoms.
Diagnoses fold_diagnoses(const Diagnoses& diagnoses);

// The block that an admin reads, as lines.
Strings report_lines(const Diagnoses& folded);

// Why the controller cannot give this node work. Nothing for one that is ready, dormant, or held back by an admin.
std::optional<Diagnosis> explain_node(const std::string& name, const LiveNode* node);

} // namespace slurmwright
