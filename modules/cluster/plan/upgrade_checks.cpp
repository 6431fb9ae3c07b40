#include "cluster/guard/guard.hpp"
#include "cluster/plan/complaints.hpp"
#include "cluster/plan/target.hpp"
#include "cluster/plan/upgrade.hpp"
#include "slurm/validate.hpp"

namespace slurmwright {
namespace {

class UpgradeCheck {
public:
    UpgradeCheck(const Request& request, const World& world, Findings& findings)
        : request_(request), world_(world), controller_(world.controller), findings_(findings) {
        const auto running = Version::find_in(controller_.live.value("SLURM_VERSION"));
        const auto installed = controller_.daemon().release();
        now_ = running.value_or(controller_.state_folder(world.target.before).release.value_or(installed));
        const auto in_play = std::ranges::find(world.hosts, controller_.host.hosts, &Observation::hosts);
        upgrades_controller_ = in_play != world.hosts.end() && awaits_upgrade(*in_play, DaemonId::slurmctld);
        next_ = upgrades_controller_ ? release_after(*in_play, DaemonId::slurmctld) : now_;
    }

    void check() {
        check_step("slurmctld", now_, next_, controller_.host.hosts);
        for (const auto& seen : world_.hosts) {
            check_packages(seen);
            check_daemons(seen);
        }
        if (upgrades_controller_) {
            check_controller();
        }
        if (next_ > now_) {
            check_absent_hosts();
            check_configuration();
        }
        errors_.as_errors(findings_);
        warnings_.as_warnings(findings_);
    }

private:
    [[nodiscard]] bool is_forced() const { return request_.on_busy == OnBusy::force; }

    static Version release_after(const Observation& seen, DaemonId id) {
        return Version::find_in(version_after_upgrade(seen, id)).value_or(seen.daemon(id).release());
    }

    void check_step(std::string_view daemon, Version from, Version to, const Strings& hosts) {
        if (to < from) {
            errors_.add(fmt::format("Refused: {} on {{hosts}} would go from Slurm {} back to {}.", daemon, from.text(),
                                    to.text()),
                        "No release reads what a newer one wrote. Correct the package sources or their pins.", hosts);
        } else if (from < oldest_compatible(to)) {
            errors_.add(fmt::format("Refused: the upgrade of {} on {{hosts}} from Slurm {} to {} is outside Slurm's "
                                    "window.",
                                    daemon, from.text(), to.text()),
                        fmt::format("Upgrade in steps: {} takes over from {} or later.", to.text(),
                                    oldest_compatible(to).text()),
                        hosts);
        }
    }

    void check_packages(const Observation& seen) {
        const auto& offer = seen.packages;
        const auto& wanted = request_.upgrade_version;
        if (!wanted.empty() && !offer.offered.empty() && !(offer.offered + ".").starts_with(wanted + ".")) {
            errors_.add(
                fmt::format("Refused: upgrade_version is {}, but {{hosts}} would get Slurm {}.", wanted, offer.offered),
                "Correct the package sources there, or their pins.", seen.hosts);
        }
        if (!offer.held.empty()) {
            errors_.add("Refused: Slurm's packages are on hold on {hosts}.",
                        fmt::format("Run `apt-mark unhold {}` there.", join(offer.held, " ")), seen.hosts);
        }
        if (!offer.removed.empty()) {
            errors_.add(fmt::format("Refused: the upgrade would remove {} from {{hosts}}.", prose_list(offer.removed)),
                        "Upgrade or remove those packages first.", seen.hosts);
        }
        // Its package must stop it for that, and no package may stop anything here.
        for (const auto& name : offer.others) {
            if (name.starts_with("mariadb-server") || name.starts_with("mysql-server")) {
                errors_.add(fmt::format("Refused: the upgrade would take {} on {{hosts}} along.", name),
                            "Upgrade the database server by itself first.", seen.hosts);
            }
        }
    }

    void check_daemons(const Observation& seen) {
        using enum DaemonId;
        if (seen.duties.has(slurmdbd)) {
            const auto release = release_after(seen, slurmdbd);
            check_step("slurmdbd", seen.daemon(slurmdbd).release(), release, seen.hosts);
            check_database(release, seen.hosts);
        }
        if (seen.duties.has(slurmctld) && release_after(seen, slurmctld) != next_ &&
            seen.hosts != controller_.host.hosts) {
            errors_.add(fmt::format("Refused: the backup controller {{hosts}} would have Slurm {}, and the primary {}.",
                                    release_after(seen, slurmctld).text(), next_.text()),
                        "They share their state. Give them the same package sources, and put both in the play.",
                        seen.hosts);
        }
        if (seen.duties.has(slurmd) && seen.runs_jobs && seen.daemon(slurmd).start_loses_jobs &&
            awaits_upgrade(seen, slurmd) && !is_forced()) {
            findings_.add(refuse_losing_start(slurmd, seen.hosts, override_));
        }
        const bool only_serves = !seen.duties.has(slurmd) && (seen.duties.has(slurmdbd) || seen.duties.has(slurmctld));
        const auto release = Version::find_in(version_after_upgrade(seen, slurmd));
        if (!release || only_serves) {
            return;
        }
        if (*release > next_) {
            errors_.add(fmt::format("Refused: {{hosts}} would have Slurm {}, newer than the controller's {}.",
                                    release->text(), next_.text()),
                        "Put the controller in the play, and give it the same package sources.", seen.hosts);
        } else if (*release < oldest_compatible(next_)) {
            refuse_as_too_old("{hosts}", *release, "Upgrade them first, as far as the controller is now.", seen.hosts);
        } else if (*release < next_) {
            warnings_.add(fmt::format("{{hosts}} will stay at Slurm {}.", release->text()),
                          "Their package sources offer nothing newer.", seen.hosts);
        }
        if (seen.duties.has(slurmd) && *release < seen.daemon(slurmd).release()) {
            check_step("slurmd", seen.daemon(slurmd).release(), *release, seen.hosts);
        }
        // A job keeps the slurmstepd that it started with.
        if (const auto oldest = Version::find_in(seen.oldest_job_release);
            oldest && *oldest < oldest_compatible(next_)) {
            refuse_as_too_old("the jobs from before the last upgrade on {hosts}", *oldest,
                              "Wait until they have ended.", seen.hosts);
        }
    }

