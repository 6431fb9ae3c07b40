#include "health/access.hpp"

#include "slurm/grammar.hpp"
#include "system/files.hpp"

namespace slurmwright {
namespace {

std::string with_mode(const std::string& path, const PathInfo& info) {
    return fmt::format("{}{} belongs to {} with mode {:04o}", info.folder ? "the folder " : "", path, info.owner,
                       info.mode);
}

std::optional<Obstacle> closed_folder_above(System& system, const std::string& user, const std::string& path) {
    std::string folder;
    for (const auto& name : words(folder_of(path), "/")) {
        folder += "/" + name;
        if (!system.permits(user, folder, Use::execute)) {
            return Obstacle{
                fmt::format("{}, which is closed to {}", with_mode(folder, system.stat(folder)), user),
                fmt::format("Run `chmod a+x {}`, which lets users pass through it and shows them nothing.", folder)};
        }
    }
    return std::nullopt;
}

} // namespace

std::optional<Obstacle> find_obstacle(System& system, const std::string& user, const std::string& path, Use use) {
    if (system.permits(user, path, use)) {
        return std::nullopt;
    }
    const auto real = system.real_path(path);
    for (const auto& each : {real, path}) {
        if (auto closed = closed_folder_above(system, user, each)) {
            return closed;
        }
    }
    const auto info = system.stat(real);
    if (use == Use::write && info.folder && system.free_space(real) == 0) {
        return Obstacle{fmt::format("the volume of {} is read-only or full", real),
                        "Mount it writable, or free space."};
    }
    if (use == Use::write) {
        return Obstacle{fmt::format("{}, so {} cannot write to it", with_mode(real, info), user),
                        fmt::format("Run `chown {} {}`, or open its mode.", user, real)};
    }
    if (use == Use::execute && !info.folder && forbids_programs(system, real)) {
        return Obstacle{fmt::format("{} lies on a volume that is mounted with noexec", real),
                        "Move it, or mount the volume without noexec."};
    }
    const auto* verb = use == Use::read ? "read" : info.folder ? "enter" : "execute";
    return Obstacle{fmt::format("{}, so {} cannot {} it", with_mode(real, info), user, verb),
                    fmt::format("Run `chmod a+{} {}`.", use == Use::read ? "r" : "rx", real)};
}

std::string nearest_existing(System& system, std::string path) {
    while (path.size() > 1 && !system.stat(path).exists) {
        path.resize(std::max<std::size_t>(path.rfind('/') + 1, 2) - 1);
    }
    return path;
}

bool forbids_programs(System& system, const std::string& path) {
    Mount holder;
    for (const auto& mount : read_mounts(system)) {
        if (is_within(path, mount.point) && mount.point.size() >= holder.point.size()) {
            holder = mount;
        }
    }
    return contains(holder.options, "noexec");
}

} // namespace slurmwright
