#include "upkeep/backup/look.hpp"

#include "cluster/observe/host.hpp"
#include "daemons/probe.hpp"
#include "daemons/unit_options.hpp"
#include "system/files.hpp"

#include <set>

namespace slurmwright::recovery {
namespace {

// Unlike Slurm's commands, this needs no configuration.
JobIds jobs_with_steps(System& system) {
    std::set<std::int64_t> ids;
    for (const auto& step : job_steps(system)) {
        if (const auto id = parse_integer(step.substr(0, step.find_first_of(".+")))) {
            ids.insert(*id);
        }
    }
    return {ids.begin(), ids.end()};
}

void note_configuration(System& system, const Config& config, HostSeen& seen) {
    seen.cluster = config.value("ClusterName");
    seen.controllers = config.controllers;
    if (config.uses_slurmdbd()) {
        const auto name = config.value("AccountingStorageHost");
        seen.accounting_host = name.empty() ? "localhost" : name;
    }
    seen.slurm_user = config.value("SlurmUser");
    seen.slurm_uid = system.user_id(seen.slurm_user).value_or(-1);
}

} // namespace

std::string conf_path_of(const HostTask& task) {
    return task.conf_path.empty() ? default_conf_path : task.conf_path;
}

HostSeen look_at_host(System& system, const HostTask& task) {
    HostSeen seen{
        .host = task.host, .hostname = system.hostname(), .conf_path = task.conf_path, .bin_dir = task.bin_dir};
    const auto conf_path = conf_path_of(task);
    auto in_use = conf_path;
    const auto units = system.read_units(daemon_units());
    for (const auto id : {DaemonId::slurmdbd, DaemonId::slurmctld, DaemonId::slurmd}) {
        const Daemon daemon(system, id, {.conf_path = conf_path}, units.at(name_of(id)));
        if (daemon.unit.loaded) {
            seen.daemons[id] = {daemon.version(), daemon.unit.running()};
        }
        if (id == DaemonId::slurmd && daemon.unit.running()) {
            seen.node = option_value(daemon.arguments(), "-N");
            in_use = daemon.conf_path();
        }
    }
    // A controller that is also a node goes by its own file.
    for (const auto& path : {conf_path, in_use}) {
        const auto& config = Config::settings_of(read_config_files(system, path));
        if (!config.empty() && (path == in_use || contains(config.controllers, seen.hostname))) {
            note_configuration(system, config, seen);
            break;
        }
    }
    seen.has_slurmdbd_conf = system.stat(config_path(conf_path, slurmdbd_conf)).exists;
    for (const auto& path : {munge_key_path, config_path(conf_path, slurm_key)}) {
        if (const auto key = path_state(system, path); key.exists) {
            seen.keys[path.substr(path.rfind('/') + 1)] = key.digest;
        }
    }
    seen.jobs = jobs_with_steps(system);
    return seen;
}

JobList list_jobs(const SlurmClient& client) {
    JobList list{.known = true};
    std::set<std::string> owners;
    for (const auto& job : client.queue().jobs) {
        job.is_allocated() ? list.running.push_back({job.number, job.nodes}) : list.pending.push_back(job.number);
        owners.insert(job.asks->user);
    }
    for (const auto& owner : owners) {
        if (const auto uid = client.system().user_id(owner)) {
            list.users[owner] = *uid;
        }
    }
    return list;
}

} // namespace slurmwright::recovery
