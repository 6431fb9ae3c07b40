#include "health/watch.hpp"

#include "diagnose/report.hpp"
#include "health/causes.hpp"

#include <set>

namespace slurmwright {
namespace {

// Tells a daemon that hangs from one that is slow. Waits stretch with the host: under emulation or heavy
// load everything takes many times longer, and asking systemd shows by how much.
class Patience {
public:
    // `silence` is how many seconds a healthy daemon may show no sign of work.
    Patience(System& system, double silence)
        : silence_(silence), since_start_(system), since_look_(system), since_progress_(system), since_stuck_(system) {}

    void note_systemd_took(Seconds took) {
        constexpr Seconds usual(0.05);
        constexpr double most = 12;
        slowest_ = std::max(slowest_ * 0.9, std::min(took / usual, most));
    }
    // A client gets longer each time, for a controller with a large cluster to read.
    [[nodiscard]] Seconds for_probe() const { return stretched(2) + since_start_.elapsed() / 4; }
    [[nodiscard]] bool wants_log() const { return since_look_.past(Seconds(0.7)); }

    // Returns whether waiting is pointless. `occupied` is any sign of work that the log and the process do not give.
    bool exhausted_by(const Log& log, const Process& process, bool occupied) {
        constexpr double busy_share = 0.2;
        const bool works = process.work - work_ > std::max(0.05, busy_share * since_look_.elapsed().count());
        // Retries differ only in their counters and ports.
        std::set<std::string> shapes;
        for (auto line : log.lines()) {
            std::erase_if(line.text, [](char letter) { return letter >= '0' && letter <= '9'; });
            shapes.insert(contains(line.text, "error") ? "" : line.text);
        }
        if (works || shapes.size() > shapes_ || occupied) {
            since_progress_.restart();
        }
        work_ = process.work;
        shapes_ = shapes.size();
        since_look_.restart();
        if (!log.shows_stuck()) {
            since_stuck_.restart();
        }
        return since_stuck_.past(stretched(2)) || since_progress_.past(stretched(silence_));
    }

private:
    [[nodiscard]] Seconds stretched(double seconds) const { return Seconds(seconds * std::max(1.0, slowest_)); }

