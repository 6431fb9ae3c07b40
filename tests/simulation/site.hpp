#pragma once

#include "base/json.hpp"
#include "cluster.hpp"

namespace slurmwright::simulation {

// An inventory and its variables.
struct Site {
    Fields config = {{"StateSaveLocation", "/var/lib/slurm/slurmctld"},
                     {"SlurmdSpoolDir", "/var/lib/slurm/slurmd"},
                     {"ProctrackType", "proctrack/linuxproc"},
                     {"TaskPlugin", "task/none"},
                     {"SchedulerType", "sched/backfill"},
                     {"SelectType", "select/cons_tres"},
                     {"SlurmUser", "slurm"},
                     {"SlurmctldTimeout", "300"},
                     {"ReturnToService", "2"},
                     {"KillWait", "30"}};
    std::map<std::string, Strings> groups = {{"main", {"c0", "c1"}}, {"extra", {"c2"}}};
    std::map<std::string, Strings> partitions = {{"main", {"main"}}, {"wide", {"extra", "main"}}};
    int extra_cores = 2; // of the nodes of the group "extra"
    int extra_memory = 1000;
    std::string munge_key = "The first munge key of the simulated cluster.";
    Files files = {};
    std::string database_host = {}; // empty without accounting
    int database_port = 6819;
    std::string database_password = "first password";
    Fields database_config = {};
    bool has_backup_controller = false;
    bool has_login_node = false;
    std::optional<bool> configless = {};
    std::string on_busy = "refuse";

    [[nodiscard]] Strings nodes() const;
    [[nodiscard]] Strings controllers() const;
    [[nodiscard]] Strings hosts() const;
    // The role's variables as this host sees them, under the names of the modules' options.
    [[nodiscard]] Json variables(const std::string& host, const Release& release) const;
};

// How these hosts differ from what the site declares, judged by the machines alone. Empty if it is live on all.
Strings differences(Cluster& cluster, const Site& site, const Strings& hosts);

} // namespace slurmwright::simulation
