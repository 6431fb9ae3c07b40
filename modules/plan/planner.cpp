#include "plan/planner.hpp"

#include "base/encoding.hpp"
#include "plan/absent_hosts.hpp"
#include "plan/account_steps.hpp"
#include "plan/changes.hpp"
#include "plan/checks.hpp"
#include "plan/conversion.hpp"
#include "plan/host_steps.hpp"
#include "plan/keys.hpp"
#include "plan/node_steps.hpp"
#include "plan/rest_steps.hpp"
#include "plan/schedule.hpp"
#include "plan/service_steps.hpp"
#include "slurm/hostlist.hpp"

namespace slurmwright {
namespace {

class Planner {
public:
    Planner(const Request& request, const World& world, const Target& target, const ClusterKeys& keys,
            Findings& findings)
        : request_(request), world_(world), state_(world.controller), target_(target), keys_(keys), findings_(findings),
          controller_(request.acting_host),
          transition_(state_, target.before, target.after, request.jwt_key.empty() ? "" : digest(request.jwt_key)),
          context_{.controller = state_,
                   .after = target.after,
                   .transition = transition_,
                   .owed = {state_.record.owed.begin(), state_.record.owed.end()},
                   .stop_everything = transition_.stops_all(),
                   .controller_restarts = starts_daemon(transition_.daemon_steps(), slurmctld)} {}

    Plan plan() {
        for_each_host(&Planner::plan_services);
        plan_others();
        plan_controller();
        for_each_host(&Planner::plan_follow_up);
        plan_verification();
        auto run = request_.run;
        run.expect(transition_.wanted());
        run.generation = state_.host.generation + 1;
        for (const auto& seen : world_.hosts) {
            run.generation = std::max(run.generation, seen.generation + 1);
        }
        append(idle_candidates_, busy_candidates_);
        brief_.starts = fold_hostlist(starts_);
        brief_.restarts = fold_hostlist(idle_candidates_);
        plan_.assignments = schedule_.assign(run, brief_, idle_candidates_);
        return std::move(plan_);
    }

private:
    void for_each_host(void (Planner::*plan_host)(const Observation&, const std::string&)) {
        for (const auto& seen : world_.hosts) {
            for (const auto& host : seen.hosts) {
                (this->*plan_host)(host == controller_ ? state_.host : seen, host);
            }
        }
    }

    void plan_services(const Observation& seen, const std::string& host) {
        in_batch_.insert(host);
        const bool in_service =
            seen.daemon(slurmd).running || seen.daemon(slurmctld).running || seen.daemon(slurmdbd).running;
        // Running daemons cannot talk across two keys, so they all change at once, before anything else.
        const bool may_convert = may_convert_database(seen);
        if (const auto& keys = key_steps(seen); may_convert || (in_service && starts_daemon(keys, munge))) {
            schedule_.add(Wave::keys, host, keys);
        } else {
            schedule_.add_first(host, keys);
        }
        if (host != controller_) {
            const auto files = want_shared_files(seen, target_.after, target_.owned);
            // A script must be there before the controller names it.
            schedule_.add(in_service ? Wave::keys : Wave::nodes, host, files);
            schedule_.add_undo(host, undo_shared_files(files, target_.before));
        }
        if (seen.duties.database) {
            plan_database(seen, host, may_convert);
        }
        if (seen.duties.control && host != controller_) {
            plan_backup(seen, host);
        }
        if (seen.duties.batch || seen.duties.login) {
            plan_node(seen, host);
        }
    }

    // One observation stands for many hosts, and keys are costly to compare.
    const Steps& key_steps(const Observation& seen) {
        const auto [steps, is_new] = key_steps_.try_emplace(&seen);
        if (is_new) {
            steps->second = keys_.install(seen);
        }
        return steps->second;
    }

    void plan_database(const Observation& seen, const std::string& host, bool may_convert) {
        auto steps = database_steps(request_, seen, host, target_.after, plan_, findings_);
        // Commands get their credentials from slurmctld where it runs, so that must have a new key first.
        const bool follows = replaces_slurm_key(seen, slurmctld) && seen.daemon(slurmdbd).running &&
                             !seen.daemon(slurmdbd).binary_replaced;
        if (may_convert && !follows) { // the check needs slurmdbd.conf and munge, and only the start comes after it
            schedule_.add(Wave::keys, host, {steps.begin(), steps.end() - 1});
            schedule_.add(Wave::upgrade, host, {{Action::back_up, slurmdbd, "if its start will convert it"}});
            steps.erase(steps.begin(), steps.end() - 1);
        }
        schedule_.add(follows ? Wave::nodes : Wave::database, host, steps);
        if (!same_word(target_.before.value("AuthType"), target_.after.value("AuthType"))) {
            schedule_.add_undo(host, undo_database(request_, seen));
        }
    }

