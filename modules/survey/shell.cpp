#include "survey/shell.hpp"

#include "daemons/config_files.hpp"
#include "survey/host.hpp"
#include "system/files.hpp"

namespace slurmwright::survey {
namespace {

// Parts what the text prints from what a profile prints.
const std::string shell_marker = "slurmwright: the command begins";

} // namespace

Strings login_shell(const std::string& text, const Strings& arguments) {
    // A profile may set PATH anew, and a configless node lacks the controller's slurm.conf.
    const auto script = R"(PATH=$PATH${SLURMWRIGHT_BIN:+:$SLURMWRIGHT_BIN}; [ -e "$SLURM_CONF" ] || unset SLURM_CONF
cd 2>/dev/null || cd /tmp; exec 2>&1; echo ')" +
                        shell_marker + R"('; eval "shift; $1")";
    Strings argv{"bash", "-lc", script, "bash", text};
    append(argv, arguments);
    return argv;
}

Output run_as_user(System& system, const Settings& settings, Strings argv, Seconds limit) {
    if (!settings.user.empty()) {
        argv.insert(argv.begin(), {"runuser", "--user=" + settings.user, "--"});
    }
    Command command{std::move(argv), limit};
    if (const auto srun = system.find_program("srun"); !srun.empty()) {
        command.environment["SLURMWRIGHT_BIN"] = srun.substr(0, srun.rfind('/'));
    }
    if (settings.conf_path != default_conf_path && system.stat(settings.conf_path).size > 0) {
        command.environment["SLURM_CONF"] = settings.conf_path;
    }
    return system.run(command);
}

ShellRun::ShellRun(Output from) : output(std::move(from)) {
    if (const auto at = output.out.find(shell_marker + "\n"); at != std::string::npos) {
        began = true;
        printed = output.out.substr(at + shell_marker.size() + 1);
    }
}

std::string ShellRun::ending(const Settings& settings) const {
    if (output.timed_out) {
        return fmt::format("did not end within {} s", settings.timeout);
    }
    return began ? fmt::format("ended with status {}", output.status) : "did not start: " + output.complaint();
}

Strings ShellRun::evidence() const {
    return last_lines(printed);
}

ShellRun run_in_shell(System& system, const Settings& settings, const std::string& text, const Strings& arguments) {
    return ShellRun(run_as_user(system, settings, login_shell(text, arguments), Seconds(settings.timeout)));
}

void add_outcome(Survey& survey, const std::string& topic, const SiteCommand& command, const ShellRun& ran,
                 const Settings& settings) {
    if (!ran.began || !ran.output.ok()) {
        survey.unknown(topic, ran.ending(settings), Result::failed, ran.evidence());
    } else if (command.compare) {
        survey.facts.push_back({topic, recorded_output(ran.printed)});
    } else {
        survey.facts.push_back({.topic = topic, .known = false});
        survey.rows.push_back({Result::passed, topic, "succeeded"});
    }
}

} // namespace slurmwright::survey
