#include "upkeep/backup/plan_restore.hpp"

#include "base/encoding.hpp"
#include "slurm/hostlist.hpp"
#include "slurm/version.hpp"
#include "upkeep/backup/plan_jobs.hpp"

namespace slurmwright::recovery {
namespace {

using Target = RestorePlanner::Target;

Diagnostic restore_refusal(std::string_view what, std::string cause, std::string remedy, Strings evidence = {}) {
    return {.summary = fmt::format("Refused: {}.", what),
            .cause = std::move(cause),
            .evidence = std::move(evidence),
            .remedy = std::move(remedy),
            .kind = "refused"};
}

const HostSeen* with_hostname(const PlayHosts& hosts, const std::string& hostname) {
    const auto found = std::ranges::find(hosts.seen, hostname, &HostSeen::hostname);
    return found == hosts.seen.end() ? nullptr : &*found;
}

Version release_of(const Target& target) {
    return Version::find_in(target.seen->daemon(target.daemon).version).value_or(Version{});
}

bool can_take_over(Version reader, Version writer) {
    return writer <= reader && oldest_compatible(reader) <= writer;
}

void check_installation(const Target& target, const SavedHost& saved, Findings& findings) {
    const auto& installed = target.seen->daemon(target.daemon).version;
    const auto wrote = Version::find_in(saved.slurm_version).value_or(Version{});
    const auto remedy = fmt::format("Install Slurm {} there, restore, and upgrade afterwards.", wrote.text());
    if (installed.empty()) {
        findings.add(restore_refusal(target.name() + " is not installed", "", remedy));
    } else if (const auto release = release_of(target); !can_take_over(release, wrote)) {
        findings.add(
            restore_refusal(target.name() + " cannot read the backup",
                            fmt::format("Slurm {} wrote it, and {} reads what {} to {} wrote", saved.slurm_version,
                                        installed, oldest_compatible(release).text(), release.text()),
                            remedy));
    }
    if (const auto& path = target.seen->conf_path; !path.empty() && path != saved.conf_path) {
        findings.add(restore_refusal(
            target.name() + " would not find its files",
            fmt::format("openhpc_slurm_conf_path is {}, and the backup has them by {}", path, saved.conf_path),
            "Restore with the path of the backup, and move the files afterwards."));
    }
}

} // namespace

struct RestorePlanner::Decision {
    const std::vector<Inspection>& found;
    bool places_state = false;
    bool places_database = false;
    JobFates fates = {};
    Strings kept_keys = {};
    Strings says = {};