    void refuse_as_too_old(std::string_view who, Version release, const std::string& remedy, const Strings& hosts) {
        errors_.add(fmt::format("Refused: a controller of Slurm {} would cut off {}, which run {}.", next_.text(), who,
                                release.text()),
                    remedy, hosts);
    }

    void check_database(Version release, const Strings& hosts) {
        if (release < next_ || (now_ < oldest_compatible(release) && now_ >= oldest_compatible(next_))) {
            errors_.add(fmt::format("Refused: slurmdbd on {{hosts}} would be Slurm {}, and cannot serve a controller "
                                    "of {}.",
                                    release.text(), next_.text()),
                        "slurmdbd must be as new as slurmctld, and within its window. Put its host in the play.",
                        hosts);
        }
    }

    void check_controller() {
        const auto& hosts = controller_.host.hosts;
        const auto& config = world_.target.after;
        // No rehearsal can show what the new release would make of an edit.
        if (controller_.serving && (!controller_.loaded || !same_for_slurm(world_.target.before, config))) {
            errors_.add("Refused: the configuration on {hosts} has changed since slurmctld read it.",
                        "Make that change live first, with the role or the playbook reconfigure.", hosts);
        }
        if (controller_.daemon().start_loses_jobs && !is_forced()) {
            findings_.add(refuse_losing_start(DaemonId::slurmctld, hosts, override_));
        }
        append(findings_.errors,
               is_forced() ? Diagnostics{} : refuse_full_state_folder(controller_, config, override_));
        Strings unseen = config.controllers;
        for (const auto& seen : world_.hosts) {
            for (const auto& host : seen.hosts) {
                std::erase(unseen, seen.hostname_of(host));
            }
        }
        if (!unseen.empty()) {
            errors_.add("Refused: the backup controller {hosts} is not in the play, or gave no answer.",
                        "It would take over with the old Slurm. All controllers are upgraded together.", unseen);
        }
    }

    void check_absent_hosts() {
        for (const auto& [name, node] : controller_.nodes) {
            if (const auto release = Version::find_in(node.version);
                release && node.awake() && *release < oldest_compatible(next_) && now_ >= oldest_compatible(next_)) {
                refuse_as_too_old("{hosts}", *release, "Upgrade them first, as far as the controller is now.", {name});
            }
        }
        if (!world_.target.after.uses_slurmdbd() || world_.has_database_host()) {
            return;
        }
        const Strings host{world_.target.after.value("AccountingStorageHost")};
        if (const auto release = Version::find_in(world_.database_version)) {
            check_database(*release, host);
        } else {
            errors_.add("Refused: slurmdbd on {hosts} does not answer, so its release is unknown.",
                        "Start it. It must be upgraded before the controller.", host);
        }
    }

    // The new programs are not there to ask, so the tables stand in. What they already hold against the running
    // release is no news.
    void check_configuration() {
        constexpr Version without_cons_res{23, 11};
        const auto& config = world_.target.after;
        Findings known;
        Findings found;
        validate_config(config, {}, now_, nullptr, known);
        validate_config(config, {}, next_, nullptr, found);
        if (next_ >= without_cons_res && same_word(config.value("SelectType"), "select/cons_res")) {
            found.error("SelectType", fmt::format("Slurm {} has no select/cons_res.", next_.text()),
                        "Change to select/cons_tres first.");
        }
        for (auto& error : found.errors) {
            if (std::ranges::find(known.errors, error.subject, &Diagnostic::subject) == known.errors.end()) {
                error.now = "Nothing was upgraded. Change this first.";
                findings_.add(std::move(error));
            }
        }
    }

    const Request& request_;
    const World& world_;
    const ControllerState& controller_;
    Findings& findings_;
    std::string override_ = request_.declaration.prefix + "on_busy to force";
    Complaints errors_;
    Complaints warnings_;
    bool upgrades_controller_ = false;
    Version now_; // of the controller
    Version next_;
};

} // namespace

std::string version_after_upgrade(const Observation& seen, DaemonId daemon) {
    return seen.packages.names.empty() && seen.duties.has(daemon) ? seen.daemon(daemon).version : seen.packages.offered;
}

bool awaits_upgrade(const Observation& seen, DaemonId daemon) {
    return seen.duties.has(daemon) &&
           (!seen.packages.names.empty() || seen.stopped.contains(daemon) || seen.daemon(daemon).program_replaced);
}

void check_upgrade(const Request& request, const World& world, Findings& findings) {
    if (world.has_controller) {
        UpgradeCheck(request, world, findings).check();
    } else {
        findings.add({.summary = "Refused: no host of the play runs the primary slurmctld.",
                      .remedy = "Start it, and put its host in the play or name that in openhpc_slurm_control_host.",
                      .kind = "refused"});
    }
}

} // namespace slurmwright
