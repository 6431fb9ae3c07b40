#include "cluster/plan/upgrade.hpp"

#include "cluster/guard/guard.hpp"
#include "cluster/plan/host_waves.hpp"
#include "cluster/plan/schedule.hpp"
#include "cluster/plan/sick_hosts.hpp"
#include "slurm/hostlist.hpp"

namespace slurmwright {
namespace {

// One set of packages serves all of a host's daemons, so it is installed at the turn of the first of them.
class UpgradeScheduler {
public:
    UpgradeScheduler(const Aim& aim, Schedule& schedule, Plan& plan) : aim_(aim), schedule_(schedule), plan_(plan) {
        for (const auto& seen : aim.world.hosts) {
            if (is_primary(seen) && awaits_upgrade(seen, DaemonId::slurmctld)) {
                primary_version_ = version_after_upgrade(seen, DaemonId::slurmctld);
            }
            // A slurmctld would load the new plugins, or send jobs to a slurmd that cannot start them.
            stops_early_ |= awaits_upgrade(seen, DaemonId::slurmdbd) && !seen.packages.names.empty() &&
                            (is_primary(seen) || seen.duties.has(DaemonId::slurmd));
            for (const auto& host : awaits_upgrade(seen, DaemonId::slurmd) ? seen.hosts : Strings{}) {
                nodes_.push_back(aim.name_in_slurm(seen, host));
            }
        }
    }

    void schedule() {
        schedule_controller_stop();
        Strings idle;
        for (const auto& seen : aim_.world.hosts) {
            for (const auto& host : seen.hosts) {
                schedule_host(seen, host);
                if (awaits_upgrade(seen, DaemonId::slurmd) && wave_of(seen) == Wave::nodes) {
                    (seen.runs_jobs ? plan_.busy_restarts : idle).push_back(host);
                }
            }
            note_what_lasts(seen);
        }
        // Also where an earlier run was killed with slurmctld stopped.
        if (!nodes_.empty() && !aim_.controller.serving) {
            schedule_.add(Wave::controller, aim_.state.decider, {hold_step()});
        }
        append(idle, plan_.busy_restarts);
        schedule_.try_on(idle);
        plan_.fences = !nodes_.empty();
    }

private:
    [[nodiscard]] bool is_primary(const Observation& seen) const { return seen.hosts[0] == aim_.state.decider; }

    // That in which the host's daemons start, but for slurmdbd.
    [[nodiscard]] Wave wave_of(const Observation& seen) const {
        if (seen.duties.has(DaemonId::slurmctld) || seen.duties.has(DaemonId::slurmdbd)) {
            return is_primary(seen) ? Wave::controller : Wave::backups;
        }
        return seen.duties.has(DaemonId::slurmd) ? Wave::nodes : Wave::clients;
    }

    [[nodiscard]] Step hold_step() const {
        return {HoldNodes{fold_hostlist(nodes_)}, "no job may start there while its programs are replaced"};
    }

    void schedule_controller_stop() {
        const auto& controller = aim_.controller;
        const bool restarts = !primary_version_.empty();
        Steps steps;
        if (restarts && controller.serving) {
            plan_.guarded = true;
            steps.push_back({Guard{}, "a start forgets what was made with scontrol"});
        }
        if (!nodes_.empty() && controller.serving) {
            steps.push_back(hold_step());
        }
        if (restarts && controller.daemon().running) {
            steps.push_back({Stop{DaemonId::slurmctld}, "its state must be at rest"});
        }
        // One that the new release has written is no use for going back.
        if (const auto& config = aim_.target.before; restarts && !has_converted_state()) {
            steps.push_back(
                {BackUpState{config.value("StateSaveLocation"), config.value("SlurmUser"), primary_version_},
                 "to " + aim_.state.run.backup_folder});
        }
        schedule_.add(stops_early_ ? Wave::stop_controller : Wave::controller, aim_.state.decider, steps);
    }

    [[nodiscard]] bool has_converted_state() const {
        const auto was = Version::find_in(lookup(aim_.controller.host.stopped, DaemonId::slurmctld));
        return was && aim_.controller.state_folder(aim_.target.before).release > was;
    }

    // A daemon that was stopped for the upgrade, and runs again on a program that stays, is only waited for.
    [[nodiscard]] Steps stop_and_install(const Observation& seen, const std::vector<DaemonId>& daemons,
                                         bool installs_earlier = false) const {
        const auto& offer = seen.packages;
        if (!offer.names.empty() && !installs_earlier) {
            return {{InstallPackages{offer.offered, daemons},
                     fmt::format("from {} to {}{}{}", offer.installed, offer.offered,
                                 offer.others.empty() ? "" : ", along with ", prose_list(offer.others))}};
        }
        Steps steps;
        for (const auto id : daemons) {
            // The controllers have stopped before.
            if ((seen.daemon(id).program_replaced || !offer.names.empty()) &&
                (id != DaemonId::slurmctld || primary_version_.empty())) {
                steps.push_back({Stop{id}, "its program was replaced"});
            }
        }
        return steps;
    }

