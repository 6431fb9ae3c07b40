#include "cluster/plan/host_files.hpp"

#include "cluster/plan/target.hpp"
#include "slurm/hostlist.hpp"

namespace slurmwright {
namespace {

std::string path_on(const Aim& aim, const Observation& seen, const std::string& name) {
    return config_path(seen.local.path.empty() ? aim.state.run.conf_path : seen.local.path, name);
}

// The name under which the configuration knows this path of the host.
std::string name_on(const Aim& aim, const Observation& seen, const std::string& path) {
    const auto name = std::string(split(path, '/').back());
    const auto& config = aim.target.after;
    return path == seen.local.path                                           ? slurm_conf
           : config.files.contains(path) || path_on(aim, seen, name) != path ? path
                                                                             : name;
}

FileState declared_file(const std::string& content, const FileAccess& access) {
    return {.rule = FileRule::site_file, .content = content, .access = access};
}

// Works out one host's files. Where they differ from the controller's, `differences_` says how.
class FileChooser {
public:
    FileChooser(const Aim& aim, const Observation& seen, bool has_gres, Findings& findings)
        : aim_(aim), seen_(seen), has_gres_(has_gres), findings_(findings) {}

    HostFiles choose() {
        const auto delivery = delivery_of(aim_, seen_);
        reads_copies_ = (delivery == Delivery::copied || delivery == Delivery::shared) && !is_controller_;
        for (const auto& [name, body] : seen_.hosts[0] == aim_.state.decider ? Files{} : after_.files) {
            if (name.starts_with('/') && contains(aim_.target.owned, name)) {
                files_.wanted.files[name] = declared_file(body, access_of(name));
            } else if (is_controller_ || !after_.reads(name) || name == "job_submit.lua") {
                continue;
            } else if (reads_copies_ ||
                       (delivery == Delivery::served && (name.starts_with('/') || keeps_retired_copy(aim_, seen_)))) {
                choose_copy(name, body);
            }
        }
        if (reads_copies_) {
            choose_for_others();
        }
        choose_own();
        if (delivery == Delivery::served) {
            refuse_to_lose_devices();
        }
        note_changed_meanings();
        files_.config = &Config::of(with_differences());
        return std::move(files_);
    }

private:
    [[nodiscard]] FileAccess access_of(const std::string& name) const {
        return aim_.going_back() || aim_.target.narrowed ? FileAccess{} : lookup(aim_.target.access, name);
    }

    [[nodiscard]] bool is_blank() const {
        const auto& path = seen_.local.path;
        return !(aim_.going_back() && seen_.previous.files.contains(path) ? seen_.previous : seen_).file(path).exists;
    }

    // Whether the host's file is a copy of the controller's, and not one of its own.
    [[nodiscard]] bool follows_controller(const std::string& name) const {
        const auto& had = aim_.target.before.files;
        const auto path = path_on(aim_, seen_, name);
        const auto& file = seen_.file(path);
        return (seen_.copies.contains(path) && (!file.exists || file.digest == seen_.copies.at(path))) ||
               (had.contains(name) && file.digest == digest(had.at(name))) ||
               (had.contains(name) ? lookup(seen_.local.meanings, name) == config_file_digest(name, had.at(name))
                                   : !seen_.local.meanings.contains(name));
    }

    [[nodiscard]] bool says_nothing(const std::string& name) const {
        return name == gres_conf ? !has_gres_ : name == cgroup_conf && after_.cgroup.empty();
    }

    void keep_as_it_is(const std::string& name) {
        if (contains(slurmd_digest_files, name)) {
            differences_[name] = lookup(seen_.local.texts, name);
        }
    }

