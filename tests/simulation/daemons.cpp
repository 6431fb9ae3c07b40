// munged, slurmdbd, slurmd and sackd.
#include "cluster.hpp"

namespace slurmwright::simulation {

void Cluster::act(Machine& machine, Service& service) {
    if (service.activity == Activity::stopping) {
        if (service.program == Program::slurmctld && scheduler.host == machine.name) {
            save_state(machine, *service.loaded.conf);
        }
        exit(machine, service, "exit status 0");
    } else if (service.program == Program::munged) {
        start_munged(machine, service);
    } else if (service.program == Program::slurmdbd) {
        start_slurmdbd(machine, service);
    } else if (service.activity == Activity::starting) {
        service.program == Program::slurmctld ? start_slurmctld(machine, service) : start_node_daemon(machine, service);
    } else if (service.activity == Activity::rereading) {
        service.activity = Activity::serving;
        service.due = now + 0.01;
        service.program == Program::slurmctld ? reread_slurmctld(machine, service)
                                              : reread_node_daemon(machine, service);
    } else if (service.program == Program::slurmctld) {
        tend_slurmctld(machine, service);
    } else if (service.program == Program::slurmd) {
        register_node(machine, service);
    }
}

void Cluster::log(Machine& machine, const Service& service, const std::string& record) {
    const auto program = service.program == Program::munged  ? "munged"
                         : service.program == Program::sackd ? "slurmd"
                                                             : service.name();
    machine.journal.push_back({now, service.program, release->recorded(program + "-" + record + ".log")});
}

void Cluster::die(Machine& machine, Service& service, const std::string& record) {
    log(machine, service, record);
    exit(machine, service, "exit status 1");
}

void Cluster::retry(Machine& machine, Service& service, const std::string& record, double seconds) {
    if (!std::exchange(service.waits, true)) {
        log(machine, service, record);
    }
    service.due = now + seconds;
}

void Cluster::serve(Service& service, const Loaded& loaded, int port) {
    service.activity = Activity::serving;
    service.waits = false;
    service.kill_at = never;
    service.loaded = loaded;
    service.started_on = loaded.conf;
    service.port = port;
    service.boot_time = now;
}

void Cluster::reread(Service& service, Loaded pushed) {
    const bool can = service.program != Program::munged && service.program != Program::slurmdbd;
    if (can && service.listens()) {
        service.activity = Activity::rereading;
        service.pushed = std::move(pushed);
        service.due = now + (service.program == Program::slurmctld ? pace.reconfigure : 0.02);
    }
}

const std::string& Cluster::in_force(const Service& service, const std::string& key) const {
    const auto& start_keys = service.program == Program::slurmctld ? controller_start_keys : node_start_keys;
    return (*(contains(start_keys, key) ? service.started_on : service.loaded.conf))[key];
}

bool Cluster::share_key(const Machine& one, const Machine& other) {
    const auto& ours = one[Program::munged];
    const auto& theirs = other[Program::munged];
    return ours.listens() && theirs.listens() && *ours.key == *theirs.key;
}

Loaded Cluster::read_configuration(Machine& machine, const std::string& folder) {
    const auto* main = file(machine, folder + "/slurm.conf");
    if (main == nullptr) {
        return {};
    }
    std::map<std::string, Body> others;
    for (const auto* name : {"acct_gather.conf", "cgroup.conf", "gres.conf", "mpi.conf", "plugstack.conf",
                             "job_container.conf", "topology.conf"}) {
        if (const auto* other = file(machine, folder + "/" + name)) {
            others[name] = other->body;
        }
    }
    return {Conf::of(*main->body), std::make_shared<const std::map<std::string, Body>>(std::move(others))};
}

void Cluster::start_munged(Machine& machine, Service& service) {
    const auto* key = file(machine, key_file);
    if (key == nullptr) {
        die(machine, service, "key-missing");
    } else if ((key->mode & 0066) != 0) {
        die(machine, service, "key-mode");
    } else if (!key->belongs_to("munge")) {
        die(machine, service, "key-owner");
    } else if (key->body->size() < 32) {
        die(machine, service, "key-too-short");
    } else {
        service.key = key->body;
        serve(service, {}, 0);
    }
}

Machine* Cluster::accounting_for(const Machine& client, const Conf& conf) {
    const auto& host = conf["accountingstoragehost"];
    auto* server = find(host.empty() || host == "localhost" ? client.name : host);
    const bool answers = server != nullptr && (*server)[Program::slurmdbd].listens() &&
                         (*server)[Program::slurmdbd].port == conf.accounting_port && share_key(client, *server);
    return answers ? server : nullptr;
}

void Cluster::start_slurmdbd(Machine& machine, Service& service) {
    const auto* source = file(machine, dbd_conf_file);
    if (service.activity == Activity::starting && !service.waits) {
        if (source == nullptr) {
            return die(machine, service, "config-missing");
        }
        service.loaded = {Conf::of(*source->body)};
        if (source->mode != 0600) {
            return die(machine, service, "config-mode");
        }
        if (!source->belongs_to("slurm")) {
            return die(machine, service, "config-owner");
        }
        if (release->execs && !machine[Program::munged].listens()) {
            return die(machine, service, "munge-stopped");
        }
    }
    const auto& conf = *service.loaded.conf;
    if (conf["dbdhost"] != machine.name && conf["dbdhost"] != "localhost") {
        return die(machine, service, "not-the-dbd-host");
    }
    if (conf["storagepass"] != database.password) {
        return retry(machine, service, "wrong-password", 5);
    }
    if (service.activity == Activity::starting && database.schema != 0 && database.schema < release->schema) {
        const bool has_dump = std::ranges::any_of(machine.disk, [&](const auto& file) {
            return file.first.ends_with("-database.sql.gz") &&
                   *file.second.body == fmt::format("schema {}", database.schema);
        });
        if (!database.backed_up && !has_dump) {
            harm.emplace_back("the database was converted without a backup");
        }
        machine.journal.push_back({now, service.program, "pre-converting job table for hpc\n"});
        service.activity = Activity::converting;
        service.waits = true; // the database server does the work
        service.due = now + pace.conversion;
        return;
    }
    database.schema = release->schema;
    log(machine, service, "healthy");
    serve(service, service.loaded, conf.number("dbdport", 6819));
}

Machine* Cluster::controller_at(const Strings& hosts, int port) {
    auto* machine = in_charge();
    const bool answers = machine != nullptr && contains(hosts, machine->name) &&
                         (*machine)[Program::slurmctld].listens() && (*machine)[Program::slurmctld].port == port;
    return answers ? machine : nullptr;
}

void Cluster::keep_served_files(Machine& machine, const Loaded& loaded) {
    std::erase_if(machine.disk, [](const auto& entry) { return is_within(entry.first, served_folder); });
    write(machine, served_folder + "/slurm.conf", loaded.conf->text);
    for (const auto& [name, body] : *loaded.others) {
        put(machine, served_folder + "/" + name, {body, "root:root", 0644, now});
    }
}

void Cluster::start_node_daemon(Machine& machine, Service& service) {
    const auto cannot_fetch = [&](const std::string& record) {
        release->execs ? retry(machine, service, record, 10) : die(machine, service, record);
    };
    if (release->execs && !machine[Program::munged].listens()) {
        return die(machine, service, "munge-stopped");
    }
    const auto servers = words(service.option("--conf-server"), ",");
    if (!servers.empty()) {
        Machine* controller = nullptr;
        for (const auto& server : servers) {
            const auto port = parse_integer(text_after(server, ":")).value_or(6817);
            auto* found = controller_at({server.substr(0, server.find(':'))}, static_cast<int>(port));
            controller = found != nullptr ? found : controller;
        }
        if (controller == nullptr) {
            return cannot_fetch("no-controller-configless");
        }
        if (!share_key(machine, *controller)) {
            return cannot_fetch("wrong-munge-key-configless");
        }
        const auto& served = (*controller)[Program::slurmctld].loaded;
        if (!contains((*served.conf)["slurmctldparameters"], "enable_configless")) {
            return cannot_fetch("configless-disabled");
        }
        keep_served_files(machine, served);
    }
    const auto loaded = read_configuration(machine, servers.empty() ? conf_folder : served_folder);
    if (loaded.conf == nullptr) {
        return cannot_fetch("no-controller-configless");
    }
    if (service.program == Program::sackd) {
        return serve(service, loaded, 0);
    }
    if (!contains(loaded.conf->nodes, machine.name)) {
        return die(machine, service, "unknown-node-name");
    }
    if (loaded.conf->lacks_plugin("proctracktype")) {
        return die(machine, service, "proctrack-plugin-missing");
    }
    if (loaded.conf->lacks_plugin("taskplugin")) {
        return die(machine, service, "task-plugin-missing");
    }
    serve(service, loaded, loaded.conf->node_port);
    register_node(machine, service);
}

void Cluster::reread_node_daemon(Machine& machine, Service& service) {
    if (service.forgotten && !release->execs) {
        return exit(machine, service, "signal 11");
    }
    const bool fetches = !service.option("--conf-server").empty();
    if (fetches && service.pushed.conf != nullptr) {
        keep_served_files(machine, service.pushed);
    }
    const auto loaded = read_configuration(machine, fetches ? served_folder : conf_folder);
    const bool is_node = service.program == Program::slurmd;
    if (loaded.conf == nullptr || loaded.conf->malformed || (is_node && !contains(loaded.conf->nodes, machine.name))) {
        log(machine, service, "reconfigure-with-unknown-key");
        return release->execs ? void() : exit(machine, service, "exit status 1");
    }
    if (is_node && release->execs) {
        if (loaded.conf->lacks_plugin("proctracktype") || loaded.conf->lacks_plugin("taskplugin")) {
            return log(machine, service,
                       loaded.conf->lacks_plugin("taskplugin") ? "task-plugin-missing" : "proctrack-plugin-missing");
        }
        service.pid = ++counter;
        service.boot_time = now;
    }
    service.started_on = release->execs ? loaded.conf : service.started_on;
    service.loaded = loaded;
    service.registered = false;
    ++service.rereads;
    if (is_node) {
        register_node(machine, service);
    }
}

void Cluster::register_node(Machine& machine, Service& service) {
    if (service.registered) {
        return;
    }
    const auto& conf = *service.loaded.conf;
    auto* controller = controller_at(conf.parsed.controllers, conf.controller_port);
    if (controller == nullptr || !share_key(machine, *controller) || !scheduler.nodes.contains(machine.name)) {
        return retry(machine, service, controller == nullptr ? "no-controller" : "wrong-munge-key", 1);
    }
    service.registered = true;
    service.forgotten = false;
    service.waits = false;
    const auto& theirs = *(*controller)[Program::slurmctld].loaded.conf;
    lose_jobs([&](const QueuedJob& job) {
        return job.node == machine.name && job.spool != conf["slurmdspooldir"] ? "missing from batch node" : "";
    });
    auto& node = scheduler.nodes.at(machine.name);
    node.registered = true;
    node.silent = false;
    node.answered_at = now;
    node.slurmd_started = service.boot_time;
    const auto* declared = theirs.parsed.node(machine.name);
    const bool lacks_memory = parse_integer(declared->field("realmemory")).value_or(1) > machine.memory_mb;
    node.invalid = lacks_memory || declared->definition->geometry.total_threads() > machine.cores;
    if (node.invalid && !node.drained) {
        node.drained = true;
        set_reason(node, lacks_memory ? "Low RealMemory" : "Low socket*core*thread count", "slurm");
        log(*controller, (*controller)[Program::slurmctld], lacks_memory ? "low-real-memory" : "low-cpus");
    }
    if (const auto returns = theirs.number("returntoservice", 0);
        node.down && (returns == 2 || (returns == 1 && node.reason == "Not responding"))) {
        node.down = false;
        if (!node.drained) {
            set_reason(node, "", "");
        }
    }
}

} // namespace slurmwright::simulation
