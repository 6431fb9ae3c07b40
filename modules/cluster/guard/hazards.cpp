// Every way in which a job record depends on the configuration.
#include "cluster/guard/changes.hpp"
#include "cluster/guard/guard.hpp"
#include "slurm/hostlist.hpp"
#include "slurm/values.hpp"

#include <set>
#include <unordered_set>
#include <utility>

namespace slurmwright {
namespace {

// Up to here an unknown node in --exclude fails the job.
constexpr Version last_to_check_excluded{24, 5};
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

const Reservation* reservation_of(const Job& job, const Queue& queue) {
    const auto found = std::ranges::find(queue.reservations, job.reservation, &Reservation::name);
    return job.reservation.empty() || found == queue.reservations.end() ? nullptr : &*found;
}

// "gpu" and "gpu:a100" for "gres/gpu:a100:2", and so for licences.
Strings resource_names(const std::string& list) {
    Strings names;
    for (const auto& item : words(replace_all(replace_all(lower(list), "gres/", ""), "gres:", ""), ",;|")) {
        auto parts = words(item.substr(0, item.find('(')), ":=*");
        std::erase(parts, "no_consume");
        if (parts.size() > 1 && slurm_count(parts.back())) {
            parts.pop_back();
        }
        for (std::size_t length = 1; length <= std::min<std::size_t>(parts.size(), 2); ++length) {
            names.push_back(length == 1 ? parts[0] : parts[0] + ":" + parts[1]);
        }
    }
    return names;
}

Strings feature_names(const std::string& expression) {
    auto names = words(expression, "&|,[]()");
    for (auto& name : names) {
        name = name.substr(0, name.find('*'));
    }
    return names;
}

// What `names_of` finds on some node before, and on none after.
template <class Names>
Strings vanished(const Config& before, const Config& after, Names names_of) {
    const auto collect = [&](const Config& config) {
        std::set<std::string> names;
        const NodeDefinition* last = nullptr;
        for (const auto& node : config.nodes) {
            if (std::exchange(last, node.definition.get()) != node.definition.get()) {
                const auto more = names_of(*last);
                names.insert(more.begin(), more.end());
            }
        }
        return names;
    };
    Strings gone;
    std::ranges::set_difference(collect(before), collect(after), std::back_inserter(gone));
    return gone;
}

bool any_in(const Strings& wanted, const Strings& gone) {
    return std::ranges::find_first_of(wanted, gone) != wanted.end();
}

class HazardFinder {
public:
    HazardFinder(const Config& before, const Config& after, const ControllerState& state)
        : before_(before), after_(after), state_(state), version_(state.daemon().release()) {}

    void removed_nodes() {
        auto removed = before_.node_names();
        for (const auto& [name, node] : state_.nodes) {
            if (!node.is("DYNAMIC_NORM") && !node.is("DYNAMIC") && before_.node(name) == nullptr) {
                removed.push_back(name);
            }
        }
        std::erase_if(removed, [&](const std::string& name) { return after_.node(name) != nullptr; });
        if (removed.empty()) {
            return;
        }
        const auto threatens = [gone = NodeSet(removed),
                                excluded = version_ <= last_to_check_excluded](const Job& job, const Queue& queue) {
            const auto* reservation = reservation_of(job, queue);
            return gone.meets(job.nodes) || gone.meets(job.required_nodes) ||
                   (excluded && gone.meets(job.excluded_nodes)) ||
                   (reservation != nullptr && gone.covers(reservation->nodes));
        };
        hazards.push_back({"Removing " + shortened(fold_hostlist(removed)), threatens, removed});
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
            const auto threatens = [name](const Job& job, const Queue& queue) {
                const auto* reservation = reservation_of(job, queue);
                const auto may_be_its = [&](const Strings& list) {
                    return contains(list, name) && contains(list, job.partitions);
                };
                return contains(split(job.partitions, ','), name) ||
                       (job.is_allocated() && std::ranges::any_of(queue.partition_lists, may_be_its)) ||
                       (reservation != nullptr && reservation->partition == name);
            };
            const bool by_hand = before_.partition(name) == nullptr;
            hazards.push_back(
                {fmt::format("Removing the partition {}{}", name, by_hand ? ", which no file defines," : ""),
                 threatens,
                 {},
                 {name},
                 true});
        }
    }

    // A pending job that requires a node can never start once the node has left its partitions.
    void moved_nodes() {
        const bool shrinks = std::ranges::any_of(before_.partitions, [&](const auto& entry) {
            const auto* now = after_.partition(entry.first);
            return now != nullptr && std::ranges::any_of(entry.second.nodes, [&](const std::string& node) {
                       return after_.node(node) != nullptr && !std::ranges::binary_search(now->nodes, node);
                   });
        });
        const auto threatens = [&before = before_, &after = after_](const Job& job, const Queue&) {
            const auto required = job.is_allocated() ? Strings{} : listed_hosts(job.required_nodes);
            const auto fits = [&](const Config& config) {
                return std::ranges::any_of(words(job.partitions, ","), [&](const std::string& name) {
                    const auto* partition = config.partition(name);
                    return partition == nullptr || std::ranges::all_of(required, [&](const std::string& node) {
                               return config.node(node) == nullptr ||
                                      std::ranges::binary_search(partition->nodes, node);
                           });
                });
            };
            return !required.empty() && fits(before) && !fits(after);
        };
        if (shrinks) {
            hazards.push_back({"Taking required nodes out of their partition", threatens});
        }
    }

