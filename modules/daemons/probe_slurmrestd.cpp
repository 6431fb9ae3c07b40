#include "daemons/probe.hpp"
#include "daemons/unit_options.hpp"
#include "system/files.hpp"

namespace slurmwright {
namespace {

// A request that slurmrestd can answer only by asking the controller, with a token that the controller made.
Answer ask_slurmrestd(const Daemon& daemon, Seconds limit, bool controller_may_be_down) {
    auto& system = daemon.system;
    const auto arguments = system.arguments_of(daemon.unit.pid);
    const auto path = option_value(arguments, "-f");
    const auto& own = Config::settings_of(read_config_files(system, path.empty() ? daemon.conf_path() : path));
    const auto& config = own.empty() ? Config::settings_of(read_config_files(system, served_conf_path)) : own;
    const auto said = SlurmClient(system, config).run({"scontrol", "token", "lifespan=60"}, limit, daemon.dies());
    const std::string token(text_after(said.out, "SLURM_JWT="));
    if (token.empty() && !controller_may_be_down) {
        return {.lacking = "cannot be tried, since the controller gives no token", .evidence = said.complaint()};
    }
    const auto address = replace_all(arguments.empty() ? "" : arguments.back(), "0.0.0.0:", "127.0.0.1:");
    const auto request =
        fmt::format("/slurm/{}/diag", rest_api(Version::find_in(daemon.version()).value_or(newest_known)));
    const Stopwatch clock(system);
    const auto answer =
        system.http_get(address, request, {"X-SLURM-USER-NAME: root", "X-SLURM-USER-TOKEN: " + token}, limit);
    if (token.empty() ? answer.status != 0 : answer.status == 200 && contains(answer.text, "server_thread_count")) {
        return {true};
    }
    return {.lacking = answer.status == 0 ? "does not answer" : "does not serve",
            .evidence = fmt::format("GET {}{}: {} {}", address, request, answer.status, shortened(answer.text)),
            .timed_out = clock.past(limit * 0.9)};
}

} // namespace

extern const Probe slurmrestd_probe{
    .answers = [](const Daemon& daemon, Seconds limit) { return ask_slurmrestd(daemon, limit, true); },
    .works = [](const Daemon& daemon, Seconds limit) { return ask_slurmrestd(daemon, limit, false); },
    .on_disk = [](const Daemon& daemon,
                  Version) { return LoadedConfig{.digest = path_state(daemon.system, daemon.own_file()).digest}; },
};

} // namespace slurmwright
