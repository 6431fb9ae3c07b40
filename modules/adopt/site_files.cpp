#include "adopt/site_files.hpp"

namespace slurmwright {
namespace {

Json file_entry(const FoundFile& file, const Strings& hosts = {}) {
    const auto& text = file.content.text();
    const auto names = words(file.owner, ":");
    Json entry = Json::object();
    if (!hosts.empty()) {
        entry["hosts"] = hosts;
    }
    if (file.mode != 0 && file.owner != "root:root") {
        entry.update({{"owner", names.at(0)}, {"group", names.at(1)}});
    }
    if (file.mode != 0 && file.mode != (text.starts_with("#!") ? 0755 : 0644)) {
        entry["mode"] = fmt::format("{:04o}", file.mode);
    }
    entry["content"] = text;
    return entry.size() == 1 ? Json(text) : entry;
}

class FileSorter {
public:
    FileSorter(const FoundCluster& found, const Roster& roster, Draft& draft)
        : found_(found), roster_(roster), draft_(draft) {}

    OwnFiles sort() {
        std::set<std::string> names{gres_conf, cgroup_conf};
        for (const auto& [name, host] : roster_.hosts) {
            std::ranges::for_each(host->files, [&](const auto& file) { names.insert(file.first); });
        }
        for (const auto& name : names) {
            if (contains(found_.config.includes, name) || stays_on_hosts(name)) {
                continue;
            }
            name.starts_with('/') ? sort_program(name) : sort_config_file(name);
        }
        return in_groups();
    }

private:
    bool stays_on_hosts(const std::string& name) {
        for (const auto& [host, found] : roster_.hosts) {
            if (const auto& why = lookup(found->files, name).stays_because;
                !why.empty() && name != gres_conf && name != cgroup_conf) {
                draft_.notes.push_back(fmt::format("{} stays on the hosts and is not managed, since {}.", name, why));
                return true;
            }
        }
        return false;
    }

    void sort_program(const std::string& path) {
        const auto& of_primary = lookup(primary_.files, path);
        const bool is_common = std::ranges::all_of(roster_.hosts, [&](const auto& host) {
            return host.second->files.contains(path) && host.second->files.at(path) == of_primary;
        });
        if (primary_.files.contains(path)) {
            draft_.variables["files"][path] =
                file_entry(of_primary, is_common ? Strings{} : Strings{found_.controller});
        }
        for (const auto& [name, host] : roster_.hosts) {
            if (!is_common && name != found_.controller && host->files.contains(path)) {
                own_[name][path] = host->files.at(path);
            }
        }
    }

    [[nodiscard]] bool reads_the_same(const std::string& name, const FoundHost& host, const std::string& node) const {
        const auto& own = lookup(host.files, name).content.text();
        const auto& config = found_.config;
        if (name == gres_conf) {
            return Config::of({{name, own}}).gres_lines(node) == config.gres_lines(node);
        }
        return config_file_digest(name, own) == config_file_digest(name, lookup(config.files, name));
    }

    void sort_config_file(const std::string& name) {
        const bool is_rendered = name == gres_conf || name == cgroup_conf || name == topology_conf;
        Strings differing;
        for (const auto& [node, host] : name == "job_submit.lua" ? Fields{} : roster_.host_of) {
            const auto* found = lookup(roster_.hosts, host);
            if (found == nullptr || !found->has_copies || !found->seen.duties.has(DaemonId::slurmd) ||
                found->seen.duties.has(DaemonId::slurmctld) || reads_the_same(name, *found, node) ||
                !lookup(found->files, name).stays_because.empty()) {
                continue;
            }
            differing.push_back(host);
            if (found->files.contains(name) || name != topology_conf) { // an empty one means what a missing one does
                own_[host][name] = lookup(found->files, name);
            }
        }
        if (!is_rendered && primary_.files.contains(name)) {
            draft_.variables["files"][name] = file_entry(primary_.files.at(name));
        }
        if (!differing.empty()) {
            draft_.notes.push_back(
                fmt::format("{} on {} differs from the controller's.", name, shortened(fold_hostlist(differing))));
        }
    }

    OwnFiles in_groups() {
        std::map<FoundFiles, Strings> alike;
        for (const auto& [host, files] : own_) {
            alike[files].push_back(host);
        }
        OwnFiles by_path;
        for (const auto& [files, hosts] : alike) {
            auto& variable = by_path[place_for(hosts)];
            for (const auto& [name, file] : files) {
                variable[name] = file_entry(file);
            }
        }
        return by_path;
    }

    std::string place_for(const Strings& hosts) {
        // The last such group, since the nodegroups come after those of the duties.
        const auto group = std::find_if(draft_.groups.rbegin(), draft_.groups.rend(),
                                        [&](const auto& each) { return each.second == hosts; });
        if (group != draft_.groups.rend() && !contains(group->first, "/")) {
            return "group_vars/" + group->first;
        }
        return hosts.size() == 1 && !contains(hosts[0], "/")
                   ? "host_vars/" + hosts[0]
                   : "group_vars/slurm_" + draft_.add_group("slurm_", "own_files", hosts);
    }

    const FoundCluster& found_;
    const Roster& roster_;
    Draft& draft_;
    const FoundHost& primary_ = *roster_.hosts.at(found_.controller);
    std::map<std::string, FoundFiles> own_; // by host
};

} // namespace

OwnFiles declare_site_files(const FoundCluster& found, const Roster& roster, Draft& draft) {
    return FileSorter(found, roster, draft).sort();
}

} // namespace slurmwright
