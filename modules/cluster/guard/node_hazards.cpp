// The hazards of changing nodes and partitions.
#include "cluster/guard/hazard_list.hpp"
#include "cluster/guard/offer.hpp"
#include "slurm/values.hpp"

#include <set>
#include <utility>

namespace slurmwright {
namespace {

// From here an srun learns the addresses of its nodes from the controller, and not from the file that it read.
constexpr Version first_to_send_addresses{23, 11};

} // namespace

void HazardList::add_those_of_reading() {
    removed_nodes();
    removed_partitions();
    nodes_out_of_service();
    dynamic_nodes();
    if (!scope_.restarts && prepares_jobs(before_)) {
        running_on(nodes_that_forget_jobs(state_.nodes),
                   "A reconfigure under these PrologFlags, before Slurm 23.11.7,");
    }
}

void HazardList::add_those_of_nodes() {
    changed_hardware();
    added_nodes();
    moved_nodes();
}

void HazardList::removed_nodes() {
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

void HazardList::removed_partitions() {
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
void HazardList::nodes_out_of_service() {
    const auto had = declared_outages(before_);
    Strings down;
    for (const auto& [name, outage] : declared_outages(after_)) {
        const auto& live = lookup(state_.nodes, name);
        const bool is_new = outage != lookup(had, name) && before_.node(name) != nullptr;
        // One that is silent may still run jobs.
        const bool was_resumed = !live.name.empty() && !live.dormant() && !live.is("DOWN");
        if ((outage == "down" && (is_new || was_resumed)) || (outage == "future" && is_new)) {
            down.push_back(name);
        }
    }
    running_on(down, fmt::format("Declaring {} down or FUTURE", shortened(fold_hostlist(down))), true);
}

void HazardList::dynamic_nodes() {
    Strings dynamic;
    for (const auto& [name, node] : state_.nodes) {
        if (node.dynamic() && after_.node(name) == nullptr) {
            dynamic.push_back(name);
        }
    }
    if (std::cmp_less(slurm_number(after_.value("MaxNodeCount")).value_or(0), after_.nodes.size() + dynamic.size())) {
        running_on(
            dynamic,
            fmt::format("Leaving no room in MaxNodeCount for the dynamic nodes {}", shortened(fold_hostlist(dynamic))),
            true);
    }
}

void HazardList::changed_hardware() {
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
        hazard.needs.held_gres = true;
        hazards.push_back(std::move(hazard));
    }
}

// The rehearsal reaches no node. A busy one that the controller cannot reach is set down after SlurmdTimeout.
void HazardList::moved_nodes() {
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
void HazardList::added_nodes() {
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

} // namespace slurmwright
