// Which hosts a backup is taken from.
#include "slurm/hostlist.hpp"
#include "upkeep/backup/plan_tasks.hpp"

namespace slurmwright::recovery {
namespace {

std::ptrdiff_t rank_as_controller(const HostSeen& host) {
    return std::ranges::find(host.controllers, host.hostname) - host.controllers.begin();
}

// The controllers share their state, so the first of them that runs will do.
const HostSeen& controller_to_save(const PlayHosts& hosts, const std::string& control_host) {
    const auto* named = hosts.find(control_host);
    std::vector<const HostSeen*> found;
    Strings clusters;
    for (const auto& host : hosts.seen) {
        const auto primary = named != nullptr ? named->hostname : short_name(control_host);
        if (contains(host.controllers, host.hostname) && !host.daemon(DaemonId::slurmctld).version.empty() &&
            (primary.empty() || contains(host.controllers, primary))) {
            found.push_back(&host);
            clusters.push_back(host.cluster);
        }
    }
    if (found.empty()) {
        throw Failure(hosts.lacks(
            "There is no controller to back up.",
            fmt::format("no host of the play has slurmctld, and a slurm.conf that names it{} as SlurmctldHost",
                        control_host.empty() ? "" : " and " + control_host),
            "Put the controller in the play. If its slurm.conf is not in /etc/slurm, set openhpc_slurm_conf_path."));
    }
    if (clusters = sorted_unique(clusters); clusters.size() > 1) {
        throw Failure(Diagnostic{.summary = "Refused: the play has the controllers of several clusters.",
                                 .cause = "they are " + prose_list(clusters),
                                 .remedy = "Choose one with slurm_hosts or openhpc_slurm_control_host.",
                                 .kind = "refused"});
    }
    return **std::ranges::min_element(found, {}, [](const HostSeen* host) {
        return std::pair(!host->daemon(DaemonId::slurmctld).running, rank_as_controller(*host));
    });
}

// AccountingStorageHost may be an address or an alias. The dump's host checks that it has this cluster's database.
const HostSeen& database_to_save(const PlayHosts& hosts, const HostSeen& controller) {
    const auto& name = controller.accounting_host;
    const auto* named = name == "localhost" || name == "127.0.0.1" ? &controller : hosts.find(name);
    if (named != nullptr && named->has_slurmdbd_conf) {
        return *named;
    }
    const auto runs = [](const HostSeen& host) { return host.daemon(DaemonId::slurmdbd).running; };
    if (std::ranges::count_if(hosts.seen, runs) == 1) {
        return *std::ranges::find_if(hosts.seen, runs);
    }
    throw Failure(hosts.lacks("Refused: the backup would lack the accounting database.",
                              fmt::format("no host of the play is {} and has a slurmdbd.conf", name),
                              "Put that host in the play, or set backup_database to false."));
}

} // namespace

bool HostSeen::is_called(const std::string& name) const {
    return host == name || hostname == short_name(name);
}

const HostSeen* PlayHosts::find(const std::string& name) const {
    const auto found = std::ranges::find_if(seen, [&](const HostSeen& host) { return host.is_called(name); });
    return found == seen.end() ? nullptr : &*found;
}

Diagnostic PlayHosts::lacks(std::string summary, std::string cause, std::string remedy) const {
    constexpr std::size_t most = 3;
    Strings evidence;
    for (const auto& [host, why] : lost) {
        evidence.push_back(fmt::format("{} could not be read: {}", host, shortened(join(words(why), " "))));
    }
    evidence.resize(std::min(evidence.size(), most));
    return {.summary = std::move(summary),
            .cause = std::move(cause),
            .evidence = evidence,
            .remedy = std::move(remedy),
            .kind = "refused"};
}

// The state comes first: slurmctld can start on a database that knows more than it does, but not on one that lacks the
// associations of its jobs.
TaskPlan plan_backup(const PlayHosts& hosts, const BackupSettings& settings) {
    TaskPlan plan;
    const auto save = [&](const HostSeen& host, DaemonId daemon, std::string_view what) {
        HostTask task{.action = Action::save,
                      .host = host.host,
                      .title = fmt::format("copy {} from {}", what, host.host),
                      .daemon = daemon,
                      .conf_path = host.conf_path,
                      .bin_dir = host.bin_dir};
        plan.tasks.push_back(task);
        task.action = Action::clean_up;
        task.title = "remove the copy from " + host.host;
        task.always = true;
        plan.tasks.push_back(task);
    };
    const auto& controller = controller_to_save(hosts, settings.control_host);
    save(controller, DaemonId::slurmctld, "the state, the configuration and the keys");
    if (!controller.accounting_host.empty() && settings.database) {
        save(database_to_save(hosts, controller), DaemonId::slurmdbd, "the accounting database");
    }
    return plan;
}

} // namespace slurmwright::recovery
