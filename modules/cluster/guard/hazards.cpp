// The changes that are known to end jobs, at once or later. They name the cause, and decide where no rehearsal can.
#include "cluster/guard/changes.hpp"
#include "cluster/guard/guard.hpp"
#include "cluster/guard/offer.hpp"
#include "slurm/hostlist.hpp"
#include "slurm/values.hpp"

#include <set>
#include <unordered_set>
#include <utility>

namespace slurmwright {
namespace {

// From here an srun learns the addresses of its nodes from the controller, and not from the file that it read.
constexpr Version first_to_send_addresses{23, 11};
// From here slurmctld recovers no more than MaxJobCount jobs, and kills the rest as orphans.
constexpr Version first_to_drop_records{23, 2};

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

// Whether each node sets a job up as it is allocated. A later step on a node that has not done so waits for ever.
bool prepares_jobs(const Config& config) {
    return std::ranges::any_of(words(lower(config.value("PrologFlags")), ","), [](const std::string& flag) {
        return flag != "serial" && flag != "deferbatch"; // each of the others implies Alloc
    });
}

bool uses_cgroups(const Config& config) {
    return contains(
        lower(config.value("ProctrackType") + config.value("TaskPlugin") + config.value("JobAcctGatherType")),
        "cgroup");
}

class HazardFinder {
public:
    HazardFinder(const Config& before, const Config& after, const ControllerState& state, const GuardScope& scope)
        : before_(before), after_(after), state_(state), scope_(scope), version_(state.daemon().release()) {}

    void removed_nodes() {
        auto removed = before_.node_names();
        for (const auto& [name, node] : state_.nodes) {
            if (!node.dynamic() && before_.node(name) == nullptr) {
                removed.push_back(name);
            }
        }
        std::erase_if(removed, [&](const std::string& name) { return after_.node(name) != nullptr; });
        if (removed.empty()) {
            return;
        }
        const auto threatens = [gone = NodeSet(removed)](const Job& job, const Workload& workload) {
            const auto* reservation = workload.reservation(job.asks->reservation);
            return gone.meets(job.nodes) || gone.meets(job.asks->required_nodes) ||
                   (!job.is_allocated() && reservation != nullptr && gone.covers(reservation->nodes));
        };
        hazards.push_back({"Removing " + shortened(fold_hostlist(removed)), threatens, removed});
        // Slurm accepts a job that names a drained node, and even one outside its partition.
        for (const auto& [name, partition] : before_.partitions) {
            if (after_.partition(name) != nullptr && std::ranges::any_of(partition.nodes, [&](const std::string& node) {
                    return after_.node(node) == nullptr;
                })) {
                hazards.back().closes.push_back(name);
            }
        }
    }

    void removed_partitions() {
        std::set<std::string> names;
        for (const auto& [name, partition] : before_.partitions) {
            names.insert(name);
        }
        for (const auto& [name, partition_state] : state_.partitions) {
            names.insert(name);
        }
        for (const auto& name : names) {
            if (after_.partition(name) != nullptr) {
                continue;
            }
            const auto threatens = [name](const Job& job, const Workload& workload) {
                const auto* reservation = workload.reservation(job.asks->reservation);
                const auto may_be_its = [&](const Strings& list) {
                    return contains(list, name) && contains(list, job.asks->partitions);
                };
                const bool may_list_it = job.is_allocated() && workload.fate_of(job).kept == nullptr &&
                                         std::ranges::any_of(workload.partition_lists, may_be_its);
                return contains(split(job.asks->partitions, ','), name) || may_list_it ||
                       (!job.is_allocated() && reservation != nullptr && reservation->partition == name);
            };
            const bool by_hand = before_.partition(name) == nullptr;
            hazards.push_back(
                {.change = fmt::format("Removing the partition {}{}", name, by_hand ? ", which no file defines," : ""),
                 .threatens = threatens,
                 .partitions = {name},
                 .needs = {.partition_lists = true}});
        }
    }

    // Each time that slurmctld starts, it ends the jobs on a node that its files call down.
    void nodes_out_of_service() {
        const auto had = declared_outages(before_);
        Strings down;
        for (const auto& [name, outage] : declared_outages(after_)) {
            const auto& live = lookup(state_.nodes, name);
            const bool is_new = outage != lookup(had, name) && before_.node(name) != nullptr;
            if ((outage == "down" && (is_new || (live.awake() && !live.is("DOWN")))) ||
                (outage == "future" && is_new)) {
                down.push_back(name);
            }
        }
        running_on(down, fmt::format("Declaring {} down or FUTURE", shortened(fold_hostlist(down))), true);
    }

