#include "daemons/probe.hpp"

#include "daemons/installed.hpp"
#include "daemons/unit_options.hpp"
#include "slurm/validate.hpp"
#include "system/files.hpp"

namespace slurmwright {
namespace {

void check_plugins(const Daemon& daemon, const Config& config, const Fields& plugin_keys, Findings& findings) {
    const SlurmClient client(daemon.system, config);
    const auto live = client.reaches_controller() ? client.live_config() : std::nullopt;
    if (!live) {
        return;
    }
    for (const auto& [key, plugin] : missing_plugins(daemon.system, config, *live, plugin_keys)) {
        findings.add(
            {.summary = fmt::format("Refused: {} on {{hosts}} could not start on its files.", daemon.spec.unit),
             .cause = fmt::format("the plugin {} is not installed", plugin),
             .remedy = fmt::format("Correct {} in {}, or install the plugin's package.", key, daemon.conf_path()),
             .kind = "refused"});
    }
}

} // namespace

Daemon::Daemon(System& host, DaemonId id, Expectation expectation)
    : Daemon(host, id, std::move(expectation), read_unit(host, name_of(id))) {}

Daemon::Daemon(System& host, DaemonId id, Expectation expectation, Unit its_unit)
    : system(host), spec(spec_of(id)), expected(std::move(expectation)), unit(std::move(its_unit)) {}

std::string Daemon::conf_path() const {
    if (spec.source == Source::own_file) {
        return expected.conf_path;
    }
    const auto given = arguments();
    const bool can_fetch = spec.source == Source::served;
    if (can_fetch && !option_value(given, "--conf-server").empty()) {
        return served_conf_path;
    }
    if (auto path = option_value(given, "-f"); !path.empty()) {
        return path;
    }
    // With no file, it finds the controller through DNS. One that runs and has fetched nothing has lost its file.
    const bool asks_dns =
        can_fetch && !system.stat(expected.conf_path).exists && (unit.pid == 0 || system.stat(served_conf_path).exists);
    return asks_dns ? served_conf_path : expected.conf_path;
}

Strings Daemon::arguments() const {
    return unit.pid > 0 ? system.arguments_of(unit.pid) : next_arguments(system, unit);
}

const Config& Daemon::config(Config::Depth depth) const {
    return Config::of(read_config_files(system, conf_path()), depth);
}

std::string Daemon::version() const {
    return spec.is_slurm ? program_version(system, unit.program) : "";
}

LoadedConfig Daemon::on_disk(Version release) const {
    auto loaded = spec.probe->on_disk(*this, release);
    if (spec.reads_slurm_key) {
        loaded.slurm_key = path_state(system, config_path(expected.conf_path, slurm_key)).digest;
    }
    return loaded;
}

std::function<bool()> Daemon::dies() const {
    return [host = &system, pid = unit.pid] { return !host->has_process(pid); };
}

Answer no_answer(const Output& output) {
    return {.lacking = "does not answer",
            .evidence = output.complaint(),
            .timed_out = output.timed_out || contains(output.err, "timed out")};
}

std::string jwt_key_digest(System& system, const std::string& parameters) {
    const std::string path(text_after(parameters, "jwt_key=", ","));
    return path.empty() ? "" : path_state(system, path).digest;
}

Pairs missing_plugins(System& system, const Config& config, const LiveConfig& live, const Fields& plugin_keys) {
    const auto folders =
        words(config.settings.contains("plugindir") ? config.value("PluginDir") : live.value("PluginDir"), ":");
    Pairs missing;
    for (const auto& [key, type] : plugin_keys) {
        const auto in_use = words(replace_all(lower(live.value(key)), type + "/", ""), ",");
        for (const auto& name : words(replace_all(lower(lookup(config.settings, lower(key))), type + "/", ""), ",")) {
            const auto file = fmt::format("/{}_{}.so", type, name);
            const auto has_it = [&](const std::string& folder) { return system.stat(folder + file).exists; };
            if (name != "none" && !contains(in_use, name) && !folders.empty() &&
                std::ranges::none_of(folders, has_it)) {
                missing.push_back({key, fmt::format("{}/{}", type, name)});
            }
        }
    }
    return missing;
}

void check_config_files(const Daemon& daemon, const Fields& plugin_keys, Findings& findings) {
    const auto& config = daemon.config();
    validate_config(config, {}, Version::find_in(daemon.version()).value_or(newest_known),
                    installed_parser(daemon.system), findings);
    if (findings.errors.empty()) {
        check_plugins(daemon, config, plugin_keys, findings);
    }
}

} // namespace slurmwright
