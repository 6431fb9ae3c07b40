#pragma once

#include "base/diagnostic.hpp"
#include "diagnose/risk.hpp"
#include "plan/observation.hpp"

#include <functional>

namespace slurmwright {

enum class OnBusy { refuse, drain, force };
NLOHMANN_JSON_SERIALIZE_ENUM(OnBusy, {{OnBusy::refuse, "refuse"}, {OnBusy::drain, "drain"}, {OnBusy::force, "force"}})

// A part of a change that some jobs would not survive.
struct Hazard {
    std::string change; // "Removing c1"
    std::function<bool(const Job&, const Queue&)> threatens;
    Strings nodes = {};      // to drain, so that no job starts into it
    Strings partitions = {}; // to close, so that no job is submitted into it
    bool needs_partition_lists = false;
    bool needs_records = false;
};

Hazard running_jobs_on(const Strings& nodes, const std::string& change);

struct GuardScope {
    bool acts = true; // slurmctld reads its files again, and so forgets what was made with scontrol
    bool spool_may_move = false;
    std::map<std::string, Strings> unsafe = {}; // nodes on which no job may run, by the reason
};
SLURMWRIGHT_JSON(GuardScope, acts, spool_may_move, unsafe)

// The hazards refer to the two configurations, which must outlive them.
std::vector<Hazard> find_hazards(const Config& before, const Config& after, const ControllerState& state,
                                 const GuardScope& scope = {});

std::vector<Risk> find_risks(const std::vector<Hazard>& hazards, const Queue& queue);

// The risks that `on_busy` does not accept, with the way forward. `variable` is the user's name for that choice.
Diagnostics refusals(const std::vector<Risk>& risks, OnBusy on_busy, const std::string& variable);

} // namespace slurmwright