    void changed_hardware() {
        Strings reshaped;
        Strings other_gres;
        for (const auto& node : after_.nodes) {
            const auto* old = before_.node(node.name);
            if (old == nullptr) {
                continue;
            }
            if (old->definition->geometry.total_cores() != node.definition->geometry.total_cores() ||
                old->field("port") != node.field("port")) {
                reshaped.push_back(node.name);
            }
            if (!old->field("gres").empty() &&
                (sorted_unique(words(old->field("gres"), ",")) != sorted_unique(words(node.field("gres"), ",")) ||
                 before_.gres_lines(node.name) != after_.gres_lines(node.name))) {
                other_gres.push_back(node.name);
            }
        }
        running_on(reshaped, fmt::format("Changing the cores or the port of {}", shortened(fold_hostlist(reshaped))));
        if (!other_gres.empty()) {
            auto hazard = running_jobs_on(other_gres, "Changing the GRES of " + shortened(fold_hostlist(other_gres)));
            hazard.threatens = [runs_there = hazard.threatens](const Job& job, const Queue& queue) {
                return (!job.gres.empty() || job.exclusive) && runs_there(job, queue);
            };
            hazards.push_back(std::move(hazard));
        }
    }

    void vanished_resources() {
        const auto features = vanished(before_, after_, [](const NodeDefinition& node) { return node.features; });
        const auto gres = vanished(
            before_, after_, [](const NodeDefinition& node) { return resource_names(lookup(node.fields, "gres")); });
        auto licenses = resource_names(before_.value("Licenses"));
        std::erase_if(licenses,
                      [kept = resource_names(after_.value("Licenses"))](auto& name) { return contains(kept, name); });
        const auto removing = [&](std::string_view kind, const Strings& gone, std::string Job::*request,
                                  Strings (*names_in)(const std::string&)) {
            const auto threatens = [=](const Job& job, const Queue&) {
                return !job.is_allocated() && any_in(names_in(job.*request), gone);
            };
            if (!gone.empty()) {
                hazards.push_back({.change = fmt::format("Removing the {} {}", kind, prose_list(gone)),
                                   .threatens = threatens,
                                   .needs_closed_queue = true});
            }
        };
        removing("feature", features, &Job::features, feature_names);
        removing("GRES", gres, &Job::gres, resource_names);
        removing("licence", licenses, &Job::licenses, resource_names);
    }

    void changed_settings(bool spool_may_move) {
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
            const auto needs = change.row != nullptr ? change.row->needs(version_) : Needs::nothing;
            if (needs == Needs::no_running_jobs && !(spool_may_move && change.name == "SlurmdSpoolDir")) {
                running_on(before_.node_names(), "Changing " + change.text());
            } else if (needs == Needs::empty_queue) {
                Hazard hazard{"Changing " + change.text(), [](const Job&, const Queue&) { return true; }};
                for (const auto& [name, partition] : before_.partitions) {
                    hazard.partitions.push_back(name);
                }
                hazards.push_back(std::move(hazard));
            }
        }
    }

    void fewer_records() {
        const auto limit = slurm_number(after_.value("MaxJobCount")).value_or(0);
        if (version_ >= first_to_drop_records && limit > 0 && limit < slurm_number(before_.value("MaxJobCount"))) {
            hazards.push_back(
                {.change = fmt::format("Lowering MaxJobCount to {}", limit),
                 .threatens = [limit](const Job&,
                                      const Queue& queue) { return std::cmp_greater_equal(queue.records, limit); },
                 .needs_records = true,
                 .needs_closed_queue = true});
        }
    }

    void running_on(const Strings& nodes, const std::string& change) {
        if (!nodes.empty()) {
            hazards.push_back(running_jobs_on(nodes, change));
        }
    }

    std::vector<Hazard> hazards;

private:
    const Config& before_;
    const Config& after_;
    const ControllerState& state_;
    Version version_;
};

} // namespace

Hazard running_jobs_on(const Strings& nodes, const std::string& change) {
    const auto threatens = [set = NodeSet(nodes)](const Job& job, const Queue&) {
        return job.is_allocated() && set.meets(job.nodes);
    };
    return {change, threatens, nodes};
}

std::vector<Hazard> find_hazards(const Config& before, const Config& after, const ControllerState& state,
                                 const GuardScope& scope) {
    HazardFinder finder(before, after, state);
    if (scope.reloads || before.files != after.files) {
        finder.removed_nodes();
        finder.removed_partitions();
    }
    if (!before.empty()) {
        finder.moved_nodes();
        finder.changed_hardware();
        finder.vanished_resources();
        finder.fewer_records();
        finder.changed_settings(scope.spool_may_move);
    }
    for (const auto& [change, nodes] : scope.unsafe) {
        finder.running_on(nodes, change);
    }
    return std::move(finder.hazards);
}

} // namespace slurmwright