    double silence_;
    Stopwatch since_start_;
    Stopwatch since_look_;
    Stopwatch since_progress_;
    Stopwatch since_stuck_;
    double slowest_ = 1;
    double work_ = 0;
    std::size_t shapes_ = 0;
};

std::string name_of(Occasion occasion) {
    return Json(occasion);
}

std::string ending_summary(const Unit& unit, Occasion occasion) {
    if (unit.skipped && unit.state == "inactive") {
        return fmt::format("{} on {{hosts}} was not started, though systemd reported no error.", unit.name);
    }
    if (occasion != Occasion::start || unit.exited_at < unit.started_at) {
        return fmt::format("{} on {{hosts}} exited during its {}.", unit.name, name_of(occasion));
    }
    return fmt::format("{} on {{hosts}} exited {:.1f} s after systemd started it.", unit.name,
                       unit.exited_at - unit.started_at);
}

bool converts(const Daemon& daemon, const Log& log) {
    const auto ask = daemon.spec.probe->is_converting;
    return ask != nullptr && (log.shows_long_work() || ask(daemon));
}

[[noreturn]] void give_up(const Daemon& daemon, const Answer& answer, const Log& log, Occasion occasion,
                          Seconds waited) {
    if (converts(daemon, log)) {
        throw Failure(Diagnostic{
            .summary = fmt::format("{} on {{hosts}} is not ready after {:.0f} s.", daemon.spec.unit, waited.count()),
            .cause = "it is still converting the database, and was left running",
            .remedy = "Do not stop it. Run again, which waits for it.",
            .kind = still_converting});
    }
    Diagnostic diagnostic{.summary = fmt::format("{} on {{hosts}} {}, {:.0f} s after its {}.", daemon.spec.unit,
                                                 answer.lacking, waited.count(), name_of(occasion))};
    if (!answer.evidence.empty()) {
        diagnostic.evidence = {fmt::format("{}, its client: {}", daemon.system.hostname(), answer.evidence)};
    }
    fail_with_cause(daemon, diagnostic, log);
}

} // namespace

Answer await_working(Daemon& daemon, const LogMark& mark, Occasion occasion) {
    auto& system = daemon.system;
    const auto& unit = daemon.unit;
    const bool reads_all_nodes = daemon.spec.source == Source::config_folder;
    // One of several controllers waits for the others in silence, for up to 30 s.
    const bool has_peers = reads_all_nodes && daemon.config(Config::Depth::settings).controllers.size() > 1;
    Patience patience(system, has_peers ? 45 : 6);
    bool has_started = false;
    for (const Stopwatch clock(system);; clock.pause()) {
        // Asking systemd costs more than asking the daemon, and it has no news of a started process that still lives.
        // Only a start is sure to keep its process.
        if (occasion != Occasion::start || !has_started || patience.wants_log() || !system.has_process(unit.pid)) {
            const Stopwatch asking(system);
            daemon.refresh();
            patience.note_systemd_took(asking.elapsed());
            has_started = unit.running() && !unit.has_job && unit.pid > 0;
        }
        if (!unit.running() && (!unit.has_job || unit.sub_state == "auto-restart")) {
            system.run({{"journalctl", "--sync"}, Seconds(2)});
            fail_with_cause(daemon, {.summary = ending_summary(unit, occasion)}, mark.read());
        }
        auto answer =
            unit.pid > 0 ? daemon.spec.probe->works(daemon, patience.for_probe()) : Answer{.lacking = "has not begun"};
        if (answer.ready) {
            return answer;
        }
        if (answer.rejected) {
            throw Failure(explain_node(answer.rejected->name, &*answer.rejected).value_or(Diagnostic{}));
        }
        if (!patience.wants_log()) {
            continue;
        }
        const auto process = system.process(unit.pid);
        if (unit.pid > 0 && !process.exists && !clock.past(daemon.expected.timeout)) {
            continue; // systemd has yet to notice
        }
        const auto log = mark.read();
        const bool converting = converts(daemon, log);
        // slurmctld looks up each node, and goes on to the next when the resolver's retries are over.
        const bool resolves = reads_all_nodes && contains(log.latest(), "attempt number");
        const bool occupied = converting || resolves || (answer.timed_out && waits_for_storage(daemon));
        // A unit that waits for others to start is systemd's to time.
        const bool queued = unit.has_job && !unit.running();
        if ((!queued && patience.exhausted_by(log, process, occupied)) ||
            clock.past(converting ? daemon.expected.conversion_timeout : daemon.expected.timeout)) {
            give_up(daemon, answer, log, occasion, clock.elapsed());
        }
    }
}

void fail_with_cause(const Daemon& daemon, Diagnostic diagnostic, const Log& log) {
    const auto clients = std::exchange(diagnostic.evidence, {});
    log.explain(diagnostic, daemon.system.hostname());
    if (diagnostic.cause.empty() && !daemon.unit.running() && daemon.spec.probe->last_words != nullptr) {
        Log again;
        again.add("started in the foreground", daemon.spec.probe->last_words(daemon));
        auto second = diagnostic;
        again.explain(second, daemon.system.hostname());
        if (!second.kind.empty()) {
            diagnostic = std::move(second);
        }
    }
    if (diagnostic.kind.empty() && diagnostic.cause.empty()) {
        Log said;
        said.add("its client", join(clients, "\n"));
        Diagnostic second;
        said.explain(second, "");
        diagnostic.cause = second.cause;
        diagnostic.remedy = second.remedy;
        diagnostic.kind = second.kind;
        diagnostic.symptom = true;
        append(diagnostic.evidence, clients);
    }
    if (diagnostic.cause.empty() && !daemon.unit.running()) {
        diagnostic.cause =
            "it ended with " + daemon.unit.ending + (log.lines().empty() ? ", and this host keeps no log of it" : "");
    } else if (diagnostic.cause.empty() && daemon.spec.probe->explain_silence != nullptr) {
        daemon.spec.probe->explain_silence(daemon, diagnostic);
    }
    // The files can name every node and line, where the log names one node.
    if (traits_of(diagnostic.kind).files_say_more) {
        if (const auto& config = daemon.config(); !config.faults.empty()) {
            diagnostic.cause = replace_all(config.faults[0].problem, "of " + slurm_conf, "of " + daemon.conf_path());
        }
    }
    if (diagnostic.cause.ends_with('.')) {
        diagnostic.cause.pop_back();
    }
    look_for_cause(daemon, log, diagnostic);
    throw Failure(diagnostic);
}

bool is_converting(const Daemon& daemon) {
    if (daemon.spec.probe->is_converting == nullptr || !daemon.unit.running() ||
        !converts(daemon, LogMark(daemon, daemon.unit.started_at).read())) {
        return false;
    }
    return !daemon.spec.probe->answers(daemon, Seconds(4)).ready;
}

bool waits_for_storage(const Daemon& daemon) {
    const auto process = daemon.system.process(daemon.unit.pid);
    const auto is_busy = daemon.spec.probe->is_busy;
    return !process.frozen && (process.waits_for_disk || (is_busy != nullptr && is_busy(daemon)));
}

} // namespace slurmwright
