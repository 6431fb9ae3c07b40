#include "converge/survey_of_host.hpp"

#include "converge/survey_shell.hpp"
#include "daemons/slurm_client.hpp"
#include "diagnose/survey_host.hpp"
#include "host/this_host.hpp"

#include <sys/stat.h>

#include <filesystem>

namespace slurmwright::survey {
namespace {

Strings files_in(const std::string& folder) {
    Strings paths;
    std::error_code absent;
    for (const auto& entry : std::filesystem::directory_iterator(folder, absent)) {
        paths.push_back(entry.path());
    }
    return sorted_unique(paths);
}

class HostSurveyor {
public:
    explicit HostSurveyor(const Settings& settings) : settings_(settings) {}

    Survey survey;

    // One fact that cannot be read must not cost the others.
    void read(const std::string& topic, Strings (HostSurveyor::*reader)()) {
        try {
            auto values = (this->*reader)();
            std::erase(values, "");
            survey.facts.push_back({topic, sorted_unique(std::move(values))});
        } catch (const Failure& failure) {
            survey.unknown(topic, replace_all(failure.diagnostics[0].headline(), " on {hosts}", ""));
        }
    }

    Strings os() { return {os_name(read_file("/etc/os-release").value_or(""))}; }
    Strings kernel() { return {std::string(trim(run_or_fail({{"uname", "-rm"}}).out))}; }

    Strings slurm() {
        Strings versions{program_version(this_host(), find_program("sinfo"))};
        for (const auto& name : {slurmctld, slurmd, sackd}) {
            versions.push_back(program_version(this_host(), lookup(units_, name).program));
        }
        // It reads its own file before its options, and logs a fatal error if that is not in order.
        if (const auto& unit = lookup(units_, slurmdbd); unit.running()) {
            const auto said = words(run({{unit.program, "-V"}}).out);
            versions.push_back(said.size() > 1 ? said[1] : "");
        }
        return versions;
    }

    Strings mpi() {
        return words(shell_output("for each in mpirun pmix_info; do ! type $each >/dev/null 2>&1 || "
                                  "$each --version 2>&1 | head -n 1; done"),
                     "\n");
    }

    // A cache would still list what the new image has lost.
    Strings modules() {
        return module_names(shell_output(R"([ -z "$LMOD_CMD" ] || module --ignore_cache --terse spider)"));
    }

    Strings host_keys() {
        Strings paths;
        for (const auto& line : words(run({{"sshd", "-T"}}).out, "\n")) {
            if (line.starts_with("hostkey ")) {
                paths.push_back(line.substr(line.find(' ') + 1));
            }
        }
        for (const auto& path : paths.empty() ? files_in("/etc/ssh") : Strings{}) {
            if (contains(path, "/ssh_host_") && path.ends_with("_key")) {
                paths.push_back(path);
            }
        }
        Strings fingerprints;
        for (const auto& path : paths) {
            // From the private key, which is what sshd presents, whatever lies beside it.
            if (const auto key = file_size(path) > 0 ? read_file(path) : std::nullopt) {
                const auto copy = Descriptor::in_memory(*key); // ssh-keygen refuses the mode that some images give
                ::fchmod(copy.number(), 0600);
                const auto half = run({{"ssh-keygen", "-y", "-P", "", "-f", copy.path()}});
                fingerprints.push_back(
                    half.ok() ? key_fingerprint(run_or_fail({{"ssh-keygen", "-lf", "-"}, Seconds(30), half.out}).out)
                              : "unusable " + path);
            }
        }
        return fingerprints;
    }

    Strings mounts() {
        mounts_ = shared_mounts(read_file("/proc/self/mounts").value_or(""), settings_.mounts);
        Strings texts;
        for (const auto& mount : mounts_) {
            texts.push_back(mount.text());
        }
        return texts;
    }

    Strings repositories() {
        auto paths = files_in("/etc/yum.repos.d");
        append(paths, files_in("/etc/apt/sources.list.d"));
        paths.emplace_back("/etc/apt/sources.list");
        Strings enabled;
        for (const auto& path : paths) {
            append(enabled, enabled_repositories(path, read_file(path).value_or("")));
        }
        return enabled;
    }

