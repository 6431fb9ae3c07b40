// What a sandbox sees of the host.
#include "system/files.hpp"
#include "system/linux_sandbox.hpp"
#include "system/users.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <set>

namespace slurmwright {
namespace {

namespace fs = std::filesystem;

const Strings private_folders{"/run", "/tmp", "/var/tmp", "/var/log"};

bool is_within_any(const std::string& path, const Strings& folders) {
    return std::ranges::any_of(folders, [&](const std::string& folder) { return is_within(path, folder); });
}

void mount_at(const std::string& path, const std::string& source, const char* type, unsigned long flags,
              const std::string& options = "") {
    if (::mount(source.c_str(), path.c_str(), type, flags, options.c_str()) != 0) {
        fail_with_errno("mount", path);
    }
}

// An empty folder in memory, with the owner and mode of the one that it covers.
void cover(const std::string& folder) {
    struct stat status {};
    if (::stat(folder.c_str(), &status) != 0) {
        fail_with_errno("look at", folder);
    }
    mount_at(folder, "tmpfs", "tmpfs", MS_NOSUID | MS_NODEV,
             fmt::format("mode={:o},uid={},gid={}", status.st_mode & ALLPERMS, status.st_uid, status.st_gid));
}

// A name for what is at `path` now, which holds when that is covered.
class Anchor {
public:
    explicit Anchor(const std::string& path) : place_(::open(path.c_str(), O_PATH | O_CLOEXEC)) {
        if (!place_.is_open()) {
            fail_with_errno("open", path);
        }
    }
    [[nodiscard]] std::string path() const { return fmt::format("/proc/self/fd/{}", place_.number()); }

private:
    Descriptor place_;
};

void create(const std::string& path, std::string_view content, const Access& access) {
    const Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644));
    if (!file.is_open() || !file.write(content) || (access.mode != 0 && ::fchmod(file.number(), access.mode) != 0)) {
        fail_with_errno("write", path);
    }
}

void give_to(const std::string& path, const std::string& owner) {
    if (const auto ids = owner.empty() ? OwnerIds{} : ids_of(owner);
        !owner.empty() && ::chown(path.c_str(), ids.user, ids.group) != 0) {
        fail_with_errno("set the owner of", path);
    }
}

void make_read_only(System& system) {
    static const std::map<std::string, unsigned long> kept_flags{
        {"nosuid", MS_NOSUID}, {"nodev", MS_NODEV}, {"noexec", MS_NOEXEC}};
    const auto mounts = read_mounts(system);
    if (mounts.empty()) {
        throw Failure(Diagnostic{.summary = "Cannot list the mounts on {hosts}.", .cause = "/proc shows none"});
    }
    for (const auto& [point, options, on_demand] : mounts) {
        unsigned long flags = MS_REMOUNT | MS_BIND | MS_RDONLY;
        for (const auto& option : options) {
            flags |= lookup(kept_flags, option);
        }
        // With these errors no path leads to that mount.
        if (::mount(nullptr, point.c_str(), nullptr, flags, nullptr) != 0 &&
            !contains(std::array{ENOENT, EINVAL, EACCES, ESTALE, ENOTCONN}, errno)) {
            fail_with_errno("protect", point);
        }
    }
}

// A socket takes connections on a read-only mount too, and a database may listen on one.
void hide_sockets(const std::string& socket_table, const Strings& kept_folders) {
    std::set<std::string> paths;
    for (const auto line : split(socket_table, '\n')) {
        if (const auto start = line.find(" /"); start != std::string_view::npos) {
            paths.emplace(line.substr(start + 1));
        }
    }
    for (const auto& path : paths) {
        if (std::error_code gone; !is_within_any(path, kept_folders) && fs::is_socket(path, gone) &&
                                  ::mount("/dev/null", path.c_str(), nullptr, MS_BIND, nullptr) != 0 &&
                                  errno != ENOENT) {
            fail_with_errno("hide", path);
        }
    }
}

