#include "cluster/plan/planner.hpp"

#include "cluster/guard/guard.hpp"
#include "cluster/plan/absent_hosts.hpp"
#include "cluster/plan/controller_steps.hpp"
#include "cluster/plan/delivery.hpp"
#include "cluster/plan/diff.hpp"
#include "cluster/plan/host_waves.hpp"
#include "cluster/plan/log_rotation.hpp"
#include "cluster/plan/next.hpp"
#include "cluster/plan/removed_nodes.hpp"
#include "cluster/plan/sick_hosts.hpp"
#include "cluster/plan/ssh_access.hpp"
#include "cluster/plan/wanted_state.hpp"
#include "slurm/accounting.hpp"
#include "slurm/host_names.hpp"
#include "slurm/hostlist.hpp"

namespace slurmwright {
namespace {

bool plans_primary(const Aim& aim) {
    return aim.world.has_controller && !aim.target.spares_controller;
}

bool declares(const Aim& aim) {
    return aim.request.purpose == Purpose::converge && !aim.going_back();
}

// The changes after which hosts that lack them cannot talk to the controller, in words.
Strings disconnecting_changes(const Aim& aim) {
    auto changes = aim.change.disconnecting;
    const auto& munged = aim.controller.host.daemon(DaemonId::munge);
    const auto& slurmctld = aim.controller.daemon();
    // Jobs outlast a controller that is down. A host without a record is blank, and its key is not the cluster's.
    const bool has_cluster = slurmctld.running || !aim.controller.record.loaded.empty();
    const auto replaces = [&](const DaemonState& daemon, const std::string& loaded, const std::string& on_disk,
                              const std::string& wanted) {
        const auto held = daemon.running ? loaded : Aim::digest_of(on_disk);
        return has_cluster && !held.empty() && !wanted.empty() && held != wanted;
    };
    if (replaces(munged, munged.loaded.digest, aim.controller.keys.munge, aim.key_digests.munge)) {
        changes.emplace_back("the munge key");
    }
    if (aim.target.before.uses_slurm_key() &&
        replaces(slurmctld, slurmctld.loaded.slurm_key, aim.controller.keys.slurm, aim.key_digests.slurm)) {
        changes.push_back(slurm_key);
    }
    return changes;
}

// The steps that keep the change from losing jobs, before any other of the controller's.
Steps guard_steps(const Aim& aim, const GuardScope& scope, Plan& plan) {
    const auto& state = aim.controller;
    Strings changes;
    for (const auto& hazard : find_hazards(aim.target.before, aim.target.after, state, scope)) {
        if (hazard.unfenced) { // the guard looks, but has nothing to hold back
            continue;
        }
        changes.push_back(hazard.why ? "Taking something away from " + prose_list(hazard.closes) : hazard.change);
    }
    const bool has_queue =
        state.serving || (state.state_folder(aim.target.before).has_state && state.host.duties.started);
    if (!has_queue || (changes.empty() && !scope.reloads)) {
        return {};
    }
    const Step guard{Guard{}, changes.empty() ? "those that came since the plan" : prose_list(changes)};
    plan.fences = !changes.empty() || plan.state.controller.on_busy == OnBusy::drain;
    if (state.serving) {
        plan.guarded = true;
        return {guard};
    }
    if (changes.empty()) { // no job comes while it is down, so the plan's own rehearsal is enough
        plan.guarded = aim.change.changes_meaning && !aim.target.before.empty() && !aim.going_back();
        return {};
    }
    if (plan.state.controller.on_busy == OnBusy::force) {
        plan.at_risk = {fmt::format("The queue is unknown while slurmctld is down. {} may lose jobs.", guard.reason)};
        return {};
    }
    const bool lacks_munge = !state.host.daemon(DaemonId::munge).answers && !state.host.has_slurm_key;
    if (state.daemon().running && lacks_munge) {
        return {guard};
    }
    return {{StartPrevious{}, "the queue is unknown while it is down"}, guard};
}

// The folders and keys that slurmctld needs.
Steps preparing_steps(const Aim& aim) {
    static const Strings shared_folders{"/var/spool", "/var/lib", "/var/log",       "/var/run",
                                        "/var/tmp",   "/usr/etc", "/usr/local/etc", "/usr/local"};
    const auto& state = aim.controller;
    auto path = aim.target.after.value("StateSaveLocation");
    path.erase(path.find_last_not_of('/') + 1);
    // Giving one of these to SlurmUser would give it other programs' files.
    const bool is_shared = path.rfind('/') == 0 || path.empty() || contains(shared_folders, path);
    Steps steps;
    if (const auto& folder = state.state_folder(aim.target.after); !folder.exists || (!folder.writable && !is_shared)) {
        steps.push_back({MakeFolder{path, is_shared ? "" : aim.slurm_owner(), !is_shared},
                         folder.exists ? "SlurmUser cannot write to it" : "it is missing"});
    }
    auto wanted = wanted_jwt_key(aim);
    wanted.files[folder_of(state.conf_path)] = {{.owner = aim.slurm_owner()}, FileRule::folder};
    wanted.files.merge(wanted_log_folders(aim, state.host, {.controls = true}).files);
    append(steps, diff(state.host, wanted));
    return steps;
}

// The step that brings QOS, accounts and users to what is declared, if they differ or cannot be read yet.
Steps account_steps(const Aim& aim, bool database_starts, Plan& plan, Findings& findings) {
    const auto& prefix = aim.request.declaration.prefix;
    if (!declares(aim) || aim.request.accounts.empty() || aim.target.narrowed || !aim.controller.host.duties.started) {
        return {};
    }
    if (!aim.target.after.uses_slurmdbd()) {
        findings.error(fmt::format("{0}qos, {0}accounts", prefix), "need accounting.",
                       fmt::format("Set {}slurm_accounting_storage_type to accounting_storage/slurmdbd.", prefix));
        return {};
    }
    if (const auto& failure = aim.world.account_failure;
        !failure.empty() && (!database_starts || failure[0].kind != "command")) {
        append(findings.errors, failure);
    }
    const auto& changes = aim.world.account_changes;
    if (!changes) {
        return {{UpdateAccounts{}, "they are compared once accounting is as declared"}};
    }
    if (changes->empty()) {
        return {};
    }
    Strings lines;
    std::ranges::transform(*changes, std::back_inserter(lines), &AccountChange::text);
    plan.diffs.push_back({"", "accounting", accounts_listing(*changes, false), accounts_listing(*changes, true)});
    return {{UpdateAccounts{}, prose_list(lines)}};
}

// Schedules the steps of the primary controller, and returns those of its own wave.
Steps schedule_controller(const Aim& aim, const HostDemands& demands, bool has_audience, Schedule& schedule, Plan& plan,
                          Findings& findings) {
    const auto& state = aim.controller;
    const auto& host = aim.state.decider;
    auto& change = plan.state.controller;
    if (declares(aim) && !demands.present.contains(host)) { // even outside the play, it cannot do without these
        auto keys = wanted_keys(aim, state.host);
        keys.daemons = wanted_daemon(aim, DaemonId::munge, state.host, host, findings).daemons;
        schedule.add(Wave::controller, host, state.host.duties.started ? diff(state.host, keys) : Steps{});
    }
    const auto wanted =
        wanted_primary(aim, demands.some_are_behind ? "some nodes hold an older configuration" : state.unloaded);
    auto loading = plans_primary(aim) ? primary_steps(aim, wanted) : Steps{};
    change.guard.reloads = has_step<Start, Restart, Reconfigure>(loading);
    change.guard.restarts = has_step<Start, Restart>(loading);
    auto steps = guard_steps(aim, change.guard, plan);
    if (has_step<Restart, Reconfigure, Stop>(loading) && change.on_busy != OnBusy::force) {
        append(findings.errors,
               refuse_full_state_folder(state, aim.target.before, change.on_busy_variable + " to force"));
    }
    // A reconfigure that fails is undone by a start.
    if (change.guard.reloads && state.daemon().start_loses_jobs && change.on_busy != OnBusy::force &&
        (state.serving || state.state_folder(aim.target.before).has_state)) {
        findings.add(refuse_losing_start(DaemonId::slurmctld, {host}, change.on_busy_variable + " to force"));
    }
    if (has_step<StartPrevious>(steps)) {
        loading = primary_steps(aim, wanted, true);
    }
    std::ranges::copy_if(loading, std::back_inserter(change.config_steps), &Step::is<WriteConfig, RemoveConfig>);
    // Draining takes long, and the waves before the controller's must be covered too.
    if (state.serving && plan.fences &&
        (change.on_busy == OnBusy::drain || schedule.uses(Wave::stop) || schedule.uses(Wave::keys))) {
        schedule.add(Wave::fence, host, steps);
        steps.back().reason = "once more, since jobs start between tasks";
    }
    if (plans_primary(aim) && aim.request.purpose == Purpose::converge) {
        append(steps, preparing_steps(aim));
    }
    plan.state.expected.steps = account_steps(aim, schedule.uses(Wave::database), plan, findings);
    if (!plan.state.expected.steps.empty() && change.guard.reloads) {
        steps.push_back({PrepareAccounts{}});
    }
    append(steps, loading);

    // A controller that restarts tells its nodes nothing.
    const Step push{Reconfigure{DaemonId::slurmctld}, "to pass the configuration to nodes that keep running"};
    if (plans_primary(aim) && wanted.running && !has_step<Reconfigure>(loading) && has_audience &&
        !aim.change.avoids_reconfigure && (aim.change.changes_meaning || demands.some_are_behind) &&
        aim.change.disconnecting.empty()) {
        if (!aim.change.needs_trial) {
            steps.push_back(push);
        } else if (!demands.idle_restarts.empty() || !demands.busy_restarts.empty()) {
            plan.state.expected.steps.insert(plan.state.expected.steps.begin(), push);
        }
    }
    if (demands.starts_backup) {
        const auto& config = aim.target.after;
        steps.push_back(
            {MarkShared{config.value("StateSaveLocation"), config.value("SlurmUser")}, "for the backups to find"});
    }
    const auto& record = state.record;
    const bool recorded = !record.loaded.empty() && !record.writing && record.owned == aim.target.owned &&
                          record.withheld == change.withheld && record.deliveries == change.deliveries;
    if (plans_primary(aim) && !recorded && !has_step<Start, Restart, Reconfigure, Stop>(steps) &&
        state.daemon().running) {
        steps.push_back({Record{}, "later runs compare against it"});
    }
    schedule.add(Wave::controller, host, steps);
    return steps;
}

// A daemon that works is stopped only once every one of them is known to be able to start.
void schedule_checks(const Aim& aim, Schedule& schedule) {
    for (const auto& seen : aim.world.hosts) {
        Steps steps;
        for (const auto& [id, daemon] : seen.daemons) {
            if (daemon.running) {
                steps.push_back({CheckFiles{id}});
            }
        }
        for (const auto& host : seen.hosts) {
            schedule.add(Wave::check, host, steps);
        }
    }
}

// Whether an earlier run, or the cluster itself, has left something that only the verification deals with.
bool is_unsettled(const Aim& aim, const HostDemands& demands) {
    const auto& state = aim.controller;
    const auto needs_a_look = [&](const std::string& name) {
        const auto& node = lookup(state.nodes, name);
        return state.record.verified != state.record.loaded || aim.need_restart.contains(name) ||
               (!node.responds() && !node.dormant()) || node.lacks_address();
    };
    return (aim.request.proof_job && state.serving && !state.record.unproved.empty()) || !state.record.fences.empty() ||
           !state.record.partition_states.empty() ||
           (state.serving && (state.host.generation > state.record.settled_generation ||
                              std::ranges::any_of(demands.nodes, needs_a_look)));
}

// Also what a run left that was killed before its proof job, or whose proof job failed.
bool calls_for_proof(const Aim& aim, const Plan& plan) {
    const auto& state = aim.controller;
    if (!state.record.unproved.empty() || state.host.generation > state.record.settled_generation) {
        return true;
    }
    return aim.change.changes_meaning ? aim.change.bears_on_jobs || !plan.state.expected.started.empty()
                                      : std::ranges::any_of(plan.assignments, [](const Assignment& each) {
                                            return has_step<Start, Restart, WriteFile>(each.order.steps);
                                        });
}

void add_diffs(const Aim& aim, Plan& plan) {
    for (const auto& [hosts, order] : plan.assignments) {
        for (const auto& step : order.steps) {
            const auto name = step.subject();
            if (step.is<WriteConfig, RemoveConfig>()) {
                plan.diffs.push_back({name, aim.path_of(name), mask_secret_values(lookup(aim.controller.disk, name)),
                                      mask_secret_values(lookup(aim.target.after.files, name))});
            } else if (step.is<WriteFile>() && name == aim.path_of(slurmdbd_conf)) {
                const auto seen = std::ranges::find_if(
                    aim.world.hosts, [&, &host = hosts[0]](const auto& each) { return contains(each.hosts, host); });
                plan.diffs.push_back({slurmdbd_conf, hosts[0] + ":" + name,
                                      mask_secret_values(from_base64(seen->slurmdbd_text).value_or("")),
                                      mask_secret_values(std::get<WriteFile>(step.action).content.text())});
            }
        }
    }
}

Strings nodes_in_service(const LiveNodes& nodes) {
    Strings names;
    for (const auto& [name, node] : nodes) {
        if (node.awake()) {
            names.push_back(name);
        }
    }
    return names;
}

void name_nodes(const Aim& aim, RunState& run) {
    const auto note = [&](const std::string& host, const std::string& node) {
        if (node != host) {
            run.node_names[host] = node;
        }
    };
    for (const auto& host : aim.world.unobserved) {
        note(host, node_name_for(aim.request.declaration, aim.target.after, host));
    }
    for (const auto& seen : aim.world.hosts) {
        for (const auto& host : seen.duties.has(DaemonId::slurmd) ? seen.hosts : Strings{}) {
            note(host, aim.name_in_slurm(seen, host));
        }
    }
}

// What the controller's orders and the later decisions need to know of this plan.
void describe_plan(const Aim& aim, const HostDemands& demands, const AbsentNodes& absent, RunState& run) {
    const auto& state = aim.controller;
    const auto& request = aim.request;
    auto restarted = demands.idle_restarts;
    append(restarted, demands.busy_restarts);
    // A controller that was started again knows no node until it registers, and the way back observes few of them.
    auto others = without(listed_hosts(run.setback.served), {demands.nodes.begin(), demands.nodes.end()});
    append(others, absent.waited_for);
    run.expected = {.serves = aim.world.has_controller && state.host.duties.started,
                    .untried = aim.change.needs_trial,
                    .nodes = fold_hostlist({demands.nodes.begin(), demands.nodes.end()}),
                    .other_nodes = fold_hostlist(others),
                    .in_service = fold_hostlist(nodes_in_service(state.nodes)),
                    .started = fold_hostlist(demands.started),
                    .restarted = fold_hostlist(restarted),
                    .may_have_moved = fold_hostlist(demands.may_have_moved)};
    const GuardScope guard{.spool_may_move = request.force_spool_change, .unsafe = absent.cut_off};
    run.controller = {.conf_path = state.conf_path,
                      .basis = files_digest(state.disk),
                      .on_busy = aim.going_back() ? OnBusy::refuse : request.on_busy,
                      .on_busy_variable = request.declaration.prefix + "on_busy",
                      .drain_timeout = request.drain_timeout,
                      .guard = guard,
                      .abandoned_fences = state.record.fences.in_use(aim.world.now, request.other_plays)
                                              ? ""
                                              : state.record.fences.lease(),
                      .owned = aim.target.owned,
                      .need_restart = fold_hostlist(absent.need_restart),
                      .unseen_nodes = fold_hostlist(absent.unseen),
                      .accounts = request.accounts_text,
                      .withheld = aim.target.withheld,
                      .deliveries = aim.changes_files() ? deliveries_after(aim) : state.record.deliveries};
    run.controller.follows_links = !run.controller.deliveries.shared.empty() ||
                                   !state.record.deliveries.shared.empty() ||
                                   (!aim.target.before.empty() && !aim.target.before.serves_files());
    name_nodes(aim, run);
    for (const auto& [name, body] : state.disk) {
        run.controller.also_read.push_back(name);
    }
    if (!demands.stopped_nodes.empty() && run.expected.serves) {
        run.controller.guard.unsafe["Stopping slurmd while the controller runs"] = demands.stopped_nodes;
    }
    // Before 23.11 a reconfigure ends a slurmd that lacks a device.
    if (!demands.held_under_jobs.empty() && aim.change.changes_meaning &&
        (!aim.change.disconnecting.empty() || state.daemon().release() < reconfigure_by_exec)) {
        run.controller.guard.unsafe["Changing the configuration of a slurmd that could not start again"] =
            demands.held_under_jobs;
    }
    for (const auto& [parameter, nodes] : demands.catching_up) {
        run.controller.guard.unsafe[fmt::format("Changing {} on nodes that missed it", parameter)] = nodes;
    }
    append(run.setback.lasting, files_left_changed(aim));
    run.run.served.clear();
    if (request.purpose == Purpose::converge && run.phase != Phase::resume) {
        run.run.served = {{DaemonId::slurmd, aim.change.wanted().node("").digest},
                          {DaemonId::sackd, aim.change.wanted().client().digest}};
    }
    if (!aim.going_back()) {
        run.has_previous = state.serving || !state.record.verified.empty() || request.purpose == Purpose::restart;
        run.may_roll_back = run.has_previous && !request.stands_in() && (run.expected.serves || !declares(aim));
        run.unproved = !state.record.verified.empty() ? state.record.verified != aim.target.after.files
                                                      : state.serving && aim.change.changes_meaning;
        run.unproved = run.unproved || demands.changes_own_files;
        run.controller_ran = state.daemon().running;
        run.owned_before = state.record.owned;
        run.withheld_before = state.record.withheld;
        run.checks_up = declares(aim) && run.expected.serves;
    }
}

} // namespace

Plan make_plan(const Request& request, const World& world, RunState state, Findings& findings) {
    Schedule schedule;
    if (request.purpose == Purpose::converge && state.phase == Phase::change && world.controller.host.duties.started) {
        auto triage = triage_hosts(request, world, findings);
        state.faults = std::move(triage.faults);
        state.held = std::move(triage.held);
        schedule_unchecked_needs(request, world, triage.unchecked, schedule);
    }
    const Aim aim{request, world, state};
    Plan plan{.state = state, .change = aim.change.summary};
    if (request.purpose == Purpose::restart && !aim.going_back()) {
        schedule_checks(aim, schedule);
    }
    if (declares(aim)) {
        check_deliveries(aim, findings);
    }
    const auto disconnecting = disconnecting_changes(aim);
    const auto outline = plans_primary(aim) ? primary_steps(aim, wanted_primary(aim, "")) : Steps{};
    const auto demands =
        schedule_hosts(aim, {has_step<Start, Restart>(outline), has_step<CopyState>(outline), !disconnecting.empty()},
                       schedule, findings);
    const auto absent = plan_absent_nodes(aim, demands.present, disconnecting, findings);
    describe_plan(aim, demands, absent, plan.state);

    Steps of_controller;
    if (world.has_controller) {
        const bool has_audience = !demands.listeners.empty() || absent.may_listen;
        of_controller = schedule_controller(aim, demands, has_audience, schedule, plan, findings);
        plan.facts = world.controller.facts;
    }
    schedule_last_steps(aim, demands, has_step<Reconfigure>(of_controller),
                        has_step<Start, Restart, Reconfigure>(of_controller), schedule, findings);
    schedule_removed_nodes(aim, schedule, findings);
    schedule_log_rotation(aim, schedule, findings);
    append(plan.state.faults, schedule_ssh_access(aim, schedule, findings));

    auto& last_steps = plan.state.expected.steps;
    const auto& fences = world.controller.record.fences;
    const bool has_work = !schedule.empty() || !last_steps.empty();
    if (fences.in_use(world.now, request.other_plays) && fences.owner != state.run.id && !aim.going_back()) {
        if (has_work) {
            findings.add(another_run_drains(fences));
        }
        return plan;
    }
    const bool looks_again = plan.state.checks_up && !request.check_only && missed_a_server(world);
    if (!has_work && !aim.going_back() && !looks_again && !is_unsettled(aim, demands)) {
        return plan;
    }
    if (const bool raises = plan.fences && has_step<Guard>(of_controller); raises || !fences.empty()) {
        last_steps.push_back({LiftFences{}, raises ? "" : "an earlier run left it drained"});
    }
    if (plan.state.checks_up && !aim.going_back()) {
        schedule_health_checks(world, state.decider, schedule);
    }
    last_steps.push_back({Verify{}});
    plan.busy_restarts = demands.busy_restarts;
    plan.state.stops_daemons = schedule.uses(Wave::stop);
    auto candidates = demands.idle_restarts;
    append(candidates, demands.busy_restarts);
    schedule.try_on(candidates);
    plan.assignments = std::move(schedule).assign(plan.state, request.purpose);
    plan.assignments.push_back({{state.decider}, {.wave = Wave::verify, .steps = last_steps}});
    add_diffs(aim, plan);
    plan.state.controller.config_steps.clear();
    plan.state.differs =
        aim.change.changes_meaning || std::ranges::any_of(plan.assignments, [](const Assignment& each) {
            return has_step<WriteFile, RestoreFile, GiveBack, WriteConfig, RemoveConfig>(each.order.steps);
        });
    if (!aim.going_back()) {
        plan.state.proves = plan.state.checks_up && request.proof_job && calls_for_proof(aim, plan);
    }
    return plan;
}

} // namespace slurmwright
