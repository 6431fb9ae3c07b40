#include "health/examine_need.hpp"

#include "health/access.hpp"
#include "health/log_mark.hpp"
#include "system/files.hpp"

namespace slurmwright {
namespace {

using Unmet = std::optional<Diagnostic>;

Unmet unless_open(System& system, const Need& need, const std::string& user, const std::string& path, Use use) {
    const auto obstacle = find_obstacle(system, user, path, use);
    return obstacle ? Unmet(need.unmet(obstacle->cause, obstacle->remedy)) : std::nullopt;
}

Unmet unless_it_links(System& system, const Need& need, const std::string& path) {
    for (const auto& line : words(system.run({{"ldd", "--", path}, Seconds(10)}).out, "\n")) {
        // Slurm's own libraries are loaded already where a plugin is.
        if (line.ends_with("=> not found") && !line.starts_with("libslurm")) {
            return need.unmet(fmt::format("{} needs the library {}, which is missing", path, words(line)[0]),
                              "Install that library's package.");
        }
    }
    return std::nullopt;
}

Unmet examine_file(System& system, const Need& need, const std::string& user) {
    constexpr std::size_t longest_first_line = 256;
    const auto& path = need.value;
    if (const auto file = system.stat(path); !file.exists || file.folder) {
        return need.unmet(fmt::format("{} {}", path, file.exists ? "is a folder" : "does not exist there"),
                          fmt::format("Put the program there first, as openhpc_files does, or correct {}.", need.key));
    }
    if (auto closed = unless_open(system, need, user, path, Use::execute)) {
        return closed;
    }
    const auto opening = system.read(path, 0, longest_first_line).value_or("");
    if (auto wrong = judge_opening(need, opening)) {
        return wrong;
    }
    if (!opening.starts_with("#!")) {
        return need.vital ? unless_it_links(system, need, path) : std::nullopt;
    }
    auto names = words(text_after(opening, "#!", "\n"));
    const bool searches = names.size() > 1 && names[0].ends_with("/env") && !names[1].starts_with('-');
    names.resize(searches ? 2 : 1);
    for (const auto& name : names) {
        if (system.find_program(name).empty()) {
            return need.unmet(fmt::format("the interpreter of {}, {}, is not installed", path, name),
                              "Install it, or correct the script's first line.");
        }
    }
    return unless_open(system, need, user, path, Use::read);
}

// A bare name is one that the controller serves. Of patterns, only the usual FOLDER/PREFIX*SUFFIX is followed.
Unmet examine_program(System& system, const Need& need, const std::string& user) {
    const auto wild = need.value.find_first_of("*?[");
    if (!need.value.starts_with('/') || wild == std::string::npos) {
        return need.value.starts_with('/') ? examine_file(system, need, user) : std::nullopt;
    }
    const auto suffix = need.value.substr(wild + 1);
    if (need.value[wild] != '*' || suffix.find_first_of("*?[/") != std::string::npos) {
        return std::nullopt;
    }
    const auto folder = folder_of(need.value);
    for (const auto& name : system.list(folder)) {
        auto each = need;
        each.value = fmt::format("{}/{}", folder, name);
        if (!name.starts_with('.') && each.value.starts_with(need.value.substr(0, wild)) && name.ends_with(suffix)) {
            if (auto unmet = examine_file(system, each, user)) {
                return unmet;
            }
        }
    }
    return std::nullopt;
}

// The plugin opens this library by itself, so only an attempt shows it missing. slurmd makes one as it starts.
bool slurmd_lacks_pmix(System& system) {
    const Daemon slurmd(system, DaemonId::slurmd, {});
    return slurmd.unit.running() &&
           std::ranges::any_of(LogMark(slurmd, slurmd.unit.started_at).read().lines(),
                               [](const LogLine& line) { return contains(line.text, "can not load PMIx library"); });
}

Unmet examine_plugin(System& system, const Need& need, const NeedContext& context) {
    const std::string type = need.key == "MpiDefault" ? "mpi" : "cli_filter";
    const auto name = lower(split(need.value, '/').back());
    const auto folders = plugin_folders(system, context);
    for (const auto& folder : folders) {
        const auto path = fmt::format("{}/{}_{}.so", folder, type, name);
        if (!system.stat(path).exists) {
            continue;
        }
        if (name.starts_with("pmix") && slurmd_lacks_pmix(system)) {
            return need.unmet(
                fmt::format("the plugin mpi/{} cannot load the PMIx library", name),
                "Install PMIx (on Debian, libpmix-dev) and restart slurmd, or choose another MpiDefault.");
        }
        return unless_it_links(system, need, path);
    }
    if (folders.empty()) {
        return std::nullopt;
    }
    return need.unmet(fmt::format("the plugin {}/{} is not installed in {}", type, name, prose_list(folders)),
                      fmt::format("Correct {}, or install the plugin's package.", need.key));
}

// A batch script is copied there, and run as its owner. slurmd makes the folder itself, and opens it.
Unmet examine_spool(System& system, const Need& need, const std::string& user) {
    constexpr std::size_t room_for_a_script = 64 << 10;
    const auto fixed = need.value.substr(0, need.value.find('%'));
    const auto above = nearest_existing(system, folder_of(fixed.substr(0, fixed.find_last_not_of('/') + 1)));
    if (auto closed = above.empty() ? std::nullopt : unless_open(system, need, user, above, Use::execute)) {
        return closed;
    }
    const auto folder = nearest_existing(system, fixed);
    if (forbids_programs(system, folder)) {
        return need.unmet(fmt::format("{} is mounted with noexec, and batch scripts run from there", folder),
                          "Mount it without noexec, or choose another SlurmdSpoolDir.");
    }
    if (system.free_space(folder) < room_for_a_script) {
        return need.unmet(fmt::format("the volume of {} is full or read-only", folder),
                          "Free some space there, then resume the node if Slurm has drained it.");
    }
    return std::nullopt;
}

Unmet examine_folder(System& system, const Need& need, const std::string& user, const std::string& folder) {
    if (!system.stat(folder).exists) {
        return need.unmet(fmt::format("the folder {} does not exist", folder), "Create it.");
    }
    auto closed = unless_open(system, need, user, folder, Use::write);
    if (closed && need.kind == NeedKind::scratch) {
        closed->remedy = fmt::format("Run `chmod 1777 {}`.", folder);
    }
    return closed;
}

} // namespace

// Slurm keeps its plugins beside the library that its commands link with.
Strings plugin_folders(System& system, const NeedContext& context) {
    if (!context.plugin_folders.empty()) {
        return words(context.plugin_folders, ":");
    }
    const auto srun = system.find_program("srun");
    const std::string library(
        text_after(srun.empty() ? "" : system.run({{"ldd", "--", srun}, Seconds(10)}).out, "libslurmfull.so => "));
    return library.starts_with('/') ? Strings{folder_of(library)} : Strings{};
}

std::optional<Diagnostic> examine_need(System& system, const Need& need, const NeedContext& context) {
    const auto user = need.actor == Actor::root         ? "root"
                      : need.actor == Actor::slurm_user ? context.slurm_user
                                                        : context.user;
    // A missing user has a diagnosis of its own.
    if (!system.user_id(user) || (!need.value.starts_with('/') && need.kind != NeedKind::plugin)) {
        return std::nullopt;
    }
    try {
        switch (need.kind) {
        case NeedKind::program:
            return examine_program(system, need, user);
        case NeedKind::plugin:
            return examine_plugin(system, need, context);
        case NeedKind::spool:
            return examine_spool(system, need, user);
        case NeedKind::scratch:
            return examine_folder(system, need, user, need.value);
        case NeedKind::log:
            if (log_folders({need}).empty()) {
                return std::nullopt;
            }
            return system.stat(need.value).exists ? unless_open(system, need, user, need.value, Use::write)
                                                  : examine_folder(system, need, user, folder_of(need.value));
        }
    } catch (const Failure& failure) {
        auto unknown = failure.diagnostics[0];
        unknown.summary = fmt::format("{} could not be checked. {}", need.text(), unknown.summary);
        unknown.severity = Severity::warning;
        return unknown;
    }
    return std::nullopt;
}

} // namespace slurmwright