void make_private(const Strings& kept_folders) {
    std::map<std::string, Anchor> kept;
    for (const auto& folder : kept_folders) {
        if (fs::is_directory(folder) && is_within_any(fs::canonical(folder), private_folders)) {
            kept.emplace(fs::canonical(folder), Anchor(folder));
        }
    }
    for (const auto& folder : private_folders) {
        if (fs::is_directory(folder)) {
            cover(folder);
        }
    }
    for (const auto& [folder, anchor] : kept) {
        fs::create_directories(folder);
        mount_at(folder, anchor.path(), nullptr, MS_BIND | MS_REC);
    }
}

// Makes a folder writable without a copy: each entry but those in `left_out` is mounted into an empty one.
void rebuild(const std::string& folder, const std::set<std::string>& left_out) {
    const Anchor original(folder);
    const std::vector<fs::directory_entry> entries(fs::directory_iterator(original.path()), {});
    cover(folder);
    for (const auto& entry : entries) {
        const auto path = folder / entry.path().filename();
        if (left_out.contains(path.filename())) {
            continue;
        }
        if (entry.is_symlink()) {
            fs::copy_symlink(entry, path);
            continue;
        }
        entry.is_directory() ? void(fs::create_directory(path)) : create(path, "", {});
        mount_at(path, entry.path(), nullptr, MS_BIND | MS_REC);
    }
}

void place_files(const SandboxPlan& plan) {
    std::map<std::string, std::set<std::string>> replaced; // names by folder
    const auto note = [&](const std::string& file) {
        if (is_within_any(file, private_folders)) {
            return;
        }
        auto path = fs::weakly_canonical(fs::path(file).parent_path()) / fs::path(file).filename();
        while (!fs::exists(path.parent_path())) {
            path = path.parent_path();
        }
        replaced[path.parent_path()].insert(path.filename());
    };
    std::ranges::for_each(plan.hidden_files, note);
    std::ranges::for_each(plan.files, note, [](const auto& file) { return file.first; });
    for (const auto& [folder, names] : replaced) {
        rebuild(folder, names);
    }
    for (const auto& [folder, access] : plan.folders) {
        fs::create_directories(folder);
        give_to(folder, access.owner);
    }
    for (const auto& [path, file] : plan.files) {
        fs::create_directories(fs::path(path).parent_path());
        create(path, file.first, file.second);
        give_to(path, file.second.owner);
    }
}

// With no other address than 127.0.0.1, getaddrinfo takes the host for one without IPv4.
void raise_loopback() {
    const Descriptor control(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    ifreq device{.ifr_ifrn = {"lo"}};
    device.ifr_flags = IFF_UP;
    ifreq alias{.ifr_ifrn = {"lo:1"}};
    const sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK + 1)}};
    std::memcpy(&alias.ifr_addr, &address, sizeof(address));
    if (::ioctl(control.number(), SIOCSIFFLAGS, &device) != 0 || ::ioctl(control.number(), SIOCSIFADDR, &alias) != 0) {
        fail_with_errno("bring up", "a loopback network");
    }
}

} // namespace

void isolate(System& system, const SandboxPlan& plan) {
    const auto socket_table = read_file(system, "/proc/net/unix").value_or("");
    if (::unshare(CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC) != 0) {
        fail_with_errno("make", "namespaces");
    }
    raise_loopback();
    mount_at("/", "none", nullptr, MS_REC | MS_PRIVATE);
    make_read_only(system);
    make_private(plan.socket_folders);
    hide_sockets(socket_table, plan.socket_folders);
    place_files(plan);
    mount_at("/proc", "proc", "proc", MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOEXEC);
    // The working folder still lies on the host's own, writable mount.
    if (::chdir("/") != 0) {
        fail_with_errno("enter", "/");
    }
}

} // namespace slurmwright