    [[nodiscard]] bool replaces_slurm_key(const Observation& seen, const std::string& daemon) const {
        return target_.before.uses_slurm_key() && seen.daemon(daemon).running && seen.daemon(daemon).stale_key;
    }

    void plan_backup(const Observation& seen, const std::string& host) {
        const auto steps = backup_steps(request_, seen, target_.after, mark_);
        starts_backup_ = starts_backup_ || has_step(steps, Action::check_shared);
        schedule_.add(Wave::backups, host, steps);
        // It would take over from a primary that it can no longer reach, or that has moved its state.
        const bool loses_primary = !cuts_.empty() || has_step(transition_.daemon_steps(), Action::copy_state);
        if (loses_primary && has_step(steps, Action::restart) && state_.host.daemon(slurmctld).answers) {
            schedule_.add(Wave::stop, host, {{Action::stop, slurmctld, "it would take over during the change"}});
            schedule_.add_undo(host, {{Action::start, slurmctld, "on its previous configuration"}});
        }
    }

    void plan_node(const Observation& seen, const std::string& host) {
        const auto need = node_need(context_, seen, host);
        const auto* node = seen.duties.batch ? node_for(target_.after, seen, host) : nullptr;
        if (need.stop_first) {
            schedule_.add(Wave::stop, host,
                          {{Action::stop, slurmd, "the new controller would reject what it reports"}});
        }
        const auto& daemon = seen.duties.batch ? slurmd : sackd;
        const bool serves_old_key = (seen.duties.control || seen.duties.database) && replaces_slurm_key(seen, daemon);
        if (serves_old_key) {
            schedule_.add(Wave::stop, host, {{Action::stop, daemon, "commands would get the old key from it"}});
        }
        schedule_.add(Wave::nodes, host, keys_.retire(seen));
        schedule_.add_undo(host, keys_.undo(seen));
        schedule_.add_undo(host, undo_sackd(need.steps, seen), serves_old_key ? Wave::stop : Wave::first_node);
        schedule_.add(Wave::nodes, host, need.steps);
        if (has_step(need.steps, Action::restart, slurmd)) {
            (seen.runs_jobs ? busy_candidates_ : idle_candidates_).push_back(host);
        }
        if (has_step(need.steps, Action::start, slurmd)) {
            starts_.push_back(host);
        }
        if (node != nullptr && seen.duties.started && !is_asleep(state_, node->name)) {
            play_nodes_.insert(node->name);
        } else if (node != nullptr && has_step(need.steps, Action::stop, slurmd) && state_.host.duties.started) {
            brief_.guard.unsafe["Stopping slurmd while the controller runs"].push_back(node->name);
        }
        if (seen.daemon(daemon).running && !has_step(need.steps, Action::restart, daemon) &&
            !has_step(need.steps, Action::stop, daemon)) {
            listeners_.insert(host);
        }
        if (need.stale) {
            stale_.push_back(host);
        }
        if (!seen.local_conf.empty() && !seen.duties.control &&
            seen.local_conf != transition_.wanted().node("").meaning) {
            shadowed_.push_back(host);
        }
    }

    void plan_others() {
        auto present = in_batch_;
        present.insert(play_nodes_.begin(), play_nodes_.end());
        auto cuts = cuts_;
        append(cuts, keys_.replaced());
        plan_absent_hosts(request_, world_, target_, transition_, present, cuts, brief_, findings_);
        std::ranges::copy_if(world_.unreachable, std::back_inserter(plan_.asleep),
                             [&](const std::string& host) { return is_asleep(state_, host); });
        if (!shadowed_.empty()) {
            findings_.warn(fmt::format("On {}, commands read the stale {} in place of what the controller serves. "
                                       "Remove that file.",
                                       fold_hostlist(shadowed_), request_.run.conf_path));
        }
    }

