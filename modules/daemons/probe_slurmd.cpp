// slurmd, and sackd, which takes its place on a login node.
#include "daemons/probe.hpp"
#include "daemons/unit_options.hpp"

namespace slurmwright {
namespace {

Answer not_configured() {
    return {.lacking = "has no configuration"};
}

Answer not_taken() {
    return {.lacking = "has not taken the new configuration"};
}

std::string own_node_name(const Daemon& daemon, const Config& config) {
    if (auto named = option_value(daemon.system.arguments_of(daemon.unit.pid), "-N"); !named.empty()) {
        return named;
    }
    const auto* node = config.node_on_host(daemon.system.hostname());
    node = node != nullptr ? node : config.node(daemon.expected.node);
    return node != nullptr ? node->name : daemon.system.hostname();
}

Answer ask_slurmd(const Daemon& daemon, const Config& config, Seconds limit) {
    if (config.empty()) {
        return not_configured();
    }
    SlurmClient client(daemon.system, config);
    if (const auto* node = config.node(own_node_name(daemon, config));
        node != nullptr && !node->field("port").empty()) {
        client.set({"SlurmdPort", node->field("port")});
    }
    const auto output = client.run({"scontrol", "show", "slurmd"}, limit, daemon.dies());
    const auto status = LiveConfig::parse(output.out);
    if (!output.ok() || status.value("Slurmd PID").empty()) {
        return no_answer(output);
    }
    if (status.value("Slurmd PID") != std::to_string(daemon.unit.pid)) {
        return {.lacking = "does not answer, but another slurmd does",
                .evidence = "Slurmd PID = " + status.value("Slurmd PID")};
    }
    return {.ready = true, .boot_time = parse_integer(status.value("Boot time")).value_or(0)};
}

Answer slurmd_works(const Daemon& daemon, Seconds limit) {
    const auto& config = daemon.config();
    const auto& expected = daemon.expected;
    if (!config.empty() && !expected.digest.empty() && daemon.fetches() &&
        LoadedConfigs::of(config.files, newest_known).node("").digest != expected.digest) {
        return not_taken();
    }
    auto answer = ask_slurmd(daemon, config, limit);
    if (!answer.ready) {
        return answer;
    }
    if (!expected.replaces.is_replaced_by({daemon.unit.pid, answer.boot_time})) {
        return not_taken();
    }
    const auto name = own_node_name(daemon, config);
    const auto output =
        SlurmClient(daemon.system, config)
            .run({"scontrol", "--all", "--future", "--oneliner", "show", "node", name}, limit, daemon.dies());
    const auto nodes = parse_nodes(output.out);
    if (!nodes.contains(name)) {
        return {.lacking = "cannot ask the controller about itself", .evidence = output.complaint()};
    }
    const auto& live = nodes.at(name);
    const auto started = earliest_registration(answer.boot_time, static_cast<std::int64_t>(daemon.unit.started_at));
    // Of a node that it has had booted, the controller takes no registration from before that boot.
    if (!live.is("FUTURE") && !live.is_awaited() && (live.slurmd_started < started || live.is("UNKNOWN"))) {
        return {.lacking = "has not registered with the controller", .evidence = "State=" + live.state};
    }
    return live.invalid() ? Answer{.lacking = "is rejected by the controller", .rejected = live} : answer;
}

Answer sackd_works(const Daemon& daemon, Seconds limit) {
    const auto& config = daemon.config();
    if (config.empty()) {
        return not_configured();
    }
    if (const auto& digest = daemon.expected.digest;
        !digest.empty() && daemon.fetches() &&
        LoadedConfigs::of(config.files, newest_known).client().digest != digest) {
        return not_taken();
    }
    const auto output = SlurmClient(daemon.system, config).run({"scontrol", "ping"}, limit);
    return contains(output.out, " is UP") ? Answer{true} : no_answer(output);
}

LoadedConfig node_on_disk(const Daemon& daemon, Version release) {
    const auto& config = daemon.config();
    return config.empty() ? LoadedConfig{}
                          : LoadedConfigs::of(config.files, release).node(own_node_name(daemon, config));
}

LoadedConfig client_on_disk(const Daemon& daemon, Version release) {
    const auto& config = daemon.config();
    return config.empty() ? LoadedConfig{} : LoadedConfigs::of(config.files, release).client();
}

std::string slurmd_log_file(const Daemon& daemon) {
    const auto& config = daemon.config();
    return replace_all(replace_all(config.value("SlurmdLogFile"), "%h", daemon.system.hostname()), "%n",
                       own_node_name(daemon, config));
}

// The daemon tries its controller for some ten seconds before it logs anything, so this asks in its place.
void ask_for_controller(const Daemon& daemon, Diagnostic& diagnostic, Seconds limit) {
    const auto config = config_to_reach_controller(daemon);
    if (config.empty()) {
        return;
    }
    if (const auto ping = SlurmClient(daemon.system, config).run({"scontrol", "ping"}, limit);
        !contains(ping.out, " is UP")) {
        diagnostic.kind = "controller_unreachable";
        diagnostic.cause = fmt::format("slurmctld at {} does not answer this host", conf_server_for(config));
        diagnostic.remedy =
            "Check that it runs, that its name and port work from here, and that both share a munge key.";
        diagnostic.evidence.push_back(fmt::format("{}, scontrol ping: {}", daemon.system.hostname(), ping.complaint()));
    }
}

void explain_silent_node(const Daemon& daemon, Diagnostic& diagnostic) {
    ask_for_controller(daemon, diagnostic, Seconds(1));
}

// Without SlurmdLogFile or SlurmdSyslogDebug, Slurm 22.05 tells the journal nothing of a failed start.
// It gets no network here, so that it takes no job if it starts after all.
std::string slurmd_last_words(const Daemon& daemon) {
    if (daemon.fetches() || daemon.unit.program.empty()) {
        return "";
    }
    Strings argv{"unshare", "--net", daemon.unit.program, "-D", "-f", daemon.conf_path()};
    if (const auto name = option_value(daemon.arguments(), "-N"); !name.empty()) {
        append(argv, {"-N", name});
    }
    const auto output = daemon.system.run({argv, Seconds(2)});
    return output.timed_out ? "" : output.out + output.err;
}

void check_node_files(const Daemon& daemon, Findings& findings) {
    if (!daemon.fetches()) {
        check_config_files(daemon,
                           {{"AuthType", "auth"},
                            {"JobAcctGatherType", "jobacct_gather"},
                            {"JobContainerType", "job_container"},
                            {"ProctrackType", "proctrack"},
                            {"SwitchType", "switch"},
                            {"TaskPlugin", "task"}},
                           findings);
        return;
    }
    // What it has cached is no fallback.
    Diagnostic refusal{.summary = fmt::format("Refused: {} on {{hosts}} could not fetch its files.", daemon.spec.unit)};
    ask_for_controller(daemon, refusal, Seconds(12));
    if (!refusal.cause.empty()) {
        findings.add(refusal);
    }
}

} // namespace

Config config_to_reach_controller(const Daemon& daemon) {
    auto config = daemon.config(Config::Depth::settings);
    const auto servers = words(option_value(daemon.arguments(), "--conf-server"), ",");
    if (!servers.empty() && !same_conf_server(join(servers, ","), conf_server_for(config))) {
        const auto port = text_after(servers[0].substr(servers[0].rfind(']') + 1), ":");
        const auto host = servers[0].substr(0, servers[0].size() - (port.empty() ? 0 : port.size() + 1));
        config =
            Config(Files{{slurm_conf, spell_line({{"ClusterName", "probe"},
                                                  {"SlurmctldHost", host},
                                                  {"SlurmctldPort", port.empty() ? "6817" : std::string(port)}})}});
    }
    return config;
}

extern const Probe slurmd_probe{
    .answers = [](const Daemon& daemon, Seconds limit) { return ask_slurmd(daemon, daemon.config(), limit); },
    .works = slurmd_works,
    .on_disk = node_on_disk,
    .log_file = slurmd_log_file,
    .check_files = check_node_files,
    .explain_silence = explain_silent_node,
    .last_words = slurmd_last_words,
};

extern const Probe sackd_probe{
    .answers = [](const Daemon& daemon,
                  Seconds) { return daemon.config(Config::Depth::settings).empty() ? not_configured() : Answer{true}; },
    .works = sackd_works,
    .on_disk = client_on_disk,
    .check_files = check_node_files,
    .explain_silence = explain_silent_node,
};

} // namespace slurmwright