    void choose_copy(const std::string& name, const std::string& body) {
        const auto path = path_on(aim_, seen_, name);
        const bool is_main = name == slurm_conf || contains(after_.includes, name);
        const bool is_same = seen_.file(path).digest == digest(body) ||
                             (!is_main && lookup(seen_.local.meanings, name) == config_file_digest(name, body));
        if (is_same && lookup(seen_.copies, path) != seen_.file(path).digest && !aim_.going_back() &&
            !is_controllers_file(aim_, seen_, path, name)) {
            files_.to_note.push_back(path);
        }
        if (!is_main && !is_blank()) {
            if (aim_.going_back()) {
                keep_as_it_is(name);
                return;
            }
            const bool is_declared = contains(aim_.target.owned, name) && !says_nothing(name);
            const bool is_needless = says_nothing(name) && !seen_.file(path).exists;
            if (is_same) {
                return;
            }
            if (is_needless || (!is_declared && !follows_controller(name))) {
                keep_as_it_is(name);
                return;
            }
        }
        files_.wanted.files[path] = {.rule = follows_controller(name) ? FileRule::copy : FileRule::first_copy,
                                     .content = body,
                                     .access = access_of(name)};
    }

    // The files that the host has and the controller lacks, and what a change did to those that need not be alike.
    void choose_for_others() {
        for (const auto& name : known_files) {
            const auto path = path_on(aim_, seen_, name);
            if (name == slurm_conf || files_.wanted.files.contains(path)) {
                continue;
            }
            if (aim_.going_back() && seen_.previous.files.contains(path)) {
                files_.wanted.files[path] = seen_.previous.file(path);
                keep_as_it_is(name);
            } else if (!after_.files.contains(name) && seen_.local.meanings.contains(name)) {
                if (aim_.going_back() || !follows_controller(name)) {
                    keep_as_it_is(name);
                } else if (!is_controllers_file(aim_, seen_, path, name)) {
                    files_.wanted.files[path] = {.rule = FileRule::set_aside, .reason = "the controller has none"};
                } else {
                    files_.must_reload = true;
                }
            }
        }
    }

    void choose_own() {
        for (const auto& [path, file] : own_files_of(aim_, seen_)) {
            const auto name = name_on(aim_, seen_, path);
            if (const auto why = why_not_own(path, name); !why.empty()) {
                findings_.error(fmt::format("{}files of {}", aim_.request.declaration.prefix,
                                            shortened(fold_hostlist(seen_.hosts))),
                                fmt::format("{} cannot differ from the controller's there, since {}.", path, why),
                                "Declare it for the controller. GRES can differ between nodegroups.");
            } else if (!aim_.going_back()) {
                files_.wanted.files[path] = declared_file(file.content, file.access);
                std::erase(files_.to_note, path);
                if (after_.reads(name)) {
                    differences_[name] = file.content;
                }
            } else if (seen_.previous.files.contains(path)) {
                auto& was = files_.wanted.files[path] = seen_.previous.file(path);
                was.access.mode = was.mode;
            } else {
                files_.wanted.files.erase(path);
            }
        }
    }

    [[nodiscard]] std::string why_not_own(const std::string& path, const std::string& name) const {
        if (name == slurm_conf || contains(after_.document.includes, name)) {
            return "every host must read the same slurm.conf";
        }
        if (after_.files.contains(name) && seen_.hosts[0] != aim_.state.decider && seen_.file(path).exists &&
            is_controllers_file(aim_, seen_, path, name)) {
            return "the two share that file";
        }
        return contains(known_files, name) && !reads_copies_ ? "its daemon reads the controller's" : "";
    }

    void refuse_to_lose_devices() {
        const auto& own = lookup(seen_.local.texts, gres_conf);
        const auto& slurmd = seen_.daemon(DaemonId::slurmd);
        if (slurmd.running && slurmd.reads_own_files && !aim_.going_back() && !has_gres_ &&
            !follows_controller(gres_conf) && contains(lower(own), "name=")) {
            findings_.add({.summary = fmt::format("Refused: {} would lose a gres.conf of its own.",
                                                  shortened(fold_hostlist(seen_.hosts))),
                           .cause = "a host that fetches its files reads only the controller's",
                           .remedy = "Declare those devices in the nodegroup's gres first.",
                           .kind = "refused"});
        }
    }

