#include "trial.hpp"

namespace slurmwright::simulation {
namespace {

// Long enough for what the controller has sent to arrive, and for the nodes to answer.
constexpr double settling = 2.2;

// The site's and the packages' files, as opposed to the product's notes and the daemons' own.
bool is_configuration(const std::string& path) {
    return path.starts_with("/etc/") && !path.starts_with("/etc/ansible") && !path.ends_with(".staged");
}

bool same_content(const File& one, const File& other) {
    return one.body == other.body || (one.body && other.body && *one.body == *other.body);
}

} // namespace

// Holds the product to its promises, by the simulated machines and never by its own word.
class Judge {
public:
    Judge(const Trial& trial, bool through_json, bool trace)
        : trial_(trial), scenario_(trial.scenario_), cluster_(scenario_.cluster), through_json_(through_json),
          trace_(trace) {}

    Finding judge(const Faults& faults) {
        Circumstances circumstances{faults, [this] { submit_at_random(cluster_); }, trace_};
        const auto report = play_first(circumstances);
        check_nodes_are_back(report);
        cluster_.pass(settling);
        check_files_are_whole();
        if (!scenario_.rival) {
            check_report(report);
        }
        if (faults.empty()) {
            check_ending(report);
        }
        check_lasting_promises();
        if (violations_.empty()) {
            check_convergence(report);
            check_lasting_promises();
        }
        const auto* ending = report.killed                        ? "killed"
                             : report.green()                     ? "green"
                             : report.says("Rolled back")         ? "rolled back"
                             : report.says("Nothing was changed") ? "nothing changed"
                                                                  : "red";
        return {violations_, std::move(circumstances.operations), ending};
    }

private:
    void note(std::string_view claim, const Strings& facts) {
        if (!facts.empty()) {
            violations_.push_back(fmt::format("{}: {}", claim, prose_list(facts, 3)));
        }
    }

    Report traced(std::string_view title, Report report) const {
        if (trace_) {
            fmt::print("==== {} ended: {}\n", title, report.text());
        }
        return report;
    }

    Report play_first(Circumstances& circumstances) {
        const PlayOptions options{scenario_.backup, through_json_};
        Play play(cluster_, trial_.asked_, options, circumstances);
        if (!trial_.rival_) {
            return traced("the play", play.finish());
        }
        Circumstances spared{{}, circumstances.meanwhile, trace_};
        // A play that waits to see whether a fence's owner is alive must be able to see that.
        spared.while_asleep = [&] { std::ignore = play.waits_for_jobs() && play.step(); };
        Play rival(cluster_, *trial_.rival_, options, spared);
        for (auto head_start = cluster_.random() % 10; head_start > 0 && play.step(); --head_start) {
        }
        while (!play.done() || !rival.done()) {
            const bool rivals_turn = play.done() || (!rival.done() && cluster_.random() % 3 != 0);
            const bool waits = play.waits_for_jobs();
            const auto fenced = fences();
            (rivals_turn ? rival : play).step();
            if (rivals_turn && waits && play.waits_for_jobs() && circumstances.faults.empty() &&
                fences().size() < fenced.size()) {
                note("a play lifted the fence of another that was waiting for jobs", fenced);
            }
        }
        traced("the other play", rival.finish());
        return traced("the play", play.finish());
    }

    Report play_again(const Declared& declared) {
        Circumstances calm{.trace = trace_};
        const auto backup = scenario_.backup == Backup::none ? Backup::none : Backup::works;
        auto report = Play(cluster_, declared, {.backup = backup, .through_json = through_json_}, calm).finish();
        check_nodes_are_back(report);
        cluster_.pass(settling);
        return traced("the next play", std::move(report));
    }

    // Drains and closed partitions that are no admin's.
    [[nodiscard]] Strings fences() const {
        Strings found;
        for (const auto& [name, node] : cluster_.scheduler.nodes) {
            if (node.drained && !scenario_.admin_drains.contains(name)) {
                found.push_back(fmt::format("{} is drained ({})", name, node.reason));
            }
        }
        for (const auto& [name, state] : cluster_.scheduler.partitions) {
            if (state != "UP") {
                found.push_back(fmt::format("the partition {} is {}", name, state));
            }
        }
        return found;
    }

