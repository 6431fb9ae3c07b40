#include "host/systemd.hpp"

#include "host/files.hpp"
#include "host/process.hpp"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>

namespace slurmwright {
namespace {

bool reload_is_owed = false;

// systemd's wall-clock stamps have whole seconds and a time zone; its monotonic ones have neither problem.
double from_monotonic(std::string_view microseconds) {
    const auto stamp = static_cast<double>(parse_integer(microseconds).value_or(0)) / 1e6;
    return stamp > 0 ? epoch_now() - Seconds(std::chrono::steady_clock::now().time_since_epoch()).count() + stamp : 0;
}

Unit parse_unit(const std::string& name, const std::multimap<std::string, std::string>& properties) {
    const auto get = [&](const std::string& key) {
        const auto found = properties.find(key);
        return found == properties.end() ? "" : found->second;
    };
    Unit unit{.name = name};
    unit.masked = get("LoadState") == "masked";
    unit.loaded = get("LoadState") == "loaded" || unit.masked;
    unit.enabled = get("UnitFileState") == "enabled";
    unit.has_job = !get("Job").empty() && get("Job") != "0";
    unit.needs_reload = get("NeedDaemonReload") == "yes";
    unit.skipped = get("ConditionResult") == "no";
    unit.state = get("ActiveState");
    unit.sub_state = get("SubState");
    unit.ending = (get("ExecMainCode") == "1" ? "exit status " : "signal ") + get("ExecMainStatus");
    unit.invocation = get("InvocationID");
    unit.pid = static_cast<int>(parse_integer(get("MainPID")).value_or(0));
    unit.started_at = from_monotonic(get("InactiveExitTimestampMonotonic"));
    unit.exited_at = from_monotonic(get("ExecMainExitTimestampMonotonic"));
    unit.program = text_after(get("ExecStart"), "path=");
    unit.arguments = words(text_after(get("ExecStart"), "argv[]=", ";"));
    for (auto [entry, end] = properties.equal_range("EnvironmentFiles"); entry != end; ++entry) {
        unit.environment_files.push_back(entry->second.substr(0, entry->second.find(" (ignore_errors")));
    }
    std::erase(unit.environment_files, "");
    unit.files = words(get("FragmentPath") + " " + get("DropInPaths"));
    return unit;
}

std::string proc_file(int pid, std::string_view name) {
    constexpr std::size_t most = 65536;
    const auto path = fmt::format("/proc/{}/{}", pid, name);
    return Descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC)).read(most);
}

} // namespace

bool has_systemd() {
    return ::access("/run/systemd/system", F_OK) == 0;
}

std::map<std::string, Unit> read_units(const Strings& names) {
    Strings argv{"systemctl", "show",
                 "--property=LoadState,UnitFileState,Job,NeedDaemonReload,ConditionResult,ActiveState,SubState,"
                 "ExecMainCode,ExecMainStatus,InvocationID,MainPID,InactiveExitTimestampMonotonic,"
                 "ExecMainExitTimestampMonotonic,ExecStart,EnvironmentFiles,FragmentPath,DropInPaths"};
    for (const auto& name : names) {
        argv.push_back(name + ".service");
    }
    const auto output = run_or_fail({argv});
    std::vector<std::multimap<std::string, std::string>> blocks(1);
    for (const auto line : split(output.out, '\n')) {
        if (const auto equals = line.find('='); equals != std::string_view::npos) {
            blocks.back().emplace(line.substr(0, equals), line.substr(equals + 1));
        } else {
            blocks.emplace_back();
        }
    }
    blocks.resize(std::max(blocks.size(), names.size()));
    std::map<std::string, Unit> units;
    for (std::size_t i = 0; i < names.size(); ++i) {
        const auto& unit = units[names[i]] = parse_unit(names[i], blocks[i]);
        // A site's own Slurm keeps its commands beside its daemons.
        if (unit.program.ends_with("/sbin/" + unit.name) && unit.name != munge) {
            prefer_program_folder(std::filesystem::path(unit.program).parent_path().parent_path() / "bin");
        }
    }
    return units;
}

Unit read_unit(const std::string& name) {
    return read_units({name}).at(name);
}

void systemctl(const Strings& arguments) {
    // Longer than systemd's own wait for a daemon that ignores SIGTERM.
    constexpr Seconds limit(200);
    Strings argv{"systemctl"};
    append(argv, arguments);
    spdlog::info("{}", join(argv, " "));
    // Every daemon here has a unit, and mirroring that to init scripts takes seconds.
    run_or_fail({.argv = argv, .limit = limit, .environment = {{"SYSTEMCTL_SKIP_SYSV", "1"}}});
}

void reload_units() {
    systemctl({"daemon-reload"});
    reload_is_owed = false;
}

void enable_unit(const std::string& name, bool enabled) {
    reload_is_owed = true;
    systemctl({enabled ? "enable" : "disable", "--no-reload", name});
}

void reload_units_if_owed() {
    if (reload_is_owed) {
        if (const auto output = run({{"systemctl", "daemon-reload"}}); !output.ok()) {
            spdlog::warn("`systemctl daemon-reload` failed: {}", output.complaint());
        }
    }
}

std::string read_journal(const std::string& unit, double since) {
    const auto service = unit + ".service";
    // A process that dies at once is gone before journald learns its unit, and is known only by its name.
    return run({{"journalctl", "--quiet", "--no-pager", "--all", "--output=cat", "--lines=500",
                 fmt::format("--since=@{:.6f}", since), "_SYSTEMD_UNIT=" + service, "+", "UNIT=" + service, "+",
                 "SYSLOG_IDENTIFIER=" + (unit == munge ? "munged" : unit)},
                Seconds(5)})
        .out;
}

Strings process_arguments(int pid) {
    return words(proc_file(pid, "cmdline"), std::string_view("\0", 1));
}

bool process_exists(int pid) {
    return pid > 0 && (::kill(pid, 0) == 0 || errno == EPERM);
}

bool program_was_replaced(int pid) {
    std::error_code ignored;
    return std::filesystem::read_symlink(fmt::format("/proc/{}/exe", pid), ignored).string().ends_with(" (deleted)");
}

double process_work(int pid) {
    const auto status = proc_file(pid, "stat");
    const auto fields = words(status.substr(status.rfind(')') + 1));
    std::int64_t ticks = 0;
    // utime, stime, cutime, cstime and delayacct_blkio_ticks of proc(5), counted from the state.
    for (const std::size_t field : {11, 12, 13, 14, 39}) {
        ticks += field < fields.size() ? parse_integer(fields[field]).value_or(0) : 0;
    }
    return static_cast<double>(ticks) / static_cast<double>(::sysconf(_SC_CLK_TCK));
}

std::string address_of(const std::string& name) {
    // Through a child, since a resolver can hang.
    const auto fields = words(run({{"getent", "ahosts", "--", name}, Seconds(1)}).out);
    return fields.empty() ? "" : fields[0];
}

std::string short_hostname() {
    std::array<char, 256> name{};
    ::gethostname(name.data(), name.size() - 1);
    return std::string(split(name.data(), '.')[0]);
}

} // namespace slurmwright
