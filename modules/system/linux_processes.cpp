// LinuxSystem: what /proc says of running processes.
#include "system/files.hpp"
#include "system/linux_system.hpp"
#include "system/users.hpp"

#include <unistd.h>

#include <filesystem>

namespace slurmwright {
namespace {

std::string folder_of_process(int pid) {
    return fmt::format("/proc/{}", pid);
}

// Empty once the process has ended, which it may do at any moment.
std::string proc_file(System& system, const std::string& path) {
    constexpr std::size_t most = 65536;
    try {
        return system.read(path, 0, most).value_or("");
    } catch (const OsFailure& failure) {
        if (failure.number != ESRCH) {
            throw;
        }
        return "";
    }
}

// The fields of proc(5)'s stat, from the state on.
Strings stat_fields(System& system, const std::string& folder) {
    const auto status = proc_file(system, folder + "/stat");
    return words(status.substr(status.rfind(')') + 1));
}

Strings arguments_in(System& system, const std::string& folder) {
    return words(proc_file(system, folder + "/cmdline"), {"\0", 1});
}

bool has_frozen_cgroup(System& system, const std::string& folder) {
    const auto says = [&](const std::string& path, std::string_view text) {
        return contains(read_file(system, "/sys/fs/cgroup" + path).value_or(""), text);
    };
    return std::ranges::any_of(words(proc_file(system, folder + "/cgroup"), "\n"), [&](const std::string& line) {
        const auto group = "/" + std::string(text_after(line, ":/", "\n"));
        if (line.starts_with("0::")) {
            return says(group + "/cgroup.events", "frozen 1") ||
                   says("/unified" + group + "/cgroup.events", "frozen 1");
        }
        return contains(line, ":freezer:") && says("/freezer" + group + "/freezer.state", "FROZEN");
    });
}

} // namespace

bool LinuxSystem::has_process(int pid) {
    return !stat_fields(*this, folder_of_process(pid)).empty();
}

Strings LinuxSystem::arguments_of(int pid) {
    return arguments_in(*this, folder_of_process(pid));
}

Process LinuxSystem::process(int pid) {
    const auto folder = folder_of_process(pid);
    const auto fields = stat_fields(*this, folder);
    if (fields.empty()) {
        return {};
    }
    std::error_code ended;
    Process found{.exists = true,
                  .arguments = arguments_in(*this, folder),
                  .program_replaced =
                      std::filesystem::read_symlink(folder + "/exe", ended).string().ends_with(" (deleted)"),
                  .frozen = same_word(fields[0], "T") || has_frozen_cgroup(*this, folder)};
    for (std::filesystem::directory_iterator task(folder + "/task", ended); !ended && task != end(task);
         task.increment(ended)) {
        const auto thread = stat_fields(*this, task->path());
        // The freezer of cgroup v1 shows its processes in this state too.
        found.waits_for_disk = found.waits_for_disk || (!thread.empty() && thread[0] == "D" && !found.frozen);
    }
    std::int64_t ticks = 0;
    // utime, stime, cutime, cstime and delayacct_blkio_ticks.
    for (const std::size_t field : {11, 12, 13, 14, 39}) {
        ticks += field < fields.size() ? parse_integer(fields[field]).value_or(0) : 0;
    }
    found.work = static_cast<double>(ticks) / static_cast<double>(::sysconf(_SC_CLK_TCK));
    return found;
}

std::vector<Strings> LinuxSystem::command_lines() {
    std::vector<Strings> lines;
    for (const auto& name : list("/proc")) {
        if (auto arguments = parse_integer(name) ? arguments_in(*this, "/proc/" + name) : Strings{};
            !arguments.empty()) {
            lines.push_back(std::move(arguments));
        }
    }
    return lines;
}

std::optional<std::int64_t> LinuxSystem::user_id(const std::string& name) {
    try {
        return ids_of(name + ":").user;
    } catch (const Failure&) {
        return std::nullopt;
    }
}

int LinuxSystem::listener_on(int port) {
    constexpr std::size_t inode = 9;
    constexpr std::string_view listening = "0A";
    Strings sockets;
    for (const auto* table : {"/proc/net/tcp", "/proc/net/tcp6"}) {
        for (const auto& line : words(read_file(*this, table).value_or(""), "\n")) {
            const auto cells = words(line);
            if (cells.size() > inode && cells[3] == listening && cells[1].ends_with(fmt::format(":{:04X}", port))) {
                sockets.push_back(fmt::format("socket:[{}]", cells[inode]));
            }
        }
    }
    for (const auto& name : sockets.empty() ? Strings{} : list("/proc")) {
        const auto pid = parse_integer(name);
        std::error_code ended;
        for (std::filesystem::directory_iterator file("/proc/" + name + "/fd", ended);
             pid && !ended && file != end(file); file.increment(ended)) {
            if (std::error_code closed; contains(sockets, std::filesystem::read_symlink(*file, closed).string())) {
                return static_cast<int>(*pid);
            }
        }
    }
    return 0;
}

} // namespace slurmwright
