#include "cluster/plan/sick_hosts.hpp"

#include "base/encoding.hpp"
#include "health/job_fit.hpp"
#include "slurm/host_names.hpp"

namespace slurmwright {
namespace {

std::optional<Diagnostic> judge_declared(const Need& need, const std::string& content, const FileAccess& access) {
    const int needed = need.actor == Actor::any_user ? 0001 : 0111;
    if (access.mode != 0 && (access.mode & needed) == 0) {
        return need.unmet(fmt::format("{} is declared with the mode {:04o}", need.value, access.mode),
                          "Declare a mode that lets it run, such as \"0755\".");
    }
    return judge_opening(need, content);
}

class Triager {
public:
    Triager(const Request& request, const World& world, Findings& findings)
        : request_(request), world_(world), before_(world.target.before), after_(world.target.after),
          findings_(findings) {}

    Triage run() {
        for (const auto& seen : world_.hosts) {
            std::map<HostPart, Strings> by_part;
            for (const auto& host : seen.duties.started ? seen.hosts : Strings{}) {
                by_host_[host] = &seen;
                const auto* node = seen.duties.has(DaemonId::slurmd) ? node_in(after_, host) : nullptr;
                by_part[{seen.duties.has(DaemonId::slurmctld), node != nullptr,
                         node != nullptr && is_in_a_partition(after_, node->name)}]
                    .push_back(host);
                if (node != nullptr) {
                    host_of_[node->name] = host;
                }
            }
            for (const auto& [part, hosts] : by_part) {
                if (part.controls || part.runs_slurmd || seen.duties.has(DaemonId::sackd)) {
                    sort_needs(seen, part, hosts);
                }
                compare_with_controller(seen, hosts);
            }
        }
        if (const auto& own = world_.controller.host; !by_host_.contains(request_.decider.name) && own.duties.started) {
            by_host_[request_.decider.name] = &own;
            sort_needs(own, {.controls = true}, {request_.decider.name});
        }
        refuse_futile_restart();
        judge_needs();
        judge_hardware();
        judge_fit();
        triage_.held = sorted_unique(std::move(triage_.held));
        return std::move(triage_);
    }

private:
    struct Tally {
        bool is_new = false;
        bool met_somewhere = false;
        Diagnostics unmet;
    };

    [[nodiscard]] const Node* node_in(const Config& config, const std::string& host) const {
        return node_of(config, request_.declaration, *by_host_.at(host), host);
    }

    [[nodiscard]] bool in_service(const std::string& host) const {
        const auto& seen = *by_host_.at(host);
        const auto* node = node_in(before_, host);
        if (node != nullptr && !seen.duties.has(DaemonId::slurmctld)) {
            return seen.daemon(DaemonId::slurmd).running &&
                   !lookup(world_.controller.nodes, node->name).out_of_service();
        }
        return seen.duties.has(DaemonId::slurmctld) || seen.daemon(DaemonId::sackd).running;
    }

    // A slurmd that does not run yet stays so, since it would take jobs and fail them.
    void fail_alone(Diagnostic fault) {
        for (const auto& host : fault.severity == Severity::error ? fault.hosts : Strings{}) {
            if (const auto& seen = *by_host_.at(host);
                seen.duties.has(DaemonId::slurmd) && !seen.daemon(DaemonId::slurmd).running) {
                triage_.held.push_back(host);
                fault.affected = "slurmd there was not started.";
            }
        }
        triage_.faults.push_back(std::move(fault));
    }

    void refuse(Diagnostic fault) {
        fault.summary = "Refused: " + fault.summary;
        findings_.add(std::move(fault));
    }

    // A slurmctld that is cut off from munged does not answer, and once stopped would not start.
    void refuse_futile_restart() {
        const auto& own = world_.controller.host;
        const auto closed = std::ranges::find(own.faults, munge_socket_closed, &Diagnostic::kind);
        if (const auto& daemon = world_.controller.daemon();
            closed != own.faults.end() && daemon.running && !daemon.answers) {
            auto fault = *closed;
            fault.now = "slurmctld does not answer either, and was left running.";
            findings_.add(std::move(fault));
        }
    }