    void dynamic_nodes() {
        Strings dynamic;
        for (const auto& [name, node] : state_.nodes) {
            if (node.dynamic() && after_.node(name) == nullptr) {
                dynamic.push_back(name);
            }
        }
        if (std::cmp_less(slurm_number(after_.value("MaxNodeCount")).value_or(0),
                          after_.nodes.size() + dynamic.size())) {
            running_on(dynamic,
                       fmt::format("Leaving no room in MaxNodeCount for the dynamic nodes {}",
                                   shortened(fold_hostlist(dynamic))),
                       true);
        }
    }

    void changed_hardware() {
        Strings reshaped;
        Strings other_port;
        Strings other_gres;
        for (const auto& node : after_.nodes) {
            const auto* old = before_.node(node.name);
            if (old == nullptr) {
                continue;
            }
            if (old->definition->geometry.total_cores() != node.definition->geometry.total_cores()) {
                reshaped.push_back(node.name);
            }
            if (old->field("port") != node.field("port")) {
                other_port.push_back(node.name);
            }
            if (!old->field("gres").empty() &&
                (sorted_unique(words(old->field("gres"), ",")) != sorted_unique(words(node.field("gres"), ",")) ||
                 before_.gres_lines(node.name) != after_.gres_lines(node.name))) {
                other_gres.push_back(node.name);
            }
        }
        running_on(reshaped, fmt::format("Changing the cores of {}", shortened(fold_hostlist(reshaped))));
        if (!other_port.empty()) {
            under_srun("Changing the port of " + shortened(fold_hostlist(other_port)), false, other_port);
        }
        if (!other_gres.empty()) {
            auto hazard = running_jobs_on(other_gres, "Changing the GRES of " + shortened(fold_hostlist(other_gres)));
            hazard.threatens = [runs_there = hazard.threatens](const Job& job, const Workload& workload) {
                return (!job.asks->gres_on_each_node.empty() || job.asks->exclusive) && runs_there(job, workload);
            };
            hazard.needs.gpus_by_tasks = true;
            hazards.push_back(std::move(hazard));
        }
    }

    // The rehearsal reaches no node. A busy one that the controller cannot reach is set down after SlurmdTimeout.
    void moved_nodes() {
        Strings moved;
        for (const auto& node : after_.nodes) {
            if (const auto* old = before_.node(node.name); old != nullptr && old->reached_at() != node.reached_at()) {
                moved.push_back(node.name);
            }
        }
        const auto threatens = [](const Job& job, const Workload& workload) {
            return job.is_allocated() && std::ranges::any_of(listed_hosts(job.nodes), [&](const std::string& name) {
                       return workload.out_of_reach.contains(name);
                   });
        };
        if (!moved.empty()) {
            hazards.push_back(
                {.change = fmt::format("Giving {} an address where no slurmd answers", shortened(fold_hostlist(moved))),
                 .threatens = threatens,
                 .nodes = moved,
                 .needs = {.out_of_reach = true}});
        }
    }

    // Closing the partitions would disturb every user for the sake of an srun that comes in just that second.
    void added_nodes() {
        Strings added;
        Strings partitions;
        for (const auto& [name, partition] : after_.partitions) {
            const auto known = added.size();
            std::ranges::copy_if(partition.nodes, std::back_inserter(added), [&](const std::string& node) {
                return before_.node(node) == nullptr && !same_word(after_.node(node)->field("state"), "FUTURE");
            });
            append(partitions, added.size() > known ? Strings{name} : Strings{});
        }
        if (added.empty() || version_ >= first_to_send_addresses) {
            return;
        }
        under_srun("Adding " + shortened(fold_hostlist(added)), false, added);
        auto& hazard = hazards.back();
        hazard.threatens = [partitions, waits = hazard.threatens](const Job& job, const Workload& workload) {
            const auto listed = words(job.asks->partitions, ",");
            return waits(job, workload) && std::ranges::find_first_of(listed, partitions) != listed.end();
        };
        hazard.change += ", which a waiting srun could be given and cannot reach,";
        hazard.partitions.clear();
        hazard.unfenced = true;
    }

