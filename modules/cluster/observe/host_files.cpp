#include "cluster/observe/host_files.hpp"

#include "base/encoding.hpp"
#include "cluster/observe/facts_file.hpp"
#include "cluster/observe/records.hpp"
#include "daemons/config_files.hpp"
#include "slurm/accounting.hpp"
#include "system/files.hpp"

namespace slurmwright {
namespace {

// Commands may also get their configuration from a daemon that is no duty of this host, or through DNS.
bool needs_a_copy(System& system, const std::string& path, const Observation& seen) {
    if (!seen.duties.runtime || !seen.duties.started || system.find_program("sbatch").empty()) {
        return false;
    }
    return system.stat(path).exists || seen.copies.contains(path) ||
           (!system.stat(served_conf_path).exists &&
            !contains(system.run({{"srun"}, Seconds(2)}).err, "No command given"));
}

// Returns the names of its files.
Strings observe_local_config(System& system, const std::string& path, Observation& seen) {
    const bool is_controller = seen.duties.has(DaemonId::slurmctld);
    if (!seen.duties.bring_config() && !needs_a_copy(system, path, seen)) {
        return {};
    }
    auto& local = seen.local = {path};
    const auto& config = Config::of(read_config_files(system, path),
                                    is_controller ? Config::Depth::settings : Config::Depth::everything);
    Strings names{slurm_conf};
    for (const auto& [name, body] : config.files) {
        names.push_back(name);
        if (!is_controller && !config.empty()) {
            local.meanings[name] = config_file_digest(name, body);
        }
    }
    local.settings = config.settings_without_secrets();
    if (is_controller || config.empty()) {
        return names;
    }
    local.digest = LoadedConfigs::of(config.files, newest_known).node("").digest;
    for (const auto& name : slurmd_digest_files) {
        const auto file = config_path(path, name);
        if (const auto& was = seen.previous.file(file); was.exists) {
            local.texts[name] = kept_content(system, file, was);
        } else if (!seen.previous.files.contains(file) && config.files.contains(name)) {
            local.texts[name] = config.files.at(name);
        }
    }
    return names;
}

// The files that the configuration may name on a host, as opposed to its keys.
void observe_config_files(System& system, const ObserveRequest& request, const std::string& local_path,
                          Observation& seen) {
    auto names = observe_local_config(system, local_path, seen);
    append(names, request.watch);
    append(names, seen.site_files);
    for (const auto& [path, digest] : seen.copies) {
        names.push_back(path);
    }
    // The controller's variables may declare what the configuration names by its path, though the host's do not.
    for (const auto& path : seen.local.path.empty() ? Strings{} : Strings{local_path, served_conf_path}) {
        const auto& config = Config::settings_of(read_config_files(system, path));
        append(names, site_programs(config));
        std::ranges::copy_if(config.includes, std::back_inserter(names),
                             [](const std::string& name) { return name.starts_with('/'); });
    }
    const auto mounts = read_mounts(system);
    const auto note_stamp = [&](const std::string& path) {
        if (may_be_shared(system, mounts, path)) {
            seen.stamps[path] = stamp_of(system, path);
        }
    };
    for (const auto& name : sorted_unique(names)) {
        const auto path = config_path(local_path, name);
        seen.files[path] = {path_state(system, path)};
        note_stamp(path);
    }
    for (const auto& name : seen.stamps.contains(local_path) ? known_files : Strings{}) {
        note_stamp(config_path(local_path, name));
    }
}

} // namespace

void observe_files(System& system, const ObserveRequest& request, const std::string& local_path, Observation& seen) {
    const auto look_at = [&](const Strings& paths, bool with_digest) {
        for (const auto& path : paths) {
            if (path.starts_with('/')) {
                seen.files[path] = {with_digest ? path_state(system, path) : system.stat(path)};
            }
        }
    };
    for (const auto& path : request.named) {
        seen.files[path].exists = system.stat(path).exists;
    }
    look_at(request.probe, false);
    seen.files["/etc"] = {system.stat("/etc")};
    observe_config_files(system, request, local_path, seen);
    Strings watched{config_path(request.conf_path, slurm_key)};
    for (const auto& [path, file] : seen.previous.files) {
        watched.push_back(path);
    }
    for (const auto& [id, daemon] : seen.daemons) {
        if (spec_of(id).source == Source::own_file && (request.with_secrets || id != DaemonId::slurmdbd)) {
            watched.push_back(config_path(request.conf_path, spec_of(id).own_file));
        }
    }
    if (seen.duties.has(DaemonId::slurmdbd) && request.with_secrets) {
        const auto text = read_file(system, config_path(request.conf_path, slurmdbd_conf)).value_or("");
        seen.slurmdbd_text = to_base64(text);
        watched.emplace_back(text_after(lookup(plain_settings(text), "authaltparameters"), "jwt_key=", ","));
    }
    look_at(watched, true);
    seen.facts = facts_on_disk(system);
}

std::string stamp_of(System& system, const std::string& path) {
    const auto file = system.stat(path);
    const auto holder = file.exists ? file : system.stat(folder_of(system.real_path(path)));
    return holder.exists ? fmt::format("{} {:.6f}", file.size, holder.modified) : "";
}

} // namespace slurmwright