    void schedule_host(const Observation& seen, const std::string& host) {
        using enum DaemonId;
        auto daemons = seen.duties.daemons;
        std::erase_if(daemons, [&](DaemonId id) { return !awaits_upgrade(seen, id); });
        Steps checks;
        for (const auto id : daemons) {
            append(checks,
                   seen.daemon(id).answers && !seen.daemon(id).program_replaced ? Steps{{CheckFiles{id}}} : Steps{});
        }
        append(checks, seen.packages.names.empty() ? Steps{} : Steps{{FetchPackages{seen.packages.offered}}});
        schedule_.add(Wave::check, host, checks);

        if (seen.duties.has(slurmctld) && !is_primary(seen) && !primary_version_.empty()) {
            schedule_.depend_on(host);
            schedule_.add(Wave::stop_backups, host, {{Stop{slurmctld}, "it would take over during the upgrade"}});
            if (!contains(daemons, slurmctld)) {
                daemons.insert(daemons.begin(), slurmctld);
            }
        }
        const bool has_database = std::erase(daemons, slurmdbd) > 0;
        if (has_database) {
            schedule_database(seen, host, daemons);
        }
        auto steps = stop_and_install(seen, daemons, has_database);
        for (const auto id : daemons) {
            steps.push_back({Start{id}, "on Slurm " + version_after_upgrade(seen, id)});
        }
        schedule_.add(wave_of(seen), host, steps);
    }

    void schedule_database(const Observation& seen, const std::string& host, const std::vector<DaemonId>& others) {
        const auto version = version_after_upgrade(seen, DaemonId::slurmdbd);
        const auto& daemon = seen.daemon(DaemonId::slurmdbd);
        if (!seen.packages.names.empty() || daemon.program_replaced || !daemon.running) {
            // With the new program in place, an earlier run may have converted it already.
            if (seen.packages.names.empty()) {
                schedule_.add(Wave::upgrade, host, {{CheckConversion{}}});
            }
            schedule_backup_before(version, aim_, host, schedule_);
            // A slurmd that is not the primary's goes on running: slurmctld would be back first, and give up its jobs.
            auto stops = is_primary(seen) && !seen.packages.names.empty() ? others : std::vector<DaemonId>{};
            stops.insert(stops.begin(), DaemonId::slurmdbd);
            schedule_.add(Wave::database_packages, host, stop_and_install(seen, stops));
        }
        schedule_.add(Wave::database, host, {{Start{DaemonId::slurmdbd}, "on Slurm " + version}});
    }

    void note_what_lasts(const Observation& seen) {
        const auto hosts = fold_hostlist(seen.hosts);
        const auto next = [&](DaemonId id) { return Version::find_in(version_after_upgrade(seen, id)); };
        const auto& state = aim_.controller.state_folder(aim_.target.before);
        if (is_primary(seen) && !primary_version_.empty() && state.release &&
            state.release < next(DaemonId::slurmctld)) {
            plan_.lasting.push_back(fmt::format("slurmctld on {} rewrites its state, which Slurm {} then cannot read",
                                                hosts, state.release->text()));
        }
        if (const auto& database = seen.daemon(DaemonId::slurmdbd);
            awaits_upgrade(seen, DaemonId::slurmdbd) &&
            (seen.packages.names.empty() || database.release() < next(DaemonId::slurmdbd))) {
            plan_.lasting.insert(plan_.lasting.begin(),
                                 fmt::format("slurmdbd on {} converts the accounting database for Slurm {}", hosts,
                                             version_after_upgrade(seen, DaemonId::slurmdbd)));
        }
    }

