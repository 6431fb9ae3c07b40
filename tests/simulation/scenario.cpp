#include "scenario.hpp"

namespace slurmwright::simulation {
namespace {

const std::string package_file = "/etc/slurm/plugstack.conf";
const std::string package_script = "/etc/slurm/prolog";

// One kind of change: what the cluster must be like beforehand, and what then happens to it and to its declaration.
struct Kind {
    std::string title;
    std::function<void(Scenario&)> change;
    std::function<void(Scenario&)> prepare = [](Scenario&) {};
};

void deploy(Scenario& scenario, const Site& site) {
    Circumstances calm;
    const Declared declared(site, *scenario.cluster.release);
    const auto report = Play(scenario.cluster, declared, {}, calm).finish();
    if (!report.green()) {
        scenario.cluster.harm.push_back("the play that sets the scene failed: " + report.text());
    }
    scenario.cluster.pass(10);
}

std::function<void(Scenario&)> sets(const std::string& key, const std::string& value, Ending ending = Ending::green) {
    return [=](Scenario& s) {
        s.after.config[key] = value;
        s.ending = ending;
    };
}

void with_accounting(Scenario& s) {
    s.before.database_host = s.cluster.random() % 2 == 0 ? "ctl" : "db";
}

void with_files(Scenario& s) {
    s.before.files = {{"plugstack.conf", "optional /usr/lib/site.so depth=10\n"},
                      {package_script, "#!/bin/sh\nsleep 10\n"},
                      {"acct_gather.conf", "EnergyIPMIFrequency=10\n"}};
}

void with_copies(Scenario& s) {
    s.before.configless = false;
}

void on_shared_volume(Scenario& s) {
    s.before.config["StateSaveLocation"] = "/shared/state";
}

void with_backup_controller(Scenario& s) {
    on_shared_volume(s);
    s.before.has_backup_controller = true;
}

void stop_daemon(Scenario& s, const std::string& host, Program program) {
    s.cluster.stop(s.cluster[host], s.cluster[host][program]);
    s.cluster.pass(1);
    s.is_healthy = false;
}

void remove_node(Scenario& s) {
    s.after.groups["main"] = {"c0"};
    s.ending = Ending::green_unless_busy;
}

// As after an upgrade of the packages: the schema, and the product's note of who last used it, are a release behind.
void age_database(Scenario& s) {
    stop_daemon(s, s.before.database_host, Program::slurmdbd);
    s.cluster.database.schema = s.cluster.release->older_schema;
    auto& body = s.cluster.file(s.cluster[s.before.database_host], "/var/lib/slurmwright/host.json")->body;
    auto record = Json::parse(*body);
    record.at("daemons").at("slurmdbd").at("version") = s.cluster.release->older_version;
    body = body_of(json_text(record));
    s.backup = Backup::works;
}

void lose_volume(Scenario& s) {
    stop_daemon(s, "ctl", Program::slurmctld);
    s.cluster["ctl"].mounted = false;
    s.ending = Ending::red_until_mended;
    s.mend = [](Cluster& cluster) { cluster["ctl"].mounted = true; };
}

const std::vector<Kind>& kinds() {
    static const std::vector<Kind> all{
        {"first deployment", [](Scenario&) {}, [](Scenario& s) { s.deployed = s.is_healthy = false; }},
        {"no change", [](Scenario& s) { s.restarts_nothing = true; }},
        {"a plain parameter",
         [](Scenario& s) {
             s.after.config["KillWait"] = "45";
             s.restarts_nothing = !s.before.has_backup_controller;
         }},
        {"a parameter that slurmctld reads at its start", sets("SchedulerType", "sched/builtin")},
        {"a parameter that slurmd reads at its start",
         sets("ProctrackType", "proctrack/pgid", Ending::green_unless_busy)},
        {"SlurmdSpoolDir", sets("SlurmdSpoolDir", "/var/lib/slurm/spool", Ending::green_unless_busy)},
        {"add a node", [](Scenario& s) { s.after.groups["extra"].emplace_back("c3"); }},
        {"remove a node", remove_node},
        {"a node returns",
         [](Scenario& s) {
             s.cluster.end_jobs();
             s.before.groups["main"] = {"c0"};
             s.admin_drains.erase("c1");
             deploy(s, s.before);
         }},
        {"add a partition", [](Scenario& s) { s.after.partitions["new"] = {"extra"}; }},
        {"remove a partition",
         [](Scenario& s) {
             s.after.partitions.erase("wide");
             s.ending = Ending::green_unless_busy;
         }},
        {"more cores",
         [](Scenario& s) {
             s.after.extra_cores = 4;
             s.ending = Ending::green_unless_busy;
         }},
        {"less memory", [](Scenario& s) { s.after.extra_memory = 900; }},
        {"SlurmctldPort", sets("SlurmctldPort", "6900", Ending::green_unless_busy)},
        {"SlurmdPort", sets("SlurmdPort", "6901", Ending::green_unless_busy)},
        {"a new munge key", [](Scenario& s) { s.after.munge_key = "The second munge key of the simulated cluster."; }},
        {"move the state",
         [](Scenario& s) {
             auto& folder = s.after.config["StateSaveLocation"];
             folder =
                 folder.starts_with("/shared") || s.cluster.random() % 2 == 0 ? "/shared/moved" : "/var/spool/moved";
             s.ending = Ending::green_unless_busy;
         }},
        {"add files over a package's",
         [](Scenario& s) {
             with_files(s);
             std::swap(s.before.files, s.after.files);
         }},
        {"change files",
         [](Scenario& s) {
             for (auto& [name, body] : s.after.files) {
                 body = replace_all(body, "10", "20");
             }
         },
         with_files},
        {"remove files", [](Scenario& s) { s.after.files.clear(); }, with_files},
        {"turn accounting on", [](Scenario& s) { s.after.database_host = s.cluster.random() % 2 == 0 ? "ctl" : "db"; },
         [](Scenario& s) { s.before.database_host.clear(); }},
        {"slurmdbd's port", [](Scenario& s) { s.after.database_port = 6919; }, with_accounting},
        {"slurmdbd.conf", [](Scenario& s) { s.after.database_config["PurgeJobAfter"] = "12months"; }, with_accounting},
        {"a busy database", [](Scenario& s) { s.cluster.database.busy = s.restarts_nothing = true; }, with_accounting},
        {"a conversion", age_database, with_accounting},
        {"a conversion with no backup command",
         [](Scenario& s) {
             age_database(s);
             s.backup = Backup::none;
         },
         with_accounting},
        {"a conversion whose backup fails",
         [](Scenario& s) {
             age_database(s);
             remove_node(s);
             s.backup = Backup::fails;
             s.ending = Ending::red_until_mended;
         },
         with_accounting},
        {"add a backup controller", [](Scenario& s) { s.after.has_backup_controller = true; },
         [](Scenario& s) {
             on_shared_volume(s);
             s.before.has_backup_controller = false;
         }},
        {"remove a node, with a backup controller", remove_node, with_backup_controller},
        {"a parameter under --limit",
         [](Scenario& s) {
             s.after.config["KillWait"] = "45";
             s.reach.limit = {"ctl", "c0"};
         },
         [](Scenario& s) { s.before.has_backup_controller = false; }},
        {"add a node under --limit",
         [](Scenario& s) {
             s.after.groups["extra"].emplace_back("c3");
             s.reach.limit = s.after.controllers();
             s.reach.limit.emplace_back("c3");
         }},
        {"a change that breaks slurmctld", sets("JobSubmitPlugins", "nosuch", Ending::red)},
        {"a change that breaks slurmctld, with slurmdbd's port",
         [](Scenario& s) {
             sets("JobSubmitPlugins", "nosuch", Ending::red)(s);
             s.after.database_port = 6919;
         },
         with_accounting},
        {"a change that breaks slurmctld, with a munge key and files",
         [](Scenario& s) {
             sets("JobSubmitPlugins", "nosuch", Ending::red)(s);
             s.after.munge_key = "The second munge key of the simulated cluster.";
             s.after.files[package_script] = "#!/bin/sh\necho site\n";
         }},
        {"a change that breaks slurmdbd",
         [](Scenario& s) {
             s.after.database_password = "wrong password";
             s.ending = Ending::red;
         },
         with_accounting},
        {"a change that breaks every slurmd", sets("ProctrackType", "proctrack/nosuch", Ending::red)},
        {"the playbook restart", [](Scenario& s) { s.reach.purpose = "restart"; }},
        {"the playbook restart, with a bad file on disk",
         [](Scenario& s) {
             auto& controller = s.cluster["ctl"];
             s.cluster.write(controller, conf_file,
                             s.cluster.text(controller, conf_file) + "JobSubmitPlugins=nosuch\n");
             s.reach.purpose = "restart";
             s.ending = Ending::red;
             s.is_healthy = false;
             s.restarts_nothing = true;
         }},
        {"stopped daemons",
         [](Scenario& s) {
             stop_daemon(s, "ctl", Program::slurmctld);
             stop_daemon(s, "c1", Program::slurmd);
             remove_node(s);
         }},
        {"a missing state volume", lose_volume, on_shared_volume},
        {"a missing state volume under --limit",
         [](Scenario& s) {
             lose_volume(s);
             s.reach.limit = {"ctl"};
         },
         on_shared_volume},
        {"become configless", [](Scenario& s) { s.after.configless = true; }, with_copies},
        {"give each host its copy", [](Scenario& s) { s.after.configless = false; },
         [](Scenario& s) { s.before.configless.reset(); }},
        {"give some hosts their copy, under --limit",
         [](Scenario& s) {
             s.after.configless = false;
             s.reach.limit = s.after.controllers();
             s.reach.limit.emplace_back("c0");
         },
         [](Scenario& s) { s.before.configless.reset(); }},
        {"a slow reconfigure",
         [](Scenario& s) {
             s.after.config["KillWait"] = "45";
             s.cluster.pace.reconfigure = 14;
         }},
        {"a slow save of the state",
         [](Scenario& s) {
             s.after.config["SlurmctldPort"] = "6900";
             s.ending = Ending::green_unless_busy;
             s.cluster.pace.saving = 100;
         },
         [](Scenario& s) { s.before.config["SlurmdTimeout"] = "900"; }},
        {"two plays, of which one drains",
         [](Scenario& s) {
             s.rival = s.before;
             s.after.on_busy = "drain";
             s.cluster.submit({.partition = "main", .required_node = "c1", .duration = 11});
             remove_node(s);
         }},
        {"two plays with two changes",
         [](Scenario& s) {
             s.rival = s.before;
             s.rival->partitions.erase("wide");
             s.after.config["SchedulerType"] = "sched/builtin";
         }},
    };
    return all;
}

void build_machines(Scenario& s) {
    using enum Program;
    auto& cluster = s.cluster;
    cluster.add_machine("ctl", {slurmctld, slurmdbd});
    cluster.add_machine("ctl2", {slurmctld});
    cluster.add_machine("db", {slurmdbd});
    cluster.add_machine("login", {cluster.release->execs ? sackd : slurmd});
    for (const auto* name : {"c0", "c1", "c2", "c3"}) {
        auto& machine = cluster.add_machine(name, {slurmd});
        cluster.write(machine, "/etc/default/slurmd", "SLURMD_OPTIONS=\"-M\"\n");
    }
    for (const auto* name : {"ctl", "ctl2"}) {
        auto& machine = cluster[name];
        cluster.put(machine, Volume::mount_point, {});
        cluster.write(machine, "/etc/fstab", cluster.text(machine, "/etc/fstab") + "nas:/hpc /shared nfs4 hard 0 0\n");
        machine.mounted = true;
    }
    cluster.volume.disk[Volume::mount_point] = {.owner = "slurm:slurm"};
    cluster.volume.disk["/shared/state"] = {.owner = "slurm:slurm", .mode = 0700};
    s.package_files = {{package_file, "include /etc/slurm/plugstack.conf.d/*.conf\n"},
                       {package_script, "#!/bin/sh\n# The package's own.\n"}};
    for (const auto& [path, body] : s.package_files) {
        cluster.write(cluster["ctl"], path, body);
    }
    cluster.pass(5);
}

void drain_as_admin(Scenario& s) {
    static const Strings reasons{"fan 2 is loud", "gres/gpu 3 has ECC errors", "Low RealMemory, see ticket 4711"};
    const auto name = s.before.nodes().at(s.cluster.random() % 3);
    auto& node = s.cluster.scheduler.nodes[name];
    node.drained = true;
    s.cluster.set_reason(node, reasons.at(s.cluster.random() % reasons.size()), "root");
    s.admin_drains[name] = node.reason;
}

} // namespace

std::size_t Scenario::seeds_per_round() {
    return 2 * kinds().size();
}

const std::string& Scenario::kind_of(std::size_t seed) {
    return kinds()[seed / 2 % kinds().size()].title;
}

Scenario Scenario::plain(const Release& release) {
    Scenario s{"no change", Cluster(release)};
    build_machines(s);
    deploy(s, s.before);
    return s;
}

Scenario Scenario::from_seed(std::size_t seed) {
    const auto& kind = kinds()[seed / 2 % kinds().size()];
    Scenario s{kind.title, Cluster(seed % 2 == 0 ? slurm_22_05 : slurm_24_11)};
    std::seed_seq spread{seed};
    s.cluster.random.seed(spread);
    const auto one_in = [&](unsigned count) { return s.cluster.random() % count == 0; };
    build_machines(s);
    if (one_in(4)) {
        with_accounting(s);
    }
    if (one_in(3)) {
        one_in(2) ? with_backup_controller(s) : on_shared_volume(s);
    }
    s.cluster.volume.squashes_root = one_in(2);
    s.before.has_login_node = one_in(5);
    s.before.on_busy = one_in(2) ? "drain" : "refuse";
    // A third of the kinds, and each of them in one of any three rounds.
    if ((seed / 2 % kinds().size() + seed / seeds_per_round()) % 3 == 2) {
        with_copies(s);
    }
    kind.prepare(s);
    s.after = s.before;
    if (s.deployed) {
        deploy(s, s.before);
        if (!one_in(3)) {
            drain_as_admin(s);
        }
        // A job that never ends stands in the way of many changes, so most clusters have none.
        if (one_in(3) || contains(kind.title, "volume")) {
            s.cluster.submit({.partition = one_in(2) ? "main" : "wide"});
        }
        s.cluster.pass(6);
    }
    kind.change(s);
    for (auto& machine : s.cluster.machines) {
        machine.journal.clear();
    }
    s.title = fmt::format("{} on {}", kind.title, s.cluster.release->series);
    return s;
}

void submit_at_random(Cluster& cluster) {
    constexpr std::size_t most_jobs = 4;
    const auto draw = cluster.random();
    // A drain keeps no job out of the queue, and the moment in which that matters is too short to be met by chance.
    for (const auto& [name, node] : cluster.scheduler.nodes) {
        if (draw % 50 == 1 && node.reason_user == "root" && cluster.now - node.reason_time < 0.2) {
            cluster.submit({.partition = "wide", .required_node = name, .duration = 2});
        }
    }
    if (draw % 40 != 0 || cluster.jobs.size() >= most_jobs) {
        return;
    }
    const auto choice = cluster.random();
    cluster.submit({.partition = choice % 2 == 0 ? "main" : "wide",
                    .required_node = choice / 2 % 8 == 0 ? fmt::format("c{}", choice / 16 % 4) : "",
                    .duration = static_cast<double>(2 + choice / 64 % 5)});
}

} // namespace slurmwright::simulation