    // A file that both the old and the new state have is whole, and one of the two, whenever the play ends.
    void check_files_are_whole() {
        Strings broken;
        for (std::size_t i = 0; i < cluster_.machines.size(); ++i) {
            const auto& [name, disk] = std::tie(cluster_.machines[i].name, cluster_.machines[i].disk);
            for (const auto& [path, file] : disk) {
                if (file.torn && !path.ends_with(".staged")) {
                    broken.push_back(fmt::format("{} on {} is cut short", path, name));
                }
            }
            if (!trial_.undisturbed_ || scenario_.rival) {
                continue;
            }
            const auto& new_files = trial_.undisturbed_->machines[i].disk;
            for (const auto& [path, old] : scenario_.cluster.machines[i].disk) {
                const auto next = is_configuration(path) ? new_files.find(path) : new_files.end();
                if (next == new_files.end()) {
                    continue;
                }
                const auto now = disk.find(path);
                if (now == disk.end()) {
                    broken.push_back(fmt::format("{} on {} is gone", path, name));
                } else if (path ==
                           conf_file) { // a node that cannot be observed keeps its old line, so there are others
                    if (const auto* conf = Conf::of(*now->second.body);
                        conf->malformed || conf->parsed.partitions.empty()) {
                        broken.push_back(fmt::format("{} on {} is incomplete", path, name));
                    }
                } else if (scenario_.ending != Ending::red && scenario_.ending != Ending::red_until_mended &&
                           !same_content(now->second, old) && !same_content(now->second, next->second)) {
                    broken.push_back(fmt::format("{} on {} is neither the old nor the new", path, name));
                }
            }
        }
        note("a file is half written", broken);
    }

    [[nodiscard]] Strings changed_files() const {
        Strings changed;
        for (std::size_t i = 0; i < cluster_.machines.size(); ++i) {
            const auto& machine = cluster_.machines[i];
            const auto& old_files = scenario_.cluster.machines[i].disk;
            for (const auto& [path, file] : machine.disk) {
                const auto old = file.body && is_configuration(path) ? old_files.find(path) : old_files.begin();
                if (file.body && is_configuration(path) &&
                    (old == old_files.end() || !same_content(file, old->second))) {
                    changed.push_back(fmt::format("{} on {} was written", path, machine.name));
                }
            }
            for (const auto& [path, file] : old_files) {
                if (is_configuration(path) && !machine.disk.contains(path)) {
                    changed.push_back(fmt::format("{} on {} is gone", path, machine.name));
                }
            }
        }
        return changed;
    }

    [[nodiscard]] Strings disturbed_daemons() const {
        Strings disturbed;
        for (std::size_t i = 0; i < cluster_.machines.size(); ++i) {
            for (const auto program : programs) {
                const auto& now = cluster_.machines[i][program];
                const auto& old = scenario_.cluster.machines[i][program];
                if (old.alive() && (now.starts != old.starts || !now.alive())) {
                    disturbed.push_back(fmt::format("{} on {} was stopped", now.name(), cluster_.machines[i].name));
                }
            }
        }
        return disturbed;
    }

    void check_live(std::string_view claim, const Site& site, const Strings& hosts, bool but_slurmdbd = false) {
        auto found = differences(cluster_, site, hosts);
        std::erase_if(found, [&](const std::string& fact) { return but_slurmdbd && contains(fact, "slurmdbd"); });
        note(claim, found);
        note(claim, fences());
        for (const auto& [path, body] : scenario_.package_files) {
            const bool declared = site.files.contains(path) || site.files.contains(path.substr(path.rfind('/') + 1));
            if (!declared && cluster_.text(cluster_["ctl"], path) != body) {
                note(claim, {path + " is not the package's own"});
            }
        }
    }

    // At the very end of the play, since the admin's next command may be sbatch.
    void check_nodes_are_back(const Report& report) {
        if (scenario_.rival || !(report.green() || report.says("Rolled back"))) {
            return;
        }
        Strings unknown;
        for (const auto& [name, node] : cluster_.scheduler.nodes) {
            if (auto* machine = cluster_.find(name); !node.registered && machine != nullptr &&
                                                     (*machine)[Program::slurmd].listens() &&
                                                     lookup(scenario_.cluster.scheduler.nodes, name).registered) {
                unknown.push_back(name);
            }
        }
        note("the play ended well before these nodes had registered again", unknown);
    }

