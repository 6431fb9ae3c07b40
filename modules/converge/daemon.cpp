#include "converge/daemon.hpp"

#include "base/encoding.hpp"
#include "converge/database.hpp"
#include "host/layout.hpp"
#include "host/state_folder.hpp"
#include "host/this_host.hpp"
#include "plan/rest_steps.hpp"
#include "plan/transition.hpp"
#include "slurm/accounting.hpp"

#include <spdlog/spdlog.h>

#include <set>

namespace slurmwright {
namespace {

// Tells a daemon that hangs from one that is slow. Waits stretch with the host: under emulation or heavy
// load everything takes many times longer, and asking systemd shows by how much.
class Patience {
public:
    // `silence` is how many seconds a healthy daemon may show no sign of work.
    explicit Patience(double silence) : silence_(silence) {}

    void note_systemd_took(Seconds took) {
        constexpr Seconds usual(0.05);
        constexpr double most = 12;
        slowest_ = std::max(slowest_ * 0.9, std::min(took / usual, most));
    }
    [[nodiscard]] Seconds stretched(double seconds) const { return Seconds(seconds * std::max(1.0, slowest_)); }
    // A client gets longer each time, for a controller with a large cluster to read.
    [[nodiscard]] Seconds for_probe() const { return stretched(2) + since_start_.elapsed() / 4; }

