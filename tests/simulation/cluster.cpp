#include "cluster.hpp"

namespace slurmwright::simulation {

std::string Service::option(std::string_view name) const {
    std::string value;
    for (std::size_t i = 0; i < arguments.size(); ++i) {
        if (arguments[i] == name && i + 1 < arguments.size()) {
            value = arguments[i + 1];
        } else if (arguments[i].starts_with(name) && arguments[i][name.size()] == '=') {
            value = arguments[i].substr(name.size() + 1);
        }
    }
    return value;
}

// As Debian's packages leave it.
Machine& Cluster::add_machine(const std::string& name, const std::vector<Program>& installed) {
    auto& machine = machines.emplace_back(Machine{name});
    for (const auto* folder : {"/etc/slurm", "/etc/default", "/etc/systemd/system", "/run", "/tmp", "/var/spool"}) {
        put(machine, folder, {});
    }
    put(machine, "/etc/munge", {.owner = "munge:munge", .mode = 0700});
    for (const auto* folder :
         {"/var/lib/slurm", "/var/lib/slurm/slurmctld", "/var/lib/slurm/slurmd", "/var/log/slurm"}) {
        put(machine, folder, {.owner = "slurm:slurm"});
    }
    put(machine, key_file, {body_of("The key that the package made on the host " + name), "munge:munge", 0600});
    put(machine, "/etc/fstab", {body_of("/dev/vda / ext4 defaults 0 1\n"), "root:root", 0644});
    for (const auto program : programs) {
        auto& service = machine[program];
        service.program = program;
        service.installed = program == Program::munged || contains(installed, program);
        if (service.installed) {
            const bool demands = program == Program::slurmctld || (program == Program::slurmd && !release->execs);
            const auto condition = program == Program::slurmdbd ? dbd_conf_file : demands ? conf_file : "";
            put(machine, fmt::format("/lib/systemd/system/{}.service", service.name()),
                {body_of(condition.empty() ? "[Unit]\n" : "[Unit]\nConditionPathExists=" + condition + "\n"),
                 "root:root", 0644});
        }
    }
    reload_units(machine);
    machine[Program::munged].enabled = true;
    start(machine, machine[Program::munged]);
    return machine;
}

Machine* Cluster::find(const std::string& name) {
    const auto found = std::ranges::find(machines, name, &Machine::name);
    return found == machines.end() ? nullptr : &*found;
}

void Cluster::pass(double seconds) {
    const double end = now + seconds;
    while (true) {
        Machine* where = nullptr;
        Service* next = nullptr;
        double soonest = never;
        for (auto& machine : machines) {
            for (auto& service : machine.services) {
                if (const auto time = std::min(service.due, service.kill_at); time < soonest) {
                    std::tie(where, next, soonest) = std::tuple(&machine, &service, time);
                }
            }
        }
        if (soonest > end) {
            break;
        }
        now = std::max(now, soonest);
        if (next->kill_at <= now) {
            signal(*where, *next, "KILL");
        } else {
            next->due = never;
            act(*where, *next);
        }
    }
    now = end;
}

Disk& Cluster::disk_of(Machine& machine, const std::string& path) {
    return machine.mounted && is_within(path, Volume::mount_point) ? volume.disk : machine.disk;
}

File* Cluster::file(Machine& machine, const std::string& path) {
    auto& disk = disk_of(machine, path);
    const auto found = disk.find(path);
    return found == disk.end() ? nullptr : &found->second;
}

const std::string& Cluster::text(Machine& machine, const std::string& path) {
    static const std::string none;
    const auto* found = file(machine, path);
    return found != nullptr && found->body ? *found->body : none;
}

void Cluster::put(Machine& machine, const std::string& path, File file) {
    disk_of(machine, path)[path] = std::move(file);
    for (auto above = parent_of(path); disk_of(machine, above).try_emplace(above).second;) {
        above = parent_of(above);
    }
}

void Cluster::write(Machine& machine, const std::string& path, std::string content, const std::string& owner,
                    int mode) {
    put(machine, path, {body_of(std::move(content)), owner, mode, now});
}

Strings Cluster::names_in(Machine& machine, const std::string& folder) {
    Strings names;
    const auto prefix = folder.ends_with('/') ? folder : folder + "/";
    const auto& disk = disk_of(machine, folder);
    for (auto entry = disk.upper_bound(prefix); entry != disk.end() && entry->first.starts_with(prefix); ++entry) {
        if (entry->first.find('/', prefix.size()) == std::string::npos) {
            names.push_back(entry->first.substr(prefix.size()));
        }
    }
    return names;
}

} // namespace slurmwright::simulation
