#include "converge/probe.hpp"

#include "diagnose/report.hpp"
#include "host/layout.hpp"
#include "host/this_host.hpp"
#include "plan/transition.hpp"
#include "slurm/accounting.hpp"

#include <array>
#include <ctime>

namespace slurmwright {
namespace {

constexpr std::size_t longest_log = std::size_t{1} << 20;

Probe silent(const Output& output) {
    return {.lacking = "does not answer", .evidence = output.complaint()};
}

// A client that waits for a dead process learns nothing more.
std::function<bool()> dies(const Unit& unit) {
    return [pid = unit.pid] { return !process_exists(pid); };
}

Probe munge_answers(Seconds limit) {
    const auto credential = run({{"munge", "--no-input"}, limit});
    const auto decoded = credential.ok() ? run({{"unmunge"}, limit, credential.out}) : credential;
    return decoded.ok() ? Probe{true} : silent(decoded);
}

Fields slurmdbd_settings(const Expectation& expected) {
    return plain_settings(read_file(config_path(expected.conf_path, slurmdbd_conf)).value_or(""));
}

// The database host needs no slurm.conf, so the client gets one made from slurmdbd.conf.
Probe slurmdbd_answers(const Unit& unit, const Expectation& expected, Seconds limit) {
    const auto settings = slurmdbd_settings(expected);
    std::string text = "ClusterName=probe\nSlurmctldHost=localhost\nAccountingStorageHost=localhost\n"
                       "AccountingStorageType=accounting_storage/slurmdbd\n";
    for (const auto& [theirs, ours] : Fields{{"dbdport", "AccountingStoragePort"},
                                             {"authtype", "AuthType"},
                                             {"authinfo", "AuthInfo"},
                                             {"slurmuser", "SlurmUser"},
                                             {"plugindir", "PluginDir"}}) {
        text += settings.contains(theirs) ? spell_line({{ours, settings.at(theirs)}}) + "\n" : "";
    }
    const auto output = SlurmClient(this_host(), Config(Files{{slurm_conf, text}}))
                            .run({"sacctmgr", "-nP", "show", "cluster"}, limit, dies(unit));
    return output.ok() ? Probe{true} : silent(output);
}

std::size_t place_among_controllers(const Config& config) {
    const auto found = std::ranges::find(config.controllers, short_hostname());
    return found == config.controllers.end() ? 0 : static_cast<std::size_t>(found - config.controllers.begin());
}

// Asks this controller alone: a ping of all would wait for any that is cut off.
Probe slurmctld_answers(const Unit& unit, const Config& config, Seconds limit) {
    const auto output =
        SlurmClient(this_host(), config, place_among_controllers(config)).run({"scontrol", "ping"}, limit, dies(unit));
    return contains(output.out, " is UP") ? Probe{true} : silent(output);
}

Probe slurmctld_works(const Unit& unit, const Config& config, Seconds limit) {
    if (auto probe = slurmctld_answers(unit, config, limit); !probe.ready || place_among_controllers(config) > 0) {
        return probe;
    }
    const SlurmClient client(this_host(), config, 0);
    const auto output = client.run({"scontrol", "show", "config"}, limit, dies(unit));
    if (!output.ok()) {
        return {.lacking = "does not serve", .evidence = output.complaint()};
    }
    const auto live = LiveConfig::parse(output.out);
    if (static_cast<double>(parse_integer(live.value("BOOT_TIME")).value_or(epoch_seconds())) < unit.started_at - 2) {
        return {.lacking = "does not answer, but an older slurmctld outside its unit does"};
    }
    if (client.controller_hash(live).value_or(config.document.hash) != config.document.hash) {
        return {.lacking = "holds another slurm.conf than the one on disk",
                .evidence = "HASH_VAL = " + live.value("HASH_VAL")};
    }
    return {true};
}

Probe slurmd_answers(const Unit& unit, const Config& config, const std::string& node, Seconds limit) {
    const auto* definition = config.node(node);
    auto reach = config;
    if (definition != nullptr && !definition->field("port").empty()) {
        reach.document.lines.push_back({.pairs = {{"SlurmdPort", definition->field("port")}}});
    }
    const auto output = SlurmClient(this_host(), reach).run({"scontrol", "show", "slurmd"}, limit, dies(unit));
    const auto status = LiveConfig::parse(output.out);
    if (!output.ok() || status.value("Slurmd PID").empty()) {
        return silent(output);
    }
    if (status.value("Slurmd PID") != std::to_string(unit.pid)) {
        return {.lacking = "does not answer, but another slurmd does",
                .evidence = "Slurmd PID = " + status.value("Slurmd PID")};
    }
    const auto boot_time = parse_integer(status.value("Boot time")).value_or(0);
    return {.ready = true, .started_at = earliest_registration(boot_time, static_cast<std::int64_t>(unit.started_at))};
}

// A request that slurmrestd can answer only by asking the controller, with a token that the controller made.
Probe slurmrestd_serves(const Unit& unit, const Expectation& expected, Seconds limit, bool controller_may_be_down) {
    const auto arguments = process_arguments(unit.pid);
    const auto path = option_value(arguments, "-f");
    Config config(read_config_files(this_host(), path.empty() ? expected.conf_path : path), Config::Depth::settings);
    config =
        config.empty() ? Config(read_config_files(this_host(), served_conf_path), Config::Depth::settings) : config;
    const auto said = SlurmClient(this_host(), config).run({"scontrol", "token", "lifespan=60"}, limit, dies(unit));
    const std::string token(text_after(said.out, "SLURM_JWT="));
    if (token.empty() && !controller_may_be_down) {
        return {.lacking = "cannot be tried, since the controller gives no token", .evidence = said.complaint()};
    }
    const auto version = Version::find_in(program_version(this_host(), unit.program)).value_or(newest_known);
    const auto address = replace_all(arguments.empty() ? "" : arguments.back(), "0.0.0.0:", "127.0.0.1:");
    const auto request = fmt::format("/slurm/{}/diag", rest_api(version));
    const auto answer = http_get(address, request, {"X-SLURM-USER-NAME: root", "X-SLURM-USER-TOKEN: " + token}, limit);
    if (token.empty() ? answer.status != 0 : answer.status == 200 && contains(answer.text, "server_thread_count")) {
        return {true};
    }
    return {.lacking = answer.status == 0 ? "does not answer" : "does not serve",
            .evidence = fmt::format("GET {}{}: {} {}", address, request, answer.status, shortened(answer.text))};
}

Probe registered(const Unit& unit, const Config& config, const std::string& node, std::int64_t started_at,
                 Seconds limit) {
    const auto output =
        SlurmClient(this_host(), config)
            .run({"scontrol", "--all", "--future", "--oneliner", "show", "node", node}, limit, dies(unit));
    const auto nodes = parse_nodes(output.out);
    if (!nodes.contains(node)) {
        return {.lacking = "cannot ask the controller about itself", .evidence = output.complaint()};
    }
    const auto& live = nodes.at(node);
    if (!live.is("FUTURE") && (live.slurmd_started < started_at || live.is("UNKNOWN"))) {
        return {.lacking = "has not registered with the controller", .evidence = "State=" + live.state};
    }
    if (live.invalid()) {
        return {.lacking = "is rejected by the controller", .hopeless = explain_node(node, &live)};
    }
    return {.ready = true, .started_at = started_at};
}

} // namespace

Config config_of(const Unit& unit, const Expectation& expected) {
    return Config(read_config_files(this_host(), conf_path_of(unit, expected.conf_path)));
}

std::string own_node_name(const Unit& unit, const Config& config, const std::string& hint) {
    if (auto named = option_value(process_arguments(unit.pid), "-N"); !named.empty()) {
        return named;
    }
    const auto* node = config.node_on_host(short_hostname());
    node = node != nullptr ? node : config.node(hint);
    return node != nullptr ? node->name : short_hostname();
}

Probe probe_answers(const Unit& unit, const Expectation& expected, Seconds limit) {
    if (unit.name == munge) {
        return munge_answers(limit);
    }
    if (unit.name == slurmdbd) {
        return slurmdbd_answers(unit, expected, limit);
    }
    if (unit.name == slurmrestd) {
        return slurmrestd_serves(unit, expected, limit, true);
    }
    const auto config = config_of(unit, expected);
    if (config.empty()) {
        return {.lacking = "has no configuration"};
    }
    if (unit.name == slurmctld) {
        return slurmctld_answers(unit, config, limit);
    }
    return unit.name == sackd ? Probe{true}
                              : slurmd_answers(unit, config, own_node_name(unit, config, expected.node), limit);
}

Probe probe_works(const Unit& unit, const Expectation& expected, Seconds limit) {
    if (unit.name == munge || unit.name == slurmdbd) {
        return probe_answers(unit, expected, limit);
    }
    if (unit.name == slurmrestd) {
        return slurmrestd_serves(unit, expected, limit, false);
    }
    const auto config = config_of(unit, expected);
    if (config.empty()) {
        return {.lacking = "has no configuration"};
    }
    if (unit.name == slurmctld) {
        return slurmctld_works(unit, config, limit);
    }
    const Holdings held(config, newest_known);
    const auto meaning = unit.name == sackd ? held.client().meaning : held.node("").meaning;
    if (unit.pid == expected.replaces_pid || (!expected.meaning.empty() && meaning != expected.meaning)) {
        return {.lacking = "has not taken the new configuration"};
    }
    if (unit.name == sackd) {
        const auto output = SlurmClient(this_host(), config).run({"scontrol", "ping"}, limit);
        return contains(output.out, " is UP") ? Probe{true} : silent(output);
    }
    const auto node = own_node_name(unit, config, expected.node);
    const auto probe = slurmd_answers(unit, config, node, limit);
    return probe.ready ? registered(unit, config, node, probe.started_at, limit) : probe;
}

LogMark::LogMark(const Unit& unit, const Expectation& expected, double since)
    : unit_(unit), expected_(expected), since_(since), first_file_(log_file()), offset_(file_size(first_file_)) {}

std::string LogMark::log_file() const {
    if (unit_.name == munge) {
        return "/var/log/munge/munged.log";
    }
    if (unit_.name == slurmdbd) {
        return lookup(slurmdbd_settings(expected_), "logfile");
    }
    const auto config = config_of(unit_, expected_);
    const auto path = config.value(unit_.name + "LogFile");
    return replace_all(replace_all(path, "%h", short_hostname()), "%n", own_node_name(unit_, config, expected_.node));
}

Log LogMark::read() const {
    Log log;
    log.add("journal", read_journal(unit_.name, since_));
    // A configless daemon learns where its log goes only once it runs, so that file is cut by its time stamps.
    const auto path = log_file();
    const auto tail = read_tail(path, 0, longest_log);
    const auto since = static_cast<std::time_t>(since_);
    std::tm local{};
    std::array<char, 32> stamp{};
    std::ignore = std::strftime(stamp.data(), stamp.size(), "[%Y-%m-%dT%H:%M:%S", ::localtime_r(&since, &local));
    const auto first =
        fmt::format("{}.{:03}", stamp.data(), static_cast<int>((since_ - static_cast<double>(since)) * 1000));
    for (const auto line : split(tail, '\n')) {
        if (line.starts_with("[2") && line >= first) {
            log.add(path, tail.substr(static_cast<std::size_t>(line.data() - tail.data())));
            return log;
        }
    }
    log.add(path, path == first_file_ ? read_tail(path, offset_, longest_log) : "");
    return log;
}

} // namespace slurmwright