    void plan_controller() {
        const auto& host = state_.host;
        const auto& after = target_.after;
        if (!in_batch_.contains(controller_)) {
            schedule_.add(Wave::controller, controller_, keys_.install(host));
        }
        auto files = transition_.file_steps();
        auto action =
            transition_.daemon_steps(stale_.empty() ? state_.unloaded : "some nodes hold an older configuration");
        acts_ = !action.empty() && host.duties.started;
        auto steps = guard_steps(files);
        if (has_step(steps, Action::start_previous)) {
            files = transition_.file_steps(&target_.before.files);
            for (auto& step : action) {
                step.action = step.action == Action::start ? Action::restart : step.action;
            }
            if (has_step(action, Action::copy_state) && !has_step(action, Action::stop)) {
                action.insert(action.begin(), {Action::stop, slurmctld, "its state must be at rest"});
            }
        }
        append(steps, want_folder(host, folder_of(state_.conf_path), slurm_owner(after)));
        append(steps, want_folder(host, after.value("StateSaveLocation"), slurm_owner(after)));
        append(steps, want_shared_files(host, after, {}));
        append(steps, want_jwt_key(request_, host, after));
        append(steps, want_enabled(host, slurmctld));
        const auto accounts =
            account_steps(request_, world_, target_, schedule_.uses(Wave::database), plan_, findings_);
        if (!accounts.empty() && acts_) {
            steps.push_back({Action::prepare_accounts, "", "", accounts[0].content});
        }
        schedule_.add(Wave::verify, controller_, accounts);
        append(steps, files);
        append(steps, action);
        append(steps, push_steps(action));
        if (starts_backup_) {
            steps.push_back({Action::mark_shared, after.value("StateSaveLocation"), "for the backups to find", mark_});
        }
        const bool recorded =
            !state_.record.held.empty() && !state_.record.writing && state_.record.owned == target_.owned;
        if (files.empty() && action.empty() && !recorded && host.daemon(slurmctld).running) {
            steps.push_back({Action::record, slurmctld, "later runs compare against it"});
        }
        schedule_.add(Wave::controller, controller_, steps);
        for (const auto& step : files) {
            plan_.diffs.push_back({step.subject, config_path(state_.conf_path, step.subject),
                                   mask_secret_values(lookup(state_.disk, step.subject)),
                                   mask_secret_values(lookup(after.files, step.subject))});
        }
    }

    // A controller that restarts tells its nodes nothing.
    Steps push_steps(const Steps& action) {
        pushes_ = has_step(action, Action::reconfigure);
        const bool outdated = transition_.changes_meaning() || !stale_.empty();
        const bool has_audience = !listeners_.empty() || !brief_.responded.empty();
        if (pushes_ || !outdated || !has_audience || !cuts_.empty() || !state_.host.duties.started) {
            return {};
        }
        const Step push{Action::reconfigure, slurmctld, "to pass the configuration to nodes that keep running"};
        if (transition_.needs_trial()) {
            if (!idle_candidates_.empty() || !busy_candidates_.empty()) {
                schedule_.add(Wave::verify, controller_, {push});
            }
            return {};
        }
        pushes_ = true;
        return {push};
    }

    Steps guard_steps(const Steps& files) {
        const auto& daemon = state_.host.daemon(slurmctld);
        brief_.guard.acts = acts_;
        brief_.guard.spool_may_move = request_.force_spool_change;
        const auto hazards = find_hazards(target_.before, target_.after, state_, brief_.guard);
        const bool has_queue =
            state_.serving || has_saved_state(state_.host, target_.before.value("StateSaveLocation"));
        if (hazards.empty() || !has_queue || (!state_.serving && !state_.host.duties.started)) {
            return {};
        }
        Strings changes;
        for (const auto& hazard : hazards) {
            changes.push_back(hazard.change);
        }
        Steps steps;
        if (state_.serving) {
            const auto risks = find_risks(hazards, world_.read_queue(hazards));
            for (const auto& risk : risks) {
                plan_.at_risk.push_back(risk.text());
            }
            for (auto& refusal : refusals(risks, request_.on_busy, request_.declaration.prefix + "on_busy")) {
                findings_.add(std::move(refusal));
            }
        } else if (request_.on_busy == OnBusy::force) {
            plan_.at_risk.push_back("The queue is unknown while slurmctld is down. " + prose_list(changes) +
                                    " may lose jobs.");
            return {};
        } else if (!daemon.running || state_.host.daemon(munge).answers || state_.host.has_slurm_key) {
            steps.push_back({Action::start_previous, slurmctld, "the queue is unknown while it is down"});
        }
        steps.push_back({Action::guard, "", prose_list(changes)});
        // Draining takes long, and the waves before the controller's must be covered too.
        if (state_.serving &&
            (request_.on_busy == OnBusy::drain || schedule_.uses(Wave::stop) || schedule_.uses(Wave::keys))) {
            schedule_.add(Wave::fence, controller_, steps);
            brief_.next_files = files;
            steps.back().reason = "once more, since jobs start between tasks";
        }
        fenced_ = true;
        return steps;
    }

    void plan_follow_up(const Observation& seen, const std::string& host) {
        Steps steps;
        if (listeners_.contains(host)) {
            const auto& daemon = seen.duties.batch ? slurmd : sackd;
            if (pushes_) {
                steps.push_back({Action::await, daemon, "it takes the configuration from the controller", "pushed"});
            } else if (!seen.daemon(daemon).answers) {
                steps.push_back({Action::await, daemon, "munge was down"});
            }
        }
        if (seen.duties.rest) {
            append(steps, rest_steps(request_, seen, target_.after));
            schedule_.add_undo(host, undo_rest(request_, seen, target_.before, target_.after), Wave::first_node);
        }
        if (!seen.duties.started) {
            append(steps, want_running(seen, munge, ""));
        } else if (state_.host.duties.started && (transition_.changes_meaning() || facts_are_stale(seen))) {
            steps.push_back({Action::write_facts, facts_path, "it shows the running configuration"});
        }
        schedule_.add(Wave::nodes, host, steps);
    }

