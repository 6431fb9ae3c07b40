#include "daemons/config_files.hpp"

#include "base/diagnostic.hpp"
#include "system/files.hpp"

namespace slurmwright {

Files read_config_files(System& system, const std::string& conf_path, const Strings& also) {
    Strings names{slurm_conf};
    for (const auto& name : system.list(folder_of(conf_path))) {
        if (contains(known_files, name)) {
            names.push_back(name);
        }
    }
    append(names, also);
    Files files;
    for (const auto& name : sorted_unique(std::move(names))) {
        if (auto body = read_file(system, config_path(conf_path, name))) {
            files[name] = std::move(*body);
        }
    }
    read_includes(system, files, conf_path);
    return files;
}

void read_includes(System& system, Files& files, const std::string& conf_path) {
    for (const auto& top : {slurm_conf, gres_conf, cgroup_conf}) {
        for (std::size_t known = 0; known != files.size() && contains(lower(lookup(files, top)), "include");) {
            known = files.size();
            for (const auto& name : parse_document(files, top).includes) {
                if (auto body = files.contains(name) ? std::nullopt : read_file(system, config_path(conf_path, name))) {
                    files[name] = std::move(*body);
                }
            }
        }
    }
}

Config local_config(System& system, const std::string& conf_path) {
    for (const auto& path : {conf_path, served_conf_path}) {
        if (Config config(read_config_files(system, path)); !config.empty()) {
            return config;
        }
    }
    throw Failure(Diagnostic{.summary = "There is no slurm.conf on {hosts}.",
                             .cause = fmt::format("neither {} nor {} exists", conf_path, served_conf_path),
                             .remedy = "Run this on the controller, or start slurmd or sackd first.",
                             .kind = "no_config_source"});
}

} // namespace slurmwright