    const Aim& aim_;
    Schedule& schedule_;
    Plan& plan_;
    std::string primary_version_; // empty unless the primary slurmctld is upgraded
    bool stops_early_ = false;    // the primary, before the database host gets its packages
    Strings nodes_;
};

// Starts what the upgrade has stopped and not yet replaced. Returns whether the primary slurmctld then runs.
bool schedule_old_daemons(const Aim& aim, Schedule& schedule, RunState& run) {
    const auto is_unchanged = [](const Observation& seen, DaemonId id) {
        return seen.stopped.contains(id) && seen.stopped.at(id) == seen.daemon(id).version;
    };
    const auto& primary = aim.controller.host;
    const bool serves = primary.daemon(DaemonId::slurmctld).answers || is_unchanged(primary, DaemonId::slurmctld);
    auto hosts = aim.world.hosts;
    if (aim.world.has_controller && std::ranges::find(hosts, primary.hosts, &Observation::hosts) == hosts.end()) {
        hosts.push_back(primary);
    }
    Strings left;
    for (const auto& seen : hosts) {
        for (const auto& [id, version] : seen.stopped) {
            const bool is_backup = id == DaemonId::slurmctld && seen.hosts != primary.hosts;
            if (seen.daemon(id).running) {
                continue;
            }
            // A backup could not read the state of a newer primary.
            if (!is_unchanged(seen, id) || (id != DaemonId::slurmdbd && !serves) ||
                (is_backup && seen.daemon(id).release() != primary.daemon(id).release())) {
                left.push_back(fmt::format("{} on {}", name_of(id), fold_hostlist(seen.hosts)));
                continue;
            }
            const auto wave = id == DaemonId::slurmctld && !is_backup ? Wave::controller : spec_of(id).wave;
            for (const auto& host : seen.hosts) {
                schedule.add(wave, host, {{Start{id}, "the upgrade has not reached it"}});
            }
        }
    }
    run.setback.left_stopped = left;
    return serves && aim.world.has_controller;
}

void describe_upgrade(const Aim& aim, RunState& run) {
    const auto& controller = aim.controller;
    const auto& record = controller.record;
    Strings nodes;
    Strings restarted;
    for (const auto& seen : aim.going_back() ? std::vector<Observation>{} : aim.world.hosts) {
        for (const auto& host : seen.duties.has(DaemonId::slurmd) ? seen.hosts : Strings{}) {
            const auto* node = aim.node_for(seen, host);
            if (node != nullptr && !aim.is_asleep(node->name)) {
                nodes.push_back(node->name);
            }
            if (node != nullptr && node->name != host) {
                run.node_names[host] = node->name;
            }
            append(restarted, awaits_upgrade(seen, DaemonId::slurmd) ? Strings{host} : Strings{});
        }
    }
    run.expected = {.serves = true, .nodes = fold_hostlist(nodes), .restarted = fold_hostlist(restarted)};
    // Without a basis, since a package may bring a file of its own into the folder.
    run.controller = {.conf_path = controller.conf_path,
                      .on_busy = aim.going_back() ? OnBusy::refuse : aim.request.on_busy,
                      .on_busy_variable = aim.request.declaration.prefix + "on_busy",
                      .drain_timeout = aim.request.drain_timeout,
                      .abandoned_fences =
                          record.fences.in_use(aim.world.now, aim.request.other_plays) ? "" : record.fences.lease(),
                      .owned = record.owned,
                      .withheld = record.withheld,
                      .deliveries = record.deliveries};
    run.has_previous = run.stops_daemons = true;
    run.checks_up = !aim.going_back();
    run.proves = run.checks_up && aim.request.proof_job;
}

} // namespace

Plan make_upgrade_plan(const Request& request, const World& world, RunState state, Findings& findings) {
    const Aim aim{request, world, state};
    const auto& controller = world.controller;
    const auto& fences = controller.record.fences;
    Plan plan{.state = state};
    Schedule schedule;
    describe_upgrade(aim, plan.state);
    if (aim.going_back()) {
        plan.state.expected.serves = schedule_old_daemons(aim, schedule, plan.state);
    } else {
        UpgradeScheduler(aim, schedule, plan).schedule();
        if (fences.in_use(world.now, request.other_plays)) {
            findings.add(another_run_drains(fences));
        }
        const bool is_settled = fences.empty() && controller.record.unproved.empty() &&
                                controller.host.generation <= controller.record.settled_generation;
        if (schedule.empty() && is_settled) {
            plan.state.checks_up = false;
            plan.summary = fmt::format("Nothing to upgrade: the controller runs Slurm {}, and no host is offered newer "
                                       "packages.",
                                       controller.live.value("SLURM_VERSION"));
            return plan;
        }
        plan.change = "Slurm's programs";
        schedule_health_checks(world, state.decider, schedule, Wave::clients);
    }
    auto& last_steps = plan.state.expected.steps;
    append(last_steps, plan.fences || !fences.empty() ? Steps{{LiftFences{}}} : Steps{});
    last_steps.push_back({Verify{}});
    plan.assignments = std::move(schedule).assign(plan.state, request.purpose);
    plan.assignments.push_back({{state.decider}, {.wave = Wave::verify, .steps = last_steps}});
    return plan;
}

} // namespace slurmwright