    void sort_needs(const Observation& seen, HostPart part, const Strings& hosts) {
        const auto [place, is_first] = needs_.try_emplace(part);
        auto& [had, wanted] = place->second;
        if (is_first) {
            had = needs_of(before_, part);
            wanted = needs_of(after_, part);
        }
        for (const auto& need : wanted) {
            auto& tally = tallies_[need];
            tally.is_new = !contains(had, need);
            std::optional<Diagnostic> unmet;
            if (need.kind == NeedKind::program && seen.own_files.contains(need.value)) {
                const auto& own = seen.own_files.at(need.value);
                unmet = judge_declared(need, own.content, own.access);
                tally.is_new |= seen.file(need.value).digest != digest(own.content) ||
                                (own.access.mode != 0 && own.access.mode != seen.file(need.value).mode);
            } else if (need.kind == NeedKind::program && contains(world_.target.owned, need.value)) {
                unmet =
                    judge_declared(need, lookup(after_.files, need.value), lookup(world_.target.access, need.value));
                tally.is_new |= lookup(before_.files, need.value) != lookup(after_.files, need.value);
            } else if (!seen.needs.contains(need.text())) {
                const bool must_be_seen = need.vital && tally.is_new;
                for (const auto& host : must_be_seen ? hosts : Strings{}) {
                    triage_.unchecked[host].push_back(need);
                }
            } else if (const auto& found = seen.needs.at(need.text());
                       !found.summary.empty() &&
                       (need.kind != NeedKind::log || seen.file(folder_of(need.value)).exists)) {
                unmet = found;
            }
            tally.met_somewhere |= !unmet;
            if (unmet) {
                unmet->hosts = hosts;
                tally.unmet.push_back(std::move(*unmet));
            }
        }
    }

    void judge_needs() {
        for (auto& [need, tally] : tallies_) {
            for (auto& fault : tally.unmet) {
                if (request_.check_only && before_.empty() && !contains(world_.target.owned, need.value)) {
                    fault.severity = Severity::warning; // a run in check mode has installed nothing
                }
                const bool harms = !tally.met_somewhere ||
                                   std::ranges::any_of(fault.hosts, [&](const auto& host) { return in_service(host); });
                if (tally.is_new && harms && fault.severity == Severity::error) {
                    refuse(fault);
                } else {
                    fail_alone(fault);
                }
            }
        }
    }

    void compare_with_controller(const Observation& seen, const Strings& hosts) {
        const auto& own = world_.controller.host;
        const auto user = after_.value("SlurmUser");
        if (seen.duties.daemons.empty()) {
            return;
        }
        if (auto fault = seen.uids.contains(user) && own.uids.contains(user)
                             ? judge_uid(user, seen.uids.at(user), own.uids.at(user))
                             : std::nullopt) {
            fault->hosts = hosts;
            fail_alone(std::move(*fault));
        }
        if (auto fault = judge_clock(after_, seen.minutes_ahead - own.minutes_ahead)) {
            fault->hosts = hosts;
            triage_.faults.push_back(std::move(*fault));
        }
    }

    // A node that has lost memory, cores or a device would not come back from a restart.
    void judge_hardware() {
        for (auto fault : world_.shortfalls) {
            for (auto& name : fault.hosts) {
                name = host_of_.contains(name) ? host_of_.at(name) : name;
            }
            std::erase_if(fault.hosts, [&](const std::string& host) { return !by_host_.contains(host); });
            const auto is_new = [&](const std::string& host) {
                const auto* old = node_in(before_, host);
                const auto* now = node_in(after_, host);
                return old == nullptr || now == nullptr || old->definition->hardware != now->definition->hardware ||
                       old->field("realmemory") != now->field("realmemory") ||
                       old->definition->geometry != now->definition->geometry ||
                       before_.gres_lines(old->name) != after_.gres_lines(now->name);
            };
            const auto hosts = sorted_unique(fault.hosts);
            const auto* first = hosts.empty() ? nullptr : node_in(after_, hosts[0]);
            const bool spares_some = first != nullptr && std::ranges::any_of(after_.nodes, [&](const Node& node) {
                                         return node.definition == first->definition && host_of_.contains(node.name) &&
                                                !std::ranges::binary_search(hosts, host_of_.at(node.name));
                                     });
            if (std::ranges::any_of(
                    hosts, [&](const auto& host) { return is_new(host) && (!spares_some || in_service(host)); })) {
                findings_.add(std::move(fault));
            } else if (!hosts.empty()) {
                append(triage_.held, hosts);
                fault.affected = "slurmd there was left as it is.";
                triage_.faults.push_back(std::move(fault));
            }
        }
    }