    void check_report(const Report& report) {
        if (report.green()) {
            check_live("the play is green, yet", scenario_.after, trial_.asked_.hosts);
        }
        if (report.says("Rolled back") && scenario_.is_healthy) {
            check_live("the play says \"Rolled back\", yet", scenario_.before, scenario_.before.hosts(),
                       report.says("since slurmdbd did not answer before it"));
        }
        if (report.says("Nothing was changed")) {
            const bool owns_up = report.says("What this run drained stays so until the next run");
            for (const auto& facts : {changed_files(), disturbed_daemons(), owns_up ? Strings{} : fences()}) {
                note("the play says \"Nothing was changed\", yet", facts);
            }
        }
    }

    // What is asked only of a play that meets no fault.
    void check_ending(const Report& report) {
        const bool must_fail = scenario_.ending == Ending::red || scenario_.ending == Ending::red_until_mended;
        const bool may_be_refused = scenario_.ending == Ending::green_unless_busy || scenario_.rival;
        if (report.green() ? must_fail : !must_fail && !(may_be_refused && report.refused())) {
            note("the play ends as it should not", {report.text()});
        }
        if (!report.green() && scenario_.is_healthy && !scenario_.rival) {
            check_live("a play failed, and", scenario_.before, scenario_.before.hosts());
        }
        if (!report.green() && !scenario_.rival) {
            note("a play failed, and", fences());
        }
        if (scenario_.restarts_nothing) {
            note("nothing needed a restart, yet", disturbed_daemons());
        }
    }

    void check_lasting_promises() {
        note("harm was done", std::exchange(cluster_.harm, {}));
        for (const auto& [name, reason] : scenario_.admin_drains) {
            const auto node = cluster_.scheduler.nodes.find(name);
            const bool may_go = !contains(scenario_.after.nodes(), name); // Slurm forgets a removed node
            if (node != cluster_.scheduler.nodes.end() && !may_go &&
                (!node->second.drained || node->second.reason != reason)) {
                note("an admin's drain is gone", {name + ", " + reason});
            }
        }
        for (auto& machine : cluster_.machines) {
            if (machine.name.starts_with('c') && machine[Program::slurmd].installed &&
                !contains(cluster_.text(machine, "/etc/default/slurmd"), "-M")) {
                note("the site's own SLURMD_OPTIONS are gone", {machine.name});
            }
        }
    }

    void check_convergence(const Report& first) {
        const auto& declared = scenario_.ending == Ending::red ? trial_.before_ : trial_.after_;
        if (scenario_.mend) {
            scenario_.mend(cluster_);
        }
        auto report = play_again(declared);
        // Jobs may stand in its way, or the fence of a play that was killed a moment ago.
        if (report.refused() && (!first.green() || scenario_.rival)) {
            cluster_.end_jobs();
            cluster_.pass(30);
            report = play_again(declared);
        }
        if (!report.green()) {
            return note("the next play does not converge", {report.text()});
        }
        check_live("the next play is green, yet", declared.site, declared.hosts);
        if (!report.changes.empty()) {
            report = play_again(declared);
            // A copy goes once its node is idle, and jobs end between plays.
            std::erase_if(report.changes, [](const std::string& step) { return contains(step, "unless a job runs"); });
            note("a rerun has orders", report.green() ? report.changes : Strings{report.text()});
        }
    }

    const Trial& trial_;
    const Scenario& scenario_;
    Cluster cluster_;
    bool through_json_;
    bool trace_;
    Strings violations_;
};

Trial::Trial(std::size_t seed)
    : scenario_(Scenario::from_seed(seed)), before_(scenario_.before, *scenario_.cluster.release),
      after_(scenario_.after, *scenario_.cluster.release),
      asked_(scenario_.after, *scenario_.cluster.release, scenario_.reach) {
    if (scenario_.rival) {
        rival_.emplace(*scenario_.rival, *scenario_.cluster.release);
    }
    Circumstances calm;
    undisturbed_ = scenario_.cluster;
    undisturbed_->end_jobs();
    Play(*undisturbed_, asked_, {scenario_.backup}, calm).finish();
}

Finding Trial::run(const Faults& faults, bool through_json, bool trace) const {
    return Judge(*this, through_json, trace).judge(faults);
}

} // namespace slurmwright::simulation