    void run_commands() {
        for (const auto& command : settings_.commands) {
            if (settings_.check_mode) {
                survey.unknown("command " + command.name, "check mode runs no command of the site's");
            } else {
                add_outcome(survey, "command " + command.name, command, run_in_shell(settings_, command.text),
                            settings_);
            }
        }
    }

    void check_daemons() {
        const auto rows_before = survey.rows.size();
        Strings running;
        for (const auto& [name, unit] : units_) {
            if (unit.running() && name != munge && program_was_replaced(unit.pid)) {
                survey.rows.push_back(
                    {Result::failed, "daemons", name + " runs a program that has since been replaced"});
            } else if (unit.running()) {
                running.push_back(name);
            } else if (unit.enabled) {
                survey.rows.push_back({Result::failed, "daemons", name + " is enabled, but does not run"});
            }
        }
        if (!has_systemd()) {
            survey.rows.push_back({Result::not_run, "daemons", "the host has no systemd"});
        } else if (!running.empty() && survey.rows.size() == rows_before) {
            survey.rows.push_back({Result::passed, "daemons", "running: " + prose_list(running)});
        }
    }

    void check_mounts() {
        const Seconds limit(std::min<std::int64_t>(settings_.timeout, 10));
        for (const auto& path : settings_.mounts) {
            if (std::ranges::find(mounts_, path, &Mount::path) == mounts_.end()) {
                survey.rows.push_back({Result::failed, "mounts answer", path + " is not mounted"});
            }
        }
        for (const auto& mount : mounts_) {
            const auto asked = run({{"stat", "--file-system", "--", mount.path + "/."}, limit});
            survey.rows.push_back(asked.ok()
                                      ? Row{Result::passed, "mounts answer", mount.path}
                                      : Row{Result::failed, "mounts answer", mount.path + ": " + asked.complaint()});
        }
    }

    void check_binaries() {
        for (const auto& binary : settings_.binaries) {
            // A library may leave symbols for its program to bring.
            Strings arguments{contains(split(binary.path, '/').back(), ".so") ? "--" : "-r", binary.path};
            append(arguments, binary.modules);
            const auto ran =
                run_in_shell(settings_, R"({ [ $# = 2 ] || module load "${@:3}"; } && ldd "$1" "$2")", arguments);
            survey.rows.push_back(
                ran.began && !ran.output.timed_out
                    ? judge_linking(binary.path, ran.printed, ran.output.ok())
                    : Row{Result::not_run, "binaries", "ldd of " + binary.path + " " + ran.ending(settings_)});
        }
    }

private:
    [[nodiscard]] std::string shell_output(const std::string& text) const {
        const auto ran = run_in_shell(settings_, text);
        if (!ran.began || !ran.output.ok()) {
            throw Failure(Diagnostic{.summary = fmt::format("the login shell {}", ran.ending(settings_)),
                                     .cause = join(last_lines(ran.printed, 2), " ")});
        }
        return ran.printed;
    }

    const Settings& settings_;
    std::map<std::string, Unit> units_ =
        has_systemd() ? read_units({munge, slurmdbd, slurmctld, slurmd, sackd}) : std::map<std::string, Unit>{};
    std::vector<Mount> mounts_;
};

} // namespace

Survey survey_host(const Settings& settings, const std::string& host, double verify_began) {
    HostSurveyor surveyor(settings);
    surveyor.read("os", &HostSurveyor::os);
    surveyor.read("kernel", &HostSurveyor::kernel);
    surveyor.read("slurm version", &HostSurveyor::slurm);
    surveyor.read("mpi version", &HostSurveyor::mpi);
    surveyor.read("modules", &HostSurveyor::modules);
    surveyor.read("host keys", &HostSurveyor::host_keys);
    surveyor.read("mounts", &HostSurveyor::mounts);
    surveyor.read("repositories", &HostSurveyor::repositories);
    surveyor.run_commands();
    if (settings.verifying) {
        surveyor.check_daemons();
        surveyor.check_mounts();
        surveyor.check_binaries();
        append(surveyor.survey.rows, check_logs(settings, host, verify_began));
    }
    return std::move(surveyor.survey);
}

} // namespace slurmwright::survey