    void judge_fit() {
        const auto faults = check_job_fit(after_);
        const auto known = faults.empty() ? Diagnostics{} : check_job_fit(before_);
        for (auto fault : faults) {
            if (fault.severity == Severity::error &&
                std::ranges::find(known, fault.cause, &Diagnostic::cause) == known.end()) {
                refuse(std::move(fault));
            } else {
                triage_.faults.push_back(std::move(fault));
            }
        }
    }

    const Request& request_;
    const World& world_;
    const Config& before_;
    const Config& after_;
    Findings& findings_;
    Triage triage_;
    std::unordered_map<std::string, const Observation*> by_host_;
    std::unordered_map<std::string, std::string> host_of_;      // by node
    std::map<HostPart, std::pair<HostNeeds, HostNeeds>> needs_; // before and after
    std::map<Need, Tally> tallies_;
};

} // namespace

Triage triage_hosts(const Request& request, const World& world, Findings& findings) {
    return Triager(request, world, findings).run();
}

void schedule_unchecked_needs(const Request& request, const World& world,
                              const std::map<std::string, HostNeeds>& unchecked, Schedule& schedule) {
    for (const auto& [host, needs] : unchecked) {
        schedule.add(Wave::check, host, {{CheckNeeds{needs, context_of(world.target.after, request.run.proof_user)}}});
        if (const auto& node =
                lookup(world.controller.nodes, node_name_for(request.declaration, world.target.before, host));
            node.awake() && !node.out_of_service()) {
            schedule.depend_on(host);
        }
    }
}

void schedule_health_checks(const World& world, const std::string& decider, Schedule& schedule, Wave wave) {
    for (const auto& seen : world.hosts) {
        for (const auto& host : seen.gets_health_check() ? seen.hosts : Strings{}) {
            if (host != decider && (!seen.faults.empty() || schedule.has_steps_for(host))) {
                schedule.add(wave, host, {{CheckHealth{seen.has_only_commands()}}});
            }
        }
    }
}

bool missed_a_server(const World& world) {
    return std::ranges::any_of(world.hosts, [](const Observation& seen) {
        return std::ranges::any_of(seen.faults, [](const Diagnostic& fault) {
            return fault.severity == Severity::error &&
                   (fault.kind == "slurmdbd_down" || fault.kind == "controller_unreachable");
        });
    });
}

void doubt_munge_keys(World& world) {
    auto& controller = world.controller;
    const auto doubt = [](Observation& seen) {
        if (auto& munged = seen.daemons[DaemonId::munge]; munged.unrecorded_since > 0) {
            munged.loaded.digest = older_than_its_file;
        }
    };
    bool proven_key_is_rejected = false;
    for (auto& seen : world.hosts) {
        if (seen.minutes_ahead == controller.host.minutes_ahead &&
            std::ranges::find(seen.faults, "credential_rejected", &Diagnostic::kind) != seen.faults.end()) {
            doubt(seen);
            proven_key_is_rejected |= seen.daemon(DaemonId::munge).loaded.digest == digest(controller.keys.munge);
        }
    }
    for (auto& seen : world.hosts) {
        if (proven_key_is_rejected && seen.hosts == controller.host.hosts) {
            doubt(seen);
        }
    }
    if (proven_key_is_rejected) {
        doubt(controller.host);
    }
}

} // namespace slurmwright
