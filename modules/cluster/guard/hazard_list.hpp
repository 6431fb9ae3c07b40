#pragma once

#include "cluster/guard/changes.hpp"
#include "cluster/guard/guard.hpp"
#include "slurm/hostlist.hpp"

#include <unordered_set>

namespace slurmwright {

class NodeSet {
public:
    explicit NodeSet(const Strings& names) : names_(names.begin(), names.end()) {}

    [[nodiscard]] bool meets(const std::string& hostlist) const {
        return !hostlist.empty() &&
               std::ranges::any_of(listed_hosts(hostlist), [&](const auto& name) { return names_.contains(name); });
    }
    [[nodiscard]] bool covers(const std::string& hostlist) const {
        return !hostlist.empty() &&
               std::ranges::all_of(listed_hosts(hostlist), [&](const auto& name) { return names_.contains(name); });
    }

private:
    std::unordered_set<std::string> names_;
};

// The changes that are known to end jobs, at once or later. They name the cause, and decide where no rehearsal can.
class HazardList {
public:
    HazardList(const Config& before, const Config& after, const ControllerState& state, const GuardScope& scope)
        : before_(before), after_(after), state_(state), scope_(scope), version_(state.daemon().release()) {}

    // In node_hazards.cpp. The first are those of any reading of the files, which also undoes what scontrol made.
    void add_those_of_reading();
    void add_those_of_nodes();
    // In setting_hazards.cpp.
    void add_those_of_settings();

    void running_on(const Strings& nodes, const std::string& change, bool rehearsal_decides = false);

    std::vector<Hazard> hazards;

private:
    void removed_nodes();
    void removed_partitions();
    void nodes_out_of_service();
    void dynamic_nodes();
    void changed_hardware();
    void moved_nodes();
    void added_nodes();

    void gang_scheduling();
    void less_sharing();
    void overtime();
    void fewer_tasks();
    void fewer_records();
    void changed_settings();
    void changed_setting(const KeyChange& change);
    [[nodiscard]] Needs needs_of(const KeyChange& change) const;

    // With `nodes`, only for one that may be given any of them.
    void under_srun(const std::string& change, bool running_too, const Strings& nodes = {});
    [[nodiscard]] Strings partition_names() const;

    const Config& before_;
    const Config& after_;
    const ControllerState& state_;
    const GuardScope& scope_;
    Version version_;
};

} // namespace slurmwright