    // Only the gang scheduler wakes a job that preemption has suspended. Before 23.11 it does so as a
    // reconfigure turns it off.
    void gang_scheduling() {
        if ((scope_.restarts || version_ >= reconfigure_by_exec) && before_.has_flag("PreemptMode", "GANG") &&
            !after_.has_flag("PreemptMode", "GANG")) {
            hazards.push_back({"Turning gang scheduling off",
                               [](const Job& job, const Workload&) { return job.state == "SUSPENDED" && !job.held; },
                               before_.node_names()});
        }
    }

    // Slurm loses count of a job whose CPUs may no longer be shared, and afterwards starts no other on its nodes.
    void less_sharing() {
        const auto differs = [&](std::string_view key) { return before_.value(key) != after_.value(key); };
        const bool all = differs("PreemptMode") || differs("SelectTypeParameters");
        Strings changed;
        for (const auto& [name, partition] : before_.partitions) {
            const auto& fields = lookup(after_.partitions, name).fields;
            if (all || lookup(partition.fields, "oversubscribe") != lookup(fields, "oversubscribe")) {
                changed.push_back(name);
            }
        }
        const auto threatens = [changed](const Job& job, const Workload& workload) {
            const bool is_crowded = workload.fate_of(job).kept != nullptr
                                        ? workload.rehearsed->crowded.contains(job.number)
                                        : job.state == "SUSPENDED" && !job.held;
            return is_crowded && contains(changed, job.asks->partitions);
        };
        if (!changed.empty()) {
            hazards.push_back({.change = "Changing how CPUs are shared, which Slurm could not free again,",
                               .threatens = threatens,
                               .unfenced = true});
        }
    }

    // A job that runs past its time limit lives on OverTimeLimit.
    void overtime() {
        const auto allowance = [](const Config& config, const std::string& partition) {
            const auto own = slurm_number(lookup(lookup(config.partitions, partition).fields, "overtimelimit"));
            const auto minutes = own ? *own : slurm_number(config.value("OverTimeLimit")).value_or(0);
            return capped_product(minutes == unlimited ? std::numeric_limits<std::int32_t>::max() : minutes, 60);
        };
        Strings shorter;
        for (const auto& [name, partition] : before_.partitions) {
            if (after_.partition(name) != nullptr && allowance(after_, name) < allowance(before_, name)) {
                shorter.push_back(name);
            }
        }
        const auto threatens = [shorter, allowance, &after = after_](const Job& job, const Workload& workload) {
            return job.state == "RUNNING" && job.ends > 0 && contains(shorter, job.asks->partitions) &&
                   job.ends < workload.now - allowance(after, job.asks->partitions);
        };
        if (!shorter.empty()) {
            hazards.push_back({"Lowering OverTimeLimit", threatens});
        }
    }

    void changed_settings() {
        auto settings = before_.settings;
        // These two can be asked, which counts where the files that the daemon read are gone.
        for (const std::string key : {"statesavelocation", "slurmdspooldir"}) {
            if (!state_.loaded && !state_.live.value(key).empty()) {
                settings[key] = state_.live.value(key);
            }
        }
        auto changes = changed_keys(Scope::slurm, settings, after_.settings);
        append(changes, changed_keys(Scope::cgroup, before_.cgroup, after_.cgroup));
        for (const auto& change : changes) {
            changed_setting(change);
        }
    }

    void changed_setting(const KeyChange& change) {
        const auto text = "Changing " + change.text();
        if (change.row == nullptr) { // of a newer Slurm, and so of unknown effect
            hazards.push_back({.change = text, .threatens = every_job, .rehearsal_decides = true});
            return;
        }
        const auto needs = needs_of(change);
        if (needs == Needs::no_running_jobs) {
            running_on(before_.node_names(), text);
        } else if (needs == Needs::empty_queue) {
            hazards.push_back({.change = text, .threatens = every_job, .partitions = partition_names()});
        }
        if (change.row->harms_srun != HarmsSrun::none) {
            under_srun(text, change.row->harms_srun == HarmsSrun::all && needs == Needs::nothing);
        }
    }

