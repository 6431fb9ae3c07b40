#include "site.hpp"

#include "base/encoding.hpp"

namespace slurmwright::simulation {
namespace {

class Comparison {
public:
    Comparison(Cluster& cluster, const Site& site) : cluster_(cluster), site_(site), nodes_(site.nodes()) {}

    void compare(Machine& machine) {
        machine_ = &machine;
        if (const auto* munged = working(Program::munged)) {
            demand(*munged->key == site_.munge_key, "munged has another key");
        }
        demand(cluster_.text(machine, key_file) == site_.munge_key, "munge.key is another");
        const bool controls = contains(site_.controllers(), machine.name);
        for (const auto& [name, body] : site_.files) {
            if (name.starts_with('/') || controls) {
                demand(cluster_.text(machine, name.starts_with('/') ? name : conf_folder + "/" + name) == body,
                       "a declared file differs: ", name);
            }
        }
        if (machine.name == site_.database_host) {
            compare_slurmdbd();
        }
        if (controls) {
            compare_slurmctld();
        }
        if (contains(nodes_, machine.name) || (machine.name == "login" && !cluster_.release->execs)) {
            compare_slurmd();
        } else if (machine.name == "login") {
            if (const auto* sackd = working(Program::sackd)) {
                compare_settings(*sackd);
            }
        }
    }

    Strings found;

private:
    void demand(bool holds, std::string_view otherwise, std::string_view subject = "") {
        if (!holds) {
            found.push_back(fmt::format("on {}, {}{}", machine_->name, otherwise, subject));
        }
    }

    const Service* working(Program program) {
        const auto& service = (*machine_)[program];
        demand(service.listens(), "this does not run: ", service.name());
        demand(service.enabled, "this is not enabled: ", service.name());
        return service.listens() ? &service : nullptr;
    }

    void compare_slurmdbd() {
        if (const auto* slurmdbd = working(Program::slurmdbd)) {
            const auto& conf = *slurmdbd->loaded.conf;
            demand(slurmdbd->port == site_.database_port, "slurmdbd listens on another port");
            demand(conf.values == Conf::of(cluster_.text(*machine_, dbd_conf_file))->values,
                   "slurmdbd.conf is not what slurmdbd runs on");
            demand(conf["purgejobafter"] == lookup(site_.database_config, "PurgeJobAfter"),
                   "slurmdbd has another PurgeJobAfter");
        }
    }

    void compare_settings(const Service& service) {
        const auto& conf = *service.loaded.conf;
        for (const auto& [key, value] : site_.config) {
            const auto& live = cluster_.in_force(service, lower(key));
            demand(live == value, service.name() + " acts on another ", key);
        }
        for (const auto* key : {"JobSubmitPlugins", "MaxJobCount", "SlurmctldPort", "SlurmdPort"}) {
            demand(site_.config.contains(key) || conf[lower(key)].empty(), service.name() + " has an undeclared ", key);
        }
        demand(conf.accounting_port == (site_.database_host.empty() ? 0 : site_.database_port),
               "this has another accounting port: ", service.name());
        demand(conf.parsed.controllers == site_.controllers(), "this knows other controllers: ", service.name());
        const auto& served = lookup(*service.loaded.others, "acct_gather.conf");
        demand((served ? *served : "") == lookup(site_.files, "acct_gather.conf"),
               "this has another acct_gather.conf: ", service.name());
    }

    // Before 23.11 the set of nodes, and a slurmd's own cores, are those that the daemon started with.
    void compare_nodes(const Service& service) {
        const auto& daemon = service.name();
        auto declared = nodes_;
        if (site_.has_login_node && !cluster_.release->execs) {
            declared.emplace_back("login");
        }
        auto known = service.started_on->nodes;
        std::erase(known, "nonesuch");
        demand(known == declared, "this knows other nodes: ", daemon);
        for (const auto& name : site_.groups.at("extra")) {
            const bool is_fixed = name == machine_->name || service.program == Program::slurmctld;
            const auto* node = (is_fixed ? service.started_on : service.loaded.conf)->parsed.node(name);
            demand(node == nullptr || node->definition->geometry.total_cores() == site_.extra_cores,
                   daemon + " knows other cores of ", name);
        }
    }

    void compare_slurmctld() {
        const auto* slurmctld = working(Program::slurmctld);
        if (slurmctld == nullptr) {
            return;
        }
        const auto& conf = *slurmctld->loaded.conf;
        compare_settings(*slurmctld);
        compare_nodes(*slurmctld);
        demand(conf.values == Conf::of(cluster_.text(*machine_, conf_file))->values,
               "slurm.conf is not what slurmctld runs on");
        demand(slurmctld->port == conf.controller_port, "slurmctld listens on another port");
        demand((slurmctld->started_on->accounting_port != 0) == (conf.accounting_port != 0),
               "slurmctld has another accounting plugin");
        demand((machine_->name == "ctl") == (cluster_.scheduler.host == machine_->name),
               "the wrong controller is in charge");
        demand(conf.parsed.partitions.size() == site_.partitions.size(), "slurmctld has other partitions");
        for (const auto& [name, groups] : site_.partitions) {
            Strings members;
            for (const auto& group : groups) {
                append(members, site_.groups.at(group));
            }
            demand(lookup(conf.parsed.partitions, name).nodes == sorted_unique(members),
                   "slurmctld has other nodes in the partition ", name);
        }
        for (const auto& name : site_.groups.at("extra")) {
            const auto* node = conf.parsed.node(name);
            demand(node == nullptr || node->field("realmemory") == std::to_string(site_.extra_memory),
                   "slurmctld knows another RealMemory of ", name);
        }
    }