    void note_changed_meanings() {
        for (const auto& [path, file] : files_.wanted.files) {
            const auto name = name_on(aim_, seen_, path);
            const bool has_content = file.rule != FileRule::set_aside && file.rule != FileRule::as_it_was;
            files_.must_reload |=
                after_.reads(name) && name != slurm_conf && !contains(after_.document.includes, name) &&
                (has_content ? lookup(seen_.local.meanings, name) != config_file_digest(name, file.content)
                             : file.digest != seen_.file(path).digest);
        }
    }

    [[nodiscard]] Files with_differences() const {
        auto files = after_.files;
        for (const auto& [name, body] : reads_copies_ ? differences_ : Files{}) {
            files[name] = body;
            if (body.empty() && !seen_.local.texts.contains(name) &&
                !files_.wanted.files.contains(path_on(aim_, seen_, name))) {
                files.erase(name);
            }
        }
        return files;
    }

    const Aim& aim_;
    const Observation& seen_;
    bool has_gres_;
    Findings& findings_;
    const Config& after_ = aim_.target.after;
    bool is_controller_ = seen_.duties.has(DaemonId::slurmctld); // its configuration comes with its slurmctld
    bool reads_copies_ = false;
    HostFiles files_;
    Files differences_;
};

} // namespace

SiteFiles own_files_of(const Aim& aim, const Observation& seen) {
    const auto& declaration = aim.request.declaration;
    SiteFiles own;
    for (const auto& [name, file] : seen.own_files) {
        const bool is_common =
            declaration.texts.contains(name) && file.hosts.empty() &&
            // A served host gets the controller's, whatever a template makes of it on each host.
            ((!name.starts_with('/') && delivery_of(aim, seen) != Delivery::copied) || name == slurm_conf ||
             (declaration.texts.at(name) == file.content && lookup(declaration.access, name) == file.access));
        if (!is_common) {
            own[path_on(aim, seen, name)] = file;
        }
    }
    return own;
}

HostFiles wanted_host_files(const Aim& aim, const Observation& seen, bool has_gres, Findings& findings) {
    if (!aim.changes_files()) {
        return {.config = &Config::of(aim.target.after.files)};
    }
    return FileChooser(aim, seen, has_gres, findings).choose();
}

bool keeps_retired_copy(const Aim& aim, const Observation& seen) {
    return seen.file(seen.local.path).exists && !seen.duties.has(DaemonId::slurmctld) &&
           (aim.request.declaration.configless == true || seen.copies.contains(seen.local.path));
}

Steps retiring_steps(const Aim& aim, const Observation& seen) {
    if (aim.going_back() || !aim.changes_files() || delivery_of(aim, seen) != Delivery::served || seen.runs_jobs ||
        !keeps_retired_copy(aim, seen) || seen.stamps.contains(seen.local.path)) {
        return {};
    }
    return {{RetireCopy{seen.local.path}, "commands would prefer it to what the controller serves"}};
}

SharedWrites::SharedWrites(const Aim& aim) : aim_(aim) {}

SharedWrites::Sorted SharedWrites::sort(const Observation& seen, const Steps& steps) {
    Sorted sorted;
    for (auto step : steps) {
        auto* write = std::get_if<WriteFile>(&step.action);
        if (write == nullptr || write->is_secret || !seen.stamps.contains(write->path) ||
            seen.hosts[0] == aim_.state.decider) {
            sorted.own.push_back(std::move(step));
            continue;
        }
        const auto name = name_on(aim_, seen, write->path);
        const auto [claim, is_first] =
            claimed_.emplace(std::pair{write->path, seen.stamps.at(write->path)}, write->content);
        const bool by_controller = is_controllers_file(aim_, seen, write->path, name) &&
                                   lookup(aim_.target.after.files, name) == write->content.text();
        write->is_shared = true;
        if (by_controller || (!is_first && claim->second == write->content)) {
            sorted.awaited.push_back({AwaitFile{*write}, "another host writes it, on a shared file system"});
        } else {
            sorted.own.push_back(std::move(step));
        }
    }
    return sorted;
}

} // namespace slurmwright