    // The table gives the worst that a key can do. Some of its values do less.
    [[nodiscard]] Needs needs_of(const KeyChange& change) const {
        const auto sides_with = [&](std::string_view word) {
            return static_cast<int>(contains(lower(change.before), word)) +
                   static_cast<int>(contains(lower(change.after), word));
        };
        const auto& key = change.name;
        if (key == "StateSaveLocation" && !scope_.copies_state) {
            return Needs::empty_queue;
        }
        const bool tracks_steps = key == "ProctrackType" || key == "TaskPlugin" || key == "JobAcctGatherType";
        const bool is_harmless =
            (key == "SlurmdSpoolDir" && scope_.spool_may_move) ||
            (key == "SelectType" && sides_with("cons_") == 2) || // cons_res and cons_tres read each other's state
            (key == "PrologFlags" && (prepares_jobs(before_) || !prepares_jobs(after_))) ||
            (tracks_steps && sides_with("cgroup") == 0) || // only cgroups are shared between the steps of a job
            (key.starts_with("Cgroup") && !uses_cgroups(before_));
        return is_harmless ? Needs::nothing : change.row->needs(version_);
    }

    // With `nodes`, only for one that may be given any of them.
    void under_srun(const std::string& change, bool running_too, const Strings& nodes = {}) {
        const auto threatens = [running_too, anywhere = nodes.empty(), set = NodeSet(nodes)](const Job& job,
                                                                                             const Workload&) {
            const auto& asks = *job.asks;
            const bool goes_elsewhere = !anywhere && !set.meets(asks.required_nodes) &&
                                        std::ssize(listed_hosts(asks.required_nodes)) >= asks.most_nodes;
            return asks.interactive && (running_too || !job.is_allocated()) && !goes_elsewhere;
        };
        hazards.push_back({.change = change, .threatens = threatens, .partitions = partition_names()});
    }

    void fewer_records() {
        const auto limit = slurm_number(after_.value("MaxJobCount")).value_or(0);
        if (version_ >= first_to_drop_records && limit > 0 && limit < slurm_number(before_.value("MaxJobCount"))) {
            const auto threatens = [limit](const Job&, const Workload& workload) {
                return std::cmp_greater_equal(workload.records, limit);
            };
            hazards.push_back({.change = fmt::format("Lowering MaxJobCount to {}", limit),
                               .threatens = threatens,
                               .closes = partition_names(),
                               .needs = {.records = true}});
        }
    }

    void running_on(const Strings& nodes, const std::string& change, bool rehearsal_decides = false) {
        if (!nodes.empty()) {
            hazards.push_back(running_jobs_on(nodes, change));
            hazards.back().rehearsal_decides = rehearsal_decides;
        }
    }

    std::vector<Hazard> hazards;

private:
    [[nodiscard]] Strings partition_names() const {
        Strings names;
        std::ranges::transform(before_.partitions, std::back_inserter(names), [](auto& entry) { return entry.first; });
        return names;
    }

    const Config& before_;
    const Config& after_;
    const ControllerState& state_;
    const GuardScope& scope_;
    Version version_;
};

} // namespace

Hazard running_jobs_on(const Strings& nodes, const std::string& change) {
    const auto threatens = [set = NodeSet(nodes)](const Job& job, const Workload&) {
        return job.is_allocated() && set.meets(job.nodes);
    };
    return {change, threatens, nodes};
}

std::vector<Hazard> find_hazards(const Config& before, const Config& after, const ControllerState& state,
                                 const GuardScope& scope) {
    HazardFinder finder(before, after, state, scope);
    const bool reads_files = scope.reloads || before.files != after.files;
    if (reads_files) {
        finder.removed_nodes();
        finder.removed_partitions();
        finder.nodes_out_of_service();
        finder.dynamic_nodes();
    }
    if (!before.empty()) {
        finder.changed_hardware();
        finder.added_nodes();
        finder.moved_nodes();
        finder.fewer_records();
        finder.gang_scheduling();
        finder.less_sharing();
        finder.overtime();
        finder.changed_settings();
    }
    for (const auto& [change, nodes] : scope.unsafe) {
        finder.running_on(nodes, change);
    }
    if (auto stranding = reads_files && !before.empty() ? stranding_hazard(before, after, state) : std::nullopt) {
        finder.hazards.push_back(std::move(*stranding));
    }
    return std::move(finder.hazards);
}

} // namespace slurmwright