    void compare_slurmd() {
        const auto* slurmd = working(Program::slurmd);
        if (slurmd == nullptr) {
            return;
        }
        compare_settings(*slurmd);
        compare_nodes(*slurmd);
        const auto& conf = *slurmd->loaded.conf;
        demand(slurmd->port == conf.node_port, "slurmd listens on another port");
        demand(slurmd->option("--conf-server").empty() == (site_.configless == false),
               "slurmd gets its files otherwise");
        for (const auto& server : words(slurmd->option("--conf-server"), ",")) {
            demand(parse_integer(text_after(server, ":")).value_or(6817) == conf.controller_port,
                   "slurmd would fetch its files from another port");
        }
        const auto& node = lookup(cluster_.scheduler.nodes, machine_->name);
        demand(node.registered && !node.down && !node.invalid && !node.silent, "the node is not in working order");
    }

    Cluster& cluster_;
    const Site& site_;
    Strings nodes_;
    Machine* machine_ = nullptr;
};

} // namespace

Strings Site::nodes() const {
    Strings names;
    for (const auto& [group, members] : groups) {
        append(names, members);
    }
    std::ranges::sort(names);
    return names;
}

Strings Site::controllers() const {
    return has_backup_controller ? Strings{"ctl", "ctl2"} : Strings{"ctl"};
}

Strings Site::hosts() const {
    auto names = nodes();
    append(names, controllers());
    if (database_host == "db") {
        names.push_back(database_host);
    }
    if (has_login_node) {
        names.emplace_back("login");
    }
    return names;
}

Json Site::variables(const std::string& host, const Release& release) const {
    Json defaults{{"SlurmctldHost", "ctl"}};
    if (!database_host.empty()) {
        defaults["AccountingStorageType"] = "accounting_storage/slurmdbd";
        defaults["AccountingStorageHost"] = database_host;
        defaults["AccountingStoragePort"] = database_port;
    }
    Json options{{"cluster_name", "hpc"},
                 {"enable",
                  {{"control", contains(controllers(), host)},
                   {"batch", contains(nodes(), host)},
                   {"database", host == database_host},
                   {"runtime", true}}},
                 {"slurm_control_host", "ctl"},
                 {"slurm_backup_control_hosts", has_backup_controller ? Strings{"ctl2"} : Strings{}},
                 {"slurm_service_enabled", true},
                 {"slurm_service_started", true},
                 {"login_only_nodes", has_login_node ? "login" : ""},
                 {"login_sackd", release.execs},
                 {"slurm_conf_path", conf_file},
                 {"default_config", defaults},
                 {"config", config},
                 {"cgroup_config", {{"ConstrainCores", "yes"}}},
                 {"files", files},
                 {"job_maxtime", "60-0"},
                 {"ram_multiplier", 0.95},
                 {"munge_key_b64", to_base64(munge_key)},
                 {"on_busy", on_busy},
                 {"drain_timeout", 12},
                 {"group_names", host == "login" ? Strings{"login"} : Strings{}},
                 {"groups", {{"login", has_login_node ? Strings{"login"} : Strings{}}}}};
    for (const auto& [name, members] : groups) {
        const bool is_extra = name == "extra";
        options["groups"]["hpc_" + name] = members;
        options["nodegroups"].push_back(
            {{"name", name},
             {"ram_mb", is_extra ? extra_memory : 1000},
             {"node_params", {{"Sockets", 1}, {"CoresPerSocket", is_extra ? extra_cores : 2}, {"ThreadsPerCore", 1}}}});
        if (contains(members, host)) {
            options["group_names"].push_back("hpc_" + name);
        }
    }
    for (const auto& [name, members] : partitions) {
        options["partitions"].push_back(
            {{"name", name}, {"nodegroups", members}, {"default", name == "main" ? "YES" : "NO"}});
    }
    if (configless) {
        options["configless"] = *configless;
    }
    if (!database_host.empty()) {
        options["databases"][database_host] = {
            {"slurmdbd_host", database_host},     {"slurmdbd_port", database_port},
            {"slurmdbd_mysql_host", "localhost"}, {"slurmdbd_mysql_database", "slurm_acct_db"},
            {"slurmdbd_mysql_username", "slurm"}, {"slurmdbd_mysql_password", database_password},
            {"slurmdbd_config", database_config}};
    }
    return options;
}

Strings differences(Cluster& cluster, const Site& site, const Strings& hosts) {
    Comparison comparison(cluster, site);
    for (const auto& host : hosts) {
        comparison.compare(cluster[host]);
    }
    return comparison.found;
}

} // namespace slurmwright::simulation