    // Returns whether waiting is pointless.
    bool exhausted_by(const Log& log, const Unit& unit, bool converts) {
        constexpr double busy_share = 0.2;
        const auto work = process_work(unit.pid);
        const bool works = work - work_ > std::max(0.05, busy_share * since_look_.elapsed().count());
        // Retries differ only in their counters and ports.
        std::set<std::string> shapes;
        for (auto line : log.lines()) {
            std::erase_if(line.text, [](char letter) { return letter >= '0' && letter <= '9'; });
            shapes.insert(contains(line.text, "error") ? "" : line.text);
        }
        // slurmctld looks up each node, and goes on to the next when the resolver's retries are over.
        const bool resolves = unit.name == slurmctld && contains(log.latest(), "attempt number");
        if (works || resolves || shapes.size() > shapes_ || converts) {
            since_progress_.restart();
        }
        work_ = work;
        shapes_ = shapes.size();
        since_look_.restart();
        if (!log.shows_stuck()) {
            since_stuck_.restart();
        }
        return since_stuck_.past(stretched(2)) || since_progress_.past(stretched(silence_));
    }
    [[nodiscard]] bool wants_log() const { return since_look_.past(Seconds(0.7)); }

private:
    double silence_;
    Stopwatch since_start_{this_host()};
    Stopwatch since_look_{this_host()};
    Stopwatch since_progress_{this_host()};
    Stopwatch since_stuck_{this_host()};
    double slowest_ = 1;
    double work_ = 0;
    std::size_t shapes_ = 0;
};

std::string ending_summary(const Unit& unit, std::string_view occasion) {
    if (unit.skipped && unit.state == "inactive") {
        return fmt::format("{} on {{hosts}} was not started, though systemd reported no error.", unit.name);
    }
    if (occasion != "start" || unit.exited_at < unit.started_at) {
        return fmt::format("{} on {{hosts}} exited during its {}.", unit.name, occasion);
    }
    return fmt::format("{} on {{hosts}} exited {:.1f} s after systemd started it.", unit.name,
                       unit.exited_at - unit.started_at);
}

// slurmd tries its controller for some ten seconds before it logs anything, so this asks in its place.
void explain_silent_node(const Unit& unit, const Expectation& expected, Diagnostic& diagnostic) {
    auto config = config_of(unit, expected);
    const auto servers = words(option_value(process_arguments(unit.pid), "--conf-server"), ",");
    if (!servers.empty() && !same_conf_server(join(servers, ","), conf_server_for(config))) {
        const auto port = text_after(servers[0].substr(servers[0].rfind(']') + 1), ":");
        const auto host = servers[0].substr(0, servers[0].size() - (port.empty() ? 0 : port.size() + 1));
        config =
            Config(Files{{slurm_conf, spell_line({{"ClusterName", "probe"},
                                                  {"SlurmctldHost", host},
                                                  {"SlurmctldPort", port.empty() ? "6817" : std::string(port)}})}});
    }
    const auto ping =
        config.empty() ? Output{} : SlurmClient(this_host(), config).run({"scontrol", "ping"}, Seconds(1));
    if (!config.empty() && !contains(ping.out, " is UP")) {
        diagnostic.kind = "controller_unreachable";
        diagnostic.cause = fmt::format("slurmctld at {} does not answer this host", conf_server_for(config));
        diagnostic.remedy =
            "Check that it runs, that its name and port work from here, and that both share a munge key.";
        diagnostic.evidence.push_back(fmt::format("{}, scontrol ping: {}", short_hostname(), ping.complaint()));
    }
}

std::string jwt_key_digest(const std::string& parameters) {
    const std::string path(text_after(parameters, "jwt_key=", ","));
    return path.empty() ? "" : path_state(path).digest;
}

} // namespace

Holding holding_on_disk(const Unit& unit, const Expectation& expected, Version version) {
    if (unit.name == munge) {
        return {.meaning = path_state(munge_key_path).digest};
    }
    if (unit.name == slurmrestd) {
        return {.meaning = path_state(rest_drop_in).digest};
    }
    Holding holding;
    if (unit.name == slurmdbd) {
        const auto text = read_file(config_path(expected.conf_path, slurmdbd_conf)).value_or("");
        holding.meaning = plain_meaning(text);
        holding.at_start[jwt_key_aspect] = jwt_key_digest(lookup(plain_settings(text), "authaltparameters"));
        return holding;
    }
    if (unit.name == slurmctld) {
        const Config config(
            read_config_files(this_host(), conf_path_of(unit, expected.conf_path), load_cluster_record().owned));
        holding = Holdings(config, version).controller();
        holding.at_start[jwt_key_aspect] = jwt_key_digest(config.value("AuthAltParameters"));
        return holding;
    }
    const auto config = config_of(unit, expected);
    if (config.empty()) {
        return holding;
    }
    const Holdings holdings(config, version);
    return unit.name == sackd ? holdings.client() : holdings.node(own_node_name(unit, config, expected.node));
}

std::string slurm_key_on_disk(const Unit& unit, const Expectation& expected) {
    const bool reads_it = unit.name != munge && unit.name != slurmrestd;
    return reads_it ? path_state(config_path(expected.conf_path, slurm_key)).digest : "";
}

bool is_converting(const Unit& unit, const Expectation& expected) {
    return unit.name == slurmdbd && unit.running() &&
           (LogMark(unit, expected, unit.started_at).read().shows_long_work() ||
            database_is_being_altered(expected.conf_path)) &&
           !probe_answers(unit, expected, Seconds(4)).ready;
}

Daemon::Daemon(std::string name, Expectation expected) : name_(std::move(name)), expected_(std::move(expected)) {}

void Daemon::start() {
    const auto unit = read_unit(name_);
    if (!unit.loaded || unit.masked) {
        throw Failure(Diagnostic{
            .summary = fmt::format("{} is {} on {{hosts}}.", name_, unit.masked ? "masked" : "not installed"),
            .remedy = unit.masked ? fmt::format("Run `systemctl unmask {}`.", name_) : "Install it.",
            .kind = "no_unit"});
    }
    if (unit.running()) {
        watch(LogMark(unit, expected_, unit.started_at), "start");
        return;
    }
    if (unit.needs_reload || name_ == slurmrestd) { // systemd can miss a new drop-in
        reload_units();
    }
    if (unit.state == "failed") { // clears the limit on starts, too
        systemctl({"reset-failed", name_});
    }
    const LogMark mark(unit, expected_);
    // A blocking start of a Type=notify unit would hide a hang until systemd's own timeout.
    systemctl({"start", "--no-block", name_});
    watch(mark, "start");
}

void Daemon::stop() const {
    const auto unit = read_unit(name_);
    if (unit.state == "inactive" || unit.state == "failed") {
        return;
    }
    if (is_converting(unit, expected_)) {
        throw Failure(
            Diagnostic{.summary = "Refused: slurmdbd on {hosts} is converting the database, and must not be stopped.",
                       .remedy = "Run again when it is done.",
                       .kind = "refused"});
    }
    systemctl({"stop", "--no-block", name_});
    // slurmctld saves its state as it stops, so only a daemon that does nothing at all is killed.
    double work = process_work(unit.pid);
    Stopwatch idle{this_host()};
    const Stopwatch clock{this_host()};
    // A reconfigure that was under way puts another process in its place, which never got the signal.
    for (auto now = read_unit(name_); now.has_job; clock.pause(), now = read_unit(name_)) {
        if (const auto done = process_work(now.pid); done != work) {
            work = done;
            idle.restart();
        }
        if (idle.past(Seconds(name_ == slurmctld || name_ == slurmdbd ? 30 : 10)) && process_exists(now.pid)) {
            spdlog::warn("{} ignored the request to stop, and was killed.", name_);
            systemctl({"kill", "--kill-who=main", "--signal=KILL", name_});
            idle.restart();
        }
        if (clock.past(expected_.timeout)) {
            throw Failure(Diagnostic{.summary = fmt::format("{} on {{hosts}} does not stop.", name_),
                                     .remedy = "Look for a hung mount under its folders."});
        }
    }
}

void Daemon::restart() {
    stop();
    // systemd allows five starts in ten seconds, and this clears the count.
    run({{"systemctl", "reset-failed", name_}});
    start();
}

void Daemon::reload() {
    const auto unit = read_unit(name_);
    const LogMark mark(unit, expected_);
    const bool replaces =
        Version::find_in(program_version(this_host(), unit.program)).value_or(newest_known) >= reconfigure_by_exec;
    if (name_ != slurmctld) {
        expected_.replaces_pid = name_ == slurmd && replaces ? unit.pid : 0;
        systemctl({"kill", "--kill-who=main", "--signal=HUP", name_});
        watch(mark, "reload");
        return;
    }
    spdlog::info("scontrol reconfigure");
    const auto output =
        SlurmClient(this_host(), config_of(unit, expected_)).run({"scontrol", "reconfigure"}, expected_.timeout, [&] {
            return !replaces && !process_exists(unit.pid);
        });
    if (const auto after = output.ok() ? unit : read_unit(name_); !output.ok() && process_exists(after.pid)) {
        Diagnostic diagnostic{.summary = "slurmctld on {hosts} could not take the new configuration."};
        diagnostic.evidence = {fmt::format("{}, scontrol reconfigure: {}", short_hostname(), output.complaint())};
        run({{"journalctl", "--sync"}, Seconds(2)});
        fail(diagnostic, mark.read(), after);
    }
    watch(mark, "reconfigure");
}

void Daemon::await(double since) {
    watch(LogMark(read_unit(name_), expected_, since), "reconfigure");
}

void Daemon::record() const {
    const auto unit = read_unit(name_);
    const auto version = name_ == munge ? "" : program_version(this_host(), unit.program);
    const auto holds = holding_on_disk(unit, expected_, Version::find_in(version).value_or(newest_known));
    auto record = load_host_record();
    record.daemons[name_] = {unit.invocation, unit.pid, holds, version, slurm_key_on_disk(unit, expected_)};
    save_host_record(record);
}

void Daemon::watch(const LogMark& mark, std::string_view occasion) {
    // One of several controllers waits for the others in silence, for up to 30 s.
    const bool has_peers = name_ == slurmctld && config_of(read_unit(name_), expected_).controllers.size() > 1;
    Patience patience(has_peers ? 45 : 6);
    for (const Stopwatch clock{this_host()};; clock.pause()) {
        const Stopwatch asking{this_host()};
        const auto unit = read_unit(name_);
        patience.note_systemd_took(asking.elapsed());
        if (!unit.running() && (!unit.has_job || unit.sub_state == "auto-restart")) {
            run({{"journalctl", "--sync"}, Seconds(2)});
            fail({.summary = ending_summary(unit, occasion)}, mark.read(), unit);
        }
        const auto probe =
            unit.pid > 0 ? probe_works(unit, expected_, patience.for_probe()) : Probe{.lacking = "has not begun"};
        if (probe.ready) {
            started_at_ = probe.started_at;
            record();
            return;
        }
        if (probe.hopeless) {
            throw Failure(*probe.hopeless);
        }
        if (!patience.wants_log() || (unit.pid > 0 && !process_exists(unit.pid))) {
            continue;
        }
        const auto log = mark.read();
        // A unit that waits for others to start is systemd's to time.
        const bool queued = unit.has_job && !unit.running();
        const bool converts =
            log.shows_long_work() || (name_ == slurmdbd && database_is_being_altered(expected_.conf_path));
        if ((!queued && patience.exhausted_by(log, unit, converts)) ||
            clock.past(converts ? expected_.conversion_timeout : expected_.timeout)) {
            Diagnostic diagnostic{.summary = fmt::format("{} on {{hosts}} {}, {:.0f} s after its {}.", name_,
                                                         probe.lacking, clock.elapsed().count(), occasion)};
            if (converts && name_ == slurmdbd) {
                throw Failure(Diagnostic{.summary = fmt::format("slurmdbd on {{hosts}} is not ready after {:.0f} s.",
                                                                clock.elapsed().count()),
                                         .cause = "it is still converting the database, and was left running",
                                         .remedy = "Do not stop it. Run again, which waits for it."});
            }
            if (!probe.evidence.empty()) {
                diagnostic.evidence = {fmt::format("{}, its client: {}", short_hostname(), probe.evidence)};
            }
            fail(diagnostic, log, unit);
        }
    }
}

void Daemon::fail(Diagnostic diagnostic, const Log& log, const Unit& unit) const {
    auto clients = std::exchange(diagnostic.evidence, {});
    log.explain(diagnostic, short_hostname());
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
    if (diagnostic.cause.empty() && (name_ == slurmd || name_ == sackd) && unit.running()) {
        explain_silent_node(unit, expected_, diagnostic);
    }
    if (diagnostic.cause.empty() && name_ == slurmdbd && unit.running()) {
        diagnostic.remedy = fmt::format("It listens only once it has its database: check that the server runs, and the "
                                        "password. With {}=info in slurmdbd.conf it logs the reason.",
                                        slurmdbd_journal_key);
    }
    if (diagnostic.cause.empty() && !unit.running()) {
        diagnostic.cause =
            "it ended with " + unit.ending + (log.lines().empty() ? ", and this host keeps no log of it" : "");
    }
    // The files can name every node and line, where the log names one node.
    if (traits_of(diagnostic.kind).files_say_more) {
        const auto path = conf_path_of(unit, expected_.conf_path);
        if (const Config config(read_config_files(this_host(), path)); !config.faults.empty()) {
            diagnostic.cause = replace_all(config.faults[0].problem, "of " + slurm_conf, "of " + path);
        }
    }
    if (diagnostic.cause.ends_with('.')) {
        diagnostic.cause.pop_back();
    }
    throw Failure(diagnostic);
}

} // namespace slurmwright