    bool facts_are_stale(const Observation& seen) {
        if (plan_.facts.is_null() && state_.serving) {
            plan_.facts = state_.live.facts();
            facts_digest_ = facts_digest(plan_.facts);
        }
        constexpr int others_write = 0022;
        // Fact gathering runs what it finds in that folder, as root.
        const bool unsafe =
            (seen.path(facts_folder).mode & others_write) != 0 || !seen.path(facts_path).owner.starts_with("root:");
        // Any order also replaces a record that is missing or damaged.
        return !state_.serving || acts_ || unsafe || seen.generation == 0 || seen.facts != facts_digest_;
    }

    void plan_verification() {
        const auto& record = state_.record;
        const bool unverified = state_.serving && record.verified != record.held && !play_nodes_.empty();
        const bool unsettled = std::ranges::any_of(play_nodes_, [&](const std::string& name) {
            const auto& node = lookup(state_.nodes, name);
            return state_.serving && ((!node.responds() && !node.dormant()) || context_.owed.contains(name));
        });
        if (schedule_.empty() && record.fences.empty() && !unverified && !unsettled &&
            world_.unreachable.size() == plan_.asleep.size()) {
            return;
        }
        if (fenced_ || !record.fences.empty()) {
            schedule_.add(Wave::verify, controller_,
                          {{Action::lift_fences, "", fenced_ ? "" : "an earlier run left it drained"}});
        }
        schedule_.add(Wave::verify, controller_, {{Action::verify}});
        brief_.basis = files_digest(state_.disk);
        brief_.on_busy = request_.on_busy;
        brief_.on_busy_variable = request_.declaration.prefix + "on_busy";
        brief_.drain_timeout = request_.drain_timeout;
        brief_.planned_at = world_.now;
        brief_.owned = target_.owned;
        brief_.owned_before = record.owned;
        for (const auto& [name, body] : state_.disk) {
            brief_.also_read.push_back(name);
        }
        brief_.play = fold_hostlist({in_batch_.begin(), in_batch_.end()});
        brief_.play_nodes = fold_hostlist({play_nodes_.begin(), play_nodes_.end()});
        brief_.serve = state_.host.duties.started;
        brief_.may_roll_back = !request_.stands_in();
        brief_.untried = transition_.needs_trial();
    }

    const Request& request_;
    const World& world_;
    const ControllerState& state_;
    const Target& target_;
    const ClusterKeys& keys_;
    Findings& findings_;
    const std::string& controller_;
    Transition transition_;
    NodeContext context_;
    Schedule schedule_;
    ControllerBrief brief_;
    Plan plan_;
    std::string mark_ = digest(digest(world_.fresh_key));
    // A slurmd that took these by reconfigure would lose its controller.
    Strings cuts_ = cutting_changes(target_.before, target_.after);
    std::string facts_digest_;
    std::map<const Observation*, Steps> key_steps_;
    std::set<std::string> in_batch_;
    std::set<std::string> play_nodes_;
    std::set<std::string> listeners_; // keep their daemon running, so a reconfigure reaches them
    Strings starts_;
    Strings stale_;
    Strings shadowed_;
    Strings idle_candidates_;
    Strings busy_candidates_;
    bool acts_ = false;
    bool pushes_ = false;
    bool fenced_ = false;
    bool starts_backup_ = false;
};

} // namespace

Plan make_plan(const Request& request, World& world, Findings& findings) {
    auto target = make_target(request, world, findings);
    // What the new text includes is on disk already, though the old text may not have named it.
    for (const auto& [name, body] : target.after.files) {
        if (!contains(target.owned, name) && !target.narrowed) {
            world.controller.disk.emplace(name, body);
        }
    }
    const auto folder = target.after.value("StateSaveLocation");
    auto paths = saved_state_paths(folder);
    append(paths, {folder, target.after.value("JobCompLoc"), jwt_key_file(request, target.after)});
    world.look_at(world.controller, paths);
    check_hosts(request, world, target, world.checking, findings);
    check_versions(request, world, findings);
    if (!findings.errors.empty()) {
        return {};
    }
    check_state(request, world, target, findings);
    const ClusterKeys keys(request, world, target, findings);
    keys.mark_stale(world.controller.host);
    for (auto& seen : world.hosts) {
        keys.mark_stale(seen);
    }
    return Planner(request, world, target, keys, findings).plan();
}

} // namespace slurmwright