    [[nodiscard]] const Inspection& at(const Target& target) const {
        static const Inspection nothing;
        const auto match = std::ranges::find_if(found, [&](const Inspection& each) {
            return each.host == target.seen->host && each.daemon == target.daemon;
        });
        return match == found.end() ? nothing : *match;
    }
    [[nodiscard]] bool replaces(const Target& target) const {
        return target.daemon == DaemonId::slurmctld ? places_state : places_database;
    }
};

RestorePlanner::RestorePlanner(const Backup& backup, const PlayHosts& hosts, RestoreSettings settings)
    : backup_(backup), hosts_(hosts), settings_(std::move(settings)) {
    std::ranges::copy_if(hosts.seen, std::back_inserter(members_), [&](const HostSeen& host) {
        return host.cluster.empty() || same_word(host.cluster, backup.manifest.cluster) ||
               contains(host.controllers, backup.manifest.controller.hostname);
    });
    find_controllers();
    find_database();
}

void RestorePlanner::find_controllers() {
    const auto& controllers = backup_.config().controllers;
    const auto& hostname = backup_.manifest.controller.hostname;
    controller_.seen = with_hostname(hosts_, hostname);
    const auto* named = hosts_.find(settings_.control_host);
    if (named != nullptr && named != controller_.seen) {
        throw Failure(restore_refusal(
            "openhpc_slurm_control_host is not the controller of " + backup_.title(),
            fmt::format("the backup's is {}, and {} has the host name {}", hostname, named->host, named->hostname),
            "Check that this is the right backup. The new controller needs the old one's host name."));
    }
    if (controller_.seen == nullptr) {
        throw Failure(hosts_.lacks(fmt::format("Refused: the play lacks the controller of {}.", backup_.title()),
                                   "no host has the host name " + hostname,
                                   "Give the new controller the old one's host name, and put it in the play."));
    }
    for (const auto& host : hosts_.seen) {
        // One that became a backup controller later could still take over, and write to the state.
        const bool could_take_over = host.daemon(DaemonId::slurmctld).running && contains(host.controllers, hostname);
        if (&host != controller_.seen && (contains(controllers, host.hostname) || could_take_over)) {
            standbys_.push_back({&host, DaemonId::slurmctld, true});
        }
    }
}

void RestorePlanner::find_database() {
    if (!backup_.has_database()) {
        return;
    }
    const auto& hostname = backup_.manifest.database.hostname;
    if (const auto* host = with_hostname(hosts_, hostname)) {
        database_ = Target{host, DaemonId::slurmdbd};
    } else if (settings_.database) {
        throw Failure(hosts_.lacks(fmt::format("Refused: the play lacks the database host of {}.", backup_.title()),
                                   "no host has the host name " + hostname,
                                   "Put it in the play. If its database has survived, set restore_database to false."));
    }
    const auto* standby = with_hostname(hosts_, short_name(lookup(backup_.slurmdbd_settings(), "dbdbackuphost")));
    if (standby != nullptr && standby->hostname != hostname && standby->has_slurmdbd_conf) {
        database_standby_ = Target{standby, DaemonId::slurmdbd, true};
    }
}

// In the order in which they stop.
std::vector<Target> RestorePlanner::targets() const {
    auto all = standbys_;
    all.push_back(controller_);
    for (const auto& target : {database_standby_, database_}) {
        if (target) {
            all.push_back(*target);
        }
    }
    return all;
}

HostTask RestorePlanner::task(const Target& target, Action action, std::string title) const {
    const bool is_controller = target.daemon == DaemonId::slurmctld;
    return {.action = action,
            .host = target.seen->host,
            .title = std::move(title),
            .daemon = target.daemon,
            .standby = target.standby,
            .conf_path = (is_controller ? backup_.manifest.controller : backup_.manifest.database).conf_path,
            .bin_dir = target.seen->bin_dir,
            .always = action == Action::clean_up || action == Action::start_again,
            .reads = is_controller ? Strings{controller_members, queue_member} : Strings{database_members}};
}

HostTask RestorePlanner::planning(Action action) const {
    auto next = task(controller_, action, "plan");
    next.sees_hosts = true;
    next.reads = {""};
    return next;
}

std::vector<HostTask> RestorePlanner::inspections() const {
    std::vector<HostTask> tasks;
    for (const auto& target : targets()) {
        const bool is_controller = target.daemon == DaemonId::slurmctld;
        if (!target.standby || (is_controller && contains(backup_.config().controllers, target.seen->hostname))) {
            tasks.push_back(task(target, Action::inspect, "inspect " + target.name()));
            tasks.back().sees_hosts = is_controller && !target.standby;
        }
    }
    return tasks;
}

TaskPlan RestorePlanner::inspect() const {
    Findings findings;
    const auto& manifest = backup_.manifest;
    check_installation(controller_, manifest.controller, findings);
    for (const auto& standby : standbys_) {
        if (contains(backup_.config().controllers, standby.seen->hostname)) {
            check_installation(standby, manifest.controller, findings);
        }
    }
    if (database_) {
        check_installation(*database_, manifest.database, findings);
    }
    if (findings.errors.empty() && database_ && !can_take_over(release_of(*database_), release_of(controller_))) {
        findings.add(restore_refusal(
            fmt::format("{} cannot serve {}", database_->name(), controller_.name()),
            fmt::format("they are of Slurm {} and {}", release_of(*database_).text(), release_of(controller_).text()),
            "Install the same release on both."));
    }
    findings.throw_errors();
    return {.tasks = inspections(), .next = planning(Action::decide)};
}

void RestorePlanner::refuse_overwriting(const Decision& decision, Findings& findings) const {
    Strings live;
    bool only_database = true;
    for (const auto& target : targets()) {
        const auto& found = decision.at(target);
        if (decision.replaces(target) && (target.runs() || (found.stage == Stage::untouched && !found.data.empty()))) {
            live.push_back(fmt::format("{} {}{}", target.name(), target.runs() ? "runs" : "is stopped",
                                       found.data.empty() ? "" : ", and has " + found.data));
            only_database = only_database && target.daemon == DaemonId::slurmdbd;
        }
    }
    if (live.empty() || settings_.overwrite) {
        return;
    }
    findings.add(restore_refusal(
        fmt::format("the restore would overwrite {}", only_database ? "the accounting database" : "a live cluster"),
        join(live, "; "),
        fmt::format("{}Set restore_overwrite to true to go back to {}. A copy of what it replaces is kept.",
                    only_database ? "Set restore_database to false to keep it, with its newer history. " : "",
                    backup_.title())));
}

void RestorePlanner::refuse_job_losses(Decision& decision, Findings& findings) const {
    const auto& found = decision.at(controller_);
    const auto saved = backup_.jobs();
    const auto& fates = decision.fates = foresee_jobs(backup_.config(), saved, members_, found.live,
                                                      database_ ? decision.at(*database_).started_since : JobIds{});
    const auto harm = [&](Diagnostic refusal, const Strings& in_words) {
        refusal.remedy += " Or set restore_lose_jobs to true.";
        settings_.lose_jobs ? append(decision.says, in_words) : findings.add(std::move(refusal));
    };
    if (fates.loses_running_jobs()) {
        harm(restore_refusal(fmt::format("the restore would kill {} on {}",
                                         count_of(fates.killed.size() + fates.restarted.size(), "running job"),
                                         fold_hostlist(fates.busy_nodes)),
                             saved.known
                                 ? "slurmctld kills what does not run according to its state"
                                 : "slurmctld was down during the backup, so it is unknown which jobs its state has",
                             "Let them end, or use a later backup.", fates.losses()),
             fates.losses());
    }
    if (!found.unasked_nodes.empty()) {
        const auto nodes = fold_hostlist(found.unasked_nodes);
        harm(hosts_.lacks(fmt::format("Refused: it is unknown which jobs run on {}.", nodes),
                          "slurmd answers there, but the play has not read those hosts", "Put them in the play."),
             {nodes + ": not asked; jobs that started there after the backup will be killed"});
    }
    if (!found.strange_owners.empty()) {
        const auto owners = prose_list(found.strange_owners);
        harm(restore_refusal(fmt::format("{} does not know the owners of some jobs", controller_.seen->host), owners,
                             "Give it the cluster's users first."),
             {owners + ": their jobs may fail"});
    }
    append(decision.says, fates.other_news());
    if (!found.silent_nodes.empty()) {
        decision.says.push_back(fold_hostlist(found.silent_nodes) +
                                ": no answer; jobs that started there after the backup are killed once slurmd is back");
    }
}

// Nodes that cannot talk to the controller are set down, and their jobs end. So the key is the one that they have.
void RestorePlanner::choose_key(const std::string& path, Decision& decision, Findings& findings) const {
    const auto name = path.substr(path.rfind('/') + 1);
    std::map<std::string, Strings> nodes_by_key;
    for (const auto& host : members_) {
        if (host.daemon(DaemonId::slurmd).running && host.keys.contains(name)) {
            nodes_by_key[host.keys.at(name)].push_back(host.host);
        }
    }
    if (!backup_.has(controller_members + path) || nodes_by_key.empty()) {
        return;
    }
    const auto& commonest =
        *std::ranges::max_element(nodes_by_key, {}, [](const auto& each) { return each.second.size(); });
    const auto& [key, nodes] = commonest;
    if (lookup(nodes_by_key, digest(backup_.content(controller_members + path))).size() == nodes.size()) {
        return;
    }
    Strings lacking;
    for (const auto& target : targets()) {
        if (lookup(target.seen->keys, name) != commonest.first) {
            lacking.push_back(target.seen->host);
        }
    }
    if (lacking.empty()) {
        decision.kept_keys.push_back(name);
        decision.says.push_back(path + " stays as it is: the nodes have that one, and not the backup's");
    } else {
        findings.add(restore_refusal(
            "the nodes could not talk to the restored controller",
            fmt::format("{} on {} is not the backup's", name, fold_hostlist(nodes)),
            fmt::format("Copy {} from {} to {}. The restore then keeps it.", path, nodes[0], fold_hostlist(lacking))));
    }
}

void RestorePlanner::refuse_strangers_to_nodes(Decision& decision, Findings& findings) const {
    const auto& saved = backup_.manifest.controller;
    if (backup_.config().uses_munge()) {
        choose_key(munge_key_path, decision, findings);
    }
    if (backup_.config().uses_slurm_key()) {
        choose_key(config_path(saved.conf_path, slurm_key), decision, findings);
    }
    const auto uid = decision.at(controller_).slurm_uid;
    std::map<std::int64_t, Strings> by_uid;
    Strings out_of_window;
    Strings within_window;
    for (const auto& host : members_) {
        if (const Target node{&host, DaemonId::slurmd}; node.runs()) {
            (can_take_over(release_of(controller_), release_of(node)) ? within_window : out_of_window)
                .push_back(host.host);
            by_uid[host.slurm_user == saved.slurm_user && host.slurm_uid >= 0 ? host.slurm_uid : uid].push_back(
                host.host);
        }
    }
    // One node that differs from the others fails alone.
    if (uid >= 0 && !by_uid.empty() && !by_uid.contains(uid)) {
        const auto& [theirs, nodes] = *by_uid.begin();
        findings.add(restore_refusal("the nodes would not obey the restored controller",
                                     fmt::format("SlurmUser {} has uid {} on {}, and {} on {}", saved.slurm_user, uid,
                                                 controller_.seen->host, theirs, fold_hostlist(nodes)),
                                     fmt::format("Give it uid {} on {}.", theirs, controller_.seen->host)));
    }
    if (within_window.empty() && !out_of_window.empty()) {
        findings.add(restore_refusal("the nodes could not talk to the restored controller",
                                     fmt::format("slurmd on {} is of Slurm {}, and slurmctld of {}",
                                                 fold_hostlist(out_of_window),
                                                 hosts_.find(out_of_window[0])->daemon(DaemonId::slurmd).version,
                                                 release_of(controller_).text()),
                                     "Install the nodes' release on the controller."));
    }
}

RestorePlanner::Decision RestorePlanner::decide(const std::vector<Inspection>& found) const {
    Decision decision{found};
    decision.places_state = decision.at(controller_).stage != Stage::placed;
    // The database is put in place before the state.
    decision.places_database =
        database_ && settings_.database && decision.places_state && decision.at(*database_).stage != Stage::placed;
    Findings findings;
    refuse_overwriting(decision, findings);
    for (const auto& each : found) {
        append(findings.errors, each.obstacles);
    }
    if (decision.places_state) {
        refuse_job_losses(decision, findings);
    }
    refuse_strangers_to_nodes(decision, findings);
    if (!findings.errors.empty()) {
        findings.errors.back().now = "Nothing was overwritten.";
    }
    findings.throw_errors();
    return decision;
}

TaskPlan RestorePlanner::prepare(const std::vector<Inspection>& found) const {
    const auto decision = decide(found);
    const bool goes_on = std::ranges::any_of(found, [](const auto& each) { return each.stage != Stage::untouched; });
    TaskPlan plan{.next = planning(Action::decide_again)};
    plan.says.push_back(fmt::format("{} {}, to {}:", goes_on ? "Going on with the restore of" : "Restoring",
                                    backup_.title(), controller_.seen->host));
    std::vector<HostTask> stops;
    std::vector<HostTask> copies;
    for (const auto& target : targets()) {
        if (!decision.replaces(target)) {
            continue;
        }
        if (target.runs()) {
            stops.push_back(task(target, Action::stop, "stop " + target.name()));
            plan.if_failed.insert(plan.if_failed.begin(),
                                  task(target, Action::start_again, fmt::format("start {} again", target.name())));
            plan.says.push_back(fmt::format("- {} will be stopped", target.name()));
        }
        if (target.standby) {
            continue;
        }
        const auto& host = target.seen->host;
        const bool is_controller = target.daemon == DaemonId::slurmctld;
        plan.tasks.push_back(task(target, Action::check_upload,
                                  fmt::format("send the {} to {}", is_controller ? "state" : "database", host)));
        plan.tasks.back().upload = is_controller ? state_member : dump_member;
        plan.if_failed.push_back(task(target, Action::clean_up, "remove the copy from " + host));
        if (const auto& there = decision.at(target); there.stage == Stage::untouched && !there.data.empty()) {
            copies.push_back(task(target, Action::keep, fmt::format("keep a copy of {} on {}", there.data, host)));
            plan.says.push_back(fmt::format("- {} on {} will be replaced, and a copy kept", there.data, host));
        }
    }
    if (decision.places_database && !decision.at(*database_).other_clusters.empty()) {
        plan.says.push_back(fmt::format("- the database also has the history of {}, which goes back with it",
                                        prose_list(decision.at(*database_).other_clusters)));
    }
    for (const auto& line : decision.says) {
        plan.says.push_back("- " + line);
    }
    if (decision.places_state && !decision.fates.loses_running_jobs() &&
        decision.at(controller_).unasked_nodes.empty()) {
        plan.says.emplace_back("- no node that answers runs a job that started after the backup");
    }
    append(plan.tasks, stops);
    append(plan.tasks, copies);
    plan.looks_again = !stops.empty();
    if (plan.looks_again) {
        append(plan.tasks, inspections());
    }
    return plan;
}

TaskPlan RestorePlanner::replace(const std::vector<Inspection>& found) const {
    const auto decision = decide(found);
    const auto& config = backup_.config();
    TaskPlan plan;
    const auto add = [&](const Target& target, Action action, std::string title) -> HostTask& {
        auto& added = plan.tasks.emplace_back(task(target, action, std::move(title)));
        added.kept_keys = decision.kept_keys;
        return added;
    };
    if (decision.places_state) {
        auto& begin =
            add(controller_, Action::begin, "note on " + controller_.seen->host + " that a restore has begun");
        begin.ended_jobs = decision.fates.ended;
        begin.last_job_id = decision.fates.last_id;
        for (const auto& each : found) {
            begin.last_job_id = std::max(begin.last_job_id, each.last_job_id);
        }
    }
    if (database_) {
        if (decision.places_database) {
            add(*database_, Action::begin, "note that the database is being replaced");
            add(*database_, Action::place, "load the database on " + database_->seen->host);
        } else if (!settings_.database && !database_->seen->has_slurmdbd_conf) {
            add(*database_, Action::place, "write the files of " + database_->name()).standby = true;
        }
        add(*database_, Action::start, "start " + database_->name());
    }
    if (database_standby_ && decision.places_database) {
        add(*database_standby_, Action::start_again, "start " + database_standby_->name()).always = false;
    }
    if (decision.places_state) {
        add(controller_, Action::place, "put back the state and the files of " + controller_.name()).asks_slurmdbd =
            config.uses_slurmdbd() && !database_;
    }
    add(controller_, Action::start, "start " + controller_.name());
    for (const auto& standby : standbys_) {
        if (contains(config.controllers, standby.seen->hostname) && !standby.runs()) {
            add(standby, Action::place, "write the files of " + standby.name());
            add(standby, Action::start, "start " + standby.name());
        }
    }
    if (database_) {
        add(*database_, Action::finish, "end the restore of the database");
    }
    auto& verify = add(controller_, Action::verify, "verify the cluster");
    verify.jobs = decision.fates.going_on;
    for (const auto& host : members_) {
        if (const auto* node = host.node_in(config); node != nullptr && host.daemon(DaemonId::slurmd).running) {
            verify.nodes.push_back(node->name);
        }
    }
    if (database_) {
        add(*database_, Action::clean_up, "remove the copy from " + database_->seen->host);
    }
    add(controller_, Action::finish, "end the restore").always = true;
    return plan;
}

} // namespace slurmwright::recovery
