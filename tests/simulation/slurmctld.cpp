#include "cluster.hpp"

namespace slurmwright::simulation {
namespace {

constexpr double save_interval = 5;
constexpr std::string_view database_cluster_id = "401";

std::string state_head(const Release& release) {
    using namespace std::string_literals;
    return "\0\0\0\x11PROTOCOL_VERSION\0"s + static_cast<char>(release.protocol) + "\0\n"s;
}

// Only 24.11 has ids. Without a database the controller invents one.
std::string cluster_identity(const Release& release, const Conf& conf) {
    return release.execs
               ? fmt::format("{}|{}", conf["clustername"], conf.accounting_port != 0 ? database_cluster_id : "3928")
               : conf["clustername"];
}

} // namespace

// The record of the failure that keeps a new process from running on this configuration, or nothing.
std::string Cluster::obstacle_to(Machine& machine, const Conf& conf) {
    const auto& folder = conf["statesavelocation"];
    if (conf.malformed) {
        return "syntax-error";
    }
    if (release->execs && !machine[Program::munged].listens()) {
        return "munge-stopped";
    }
    if (!contains(conf.parsed.controllers, machine.name)) {
        return "not-a-controller";
    }
    if (file(machine, folder) == nullptr) {
        const auto* above = file(machine, parent_of(folder));
        if (above == nullptr || !above->belongs_to("slurm")) {
            return "state-folder-missing";
        }
        put(machine, folder, {.owner = "slurm:slurm", .modified = now});
    }
    if (!file(machine, folder)->belongs_to("slurm")) {
        return "state-folder-unwritable";
    }
    const auto& identity = text(machine, folder + "/clustername");
    if (!identity.empty() && identity.substr(0, identity.find('|')) != conf["clustername"]) {
        return "cluster-name-mismatch";
    }
    if (conf.lacks_plugin("jobsubmitplugins")) {
        return "job-submit-plugin-missing";
    }
    if (conf.lacks_plugin("selecttype")) {
        return "select-plugin-missing";
    }
    if (conf.accounting_port != 0 && accounting_for(machine, conf) == nullptr) {
        return file(machine, folder + "/last_tres") == nullptr ? "slurmdbd-stopped" : "";
    }
    if (conf.accounting_port != 0 && !identity.empty() && identity != cluster_identity(*release, conf)) {
        return "cluster-id-mismatch";
    }
    return "";
}

void Cluster::start_slurmctld(Machine& machine, Service& service) {
    const auto loaded = read_configuration(machine, conf_folder);
    const auto obstacle = loaded.conf == nullptr ? "config-missing" : obstacle_to(machine, *loaded.conf);
    if (obstacle == "slurmdbd-stopped" && release->execs) {
        service.kill_at = never;
        return retry(machine, service, obstacle, 2);
    }
    if (!obstacle.empty()) {
        return die(machine, service, obstacle);
    }
    serve(service, loaded, loaded.conf->controller_port);
    service.due = now + 0.01;
    if (loaded.conf->parsed.controllers[0] == machine.name) {
        take_over(machine);
    } else if (scheduler.host.empty()) {
        scheduler.last_seen = now;
    }
}

void Cluster::take_over(Machine& machine) {
    auto* other = in_charge();
    if (other != nullptr && share_key(machine, *other)) {
        save_state(*other, *(*other)[Program::slurmctld].loaded.conf);
    }
    scheduler = {.host = machine.name};
    restore_state(machine, *machine[Program::slurmctld].loaded.conf);
}

void Cluster::reread_slurmctld(Machine& machine, Service& service) {
    const auto loaded = read_configuration(machine, conf_folder);
    const auto& before = *service.loaded.conf;
    const bool leads = scheduler.host == machine.name;
    // 22.05 has saved nothing if it dies here, and so loses the jobs of the last seconds.
    if (leads && release->execs) {
        save_state(machine, before);
    }
    service.refusal.clear();
    auto obstacle = loaded.conf == nullptr ? "config-missing" : obstacle_to(machine, *loaded.conf);
    if (!release->execs && obstacle == "slurmdbd-stopped") { // it goes on with the plugin that it started with
        obstacle.clear();
    }
    if (!release->execs && obstacle.empty() && loaded.conf->nodes != before.nodes) {
        obstacle = "reconfigure-with-new-node";
    }
    if (!obstacle.empty() && release->execs) {
        service.refusal = "Unspecified error";
        return log(machine, service, "reconfigure-with-plugin-missing");
    }
    if (!obstacle.empty()) {
        service.refusal = "Zero Bytes were transmitted or received";
        return die(machine, service, obstacle);
    }
    const auto& conf = *loaded.conf;
    service.loaded = loaded;
    ++service.rereads;
    if (release->execs) {
        service.pid = ++counter;
        service.boot_time = now;
        service.started_on = &conf;
    }
    if (!leads) {
        return;
    }
    release->execs ? restore_state(machine, conf) : adopt(conf);
    for (const auto* key : {"schedulertype", "selecttype", "credtype", "burstbuffertype"}) {
        if (conf[key] != (*service.started_on)[key]) {
            service.refusal = "The requested change requires restart of the slurmctld daemon to take effect";
            return;
        }
    }
    for (auto& other : machines) {
        auto& node = other[Program::slurmd];
        if (share_key(machine, other) && node.port == conf.node_port && scheduler.nodes.contains(other.name)) {
            reread(node, loaded);
        }
        if (share_key(machine, other)) {
            reread(other[Program::sackd], loaded);
        }
    }
}

void Cluster::save_state(Machine& machine, const Conf& conf) {
    const auto& folder = conf["statesavelocation"];
    if (file(machine, folder) == nullptr) {
        return;
    }
    auto queue = state_head(*release);
    for (const auto& job : jobs) {
        queue += fmt::format("{}\n", job.id);
    }
    auto nodes = state_head(*release);
    for (const auto& [name, node] : scheduler.nodes) {
        nodes += fmt::format("{}\t{:d}\t{:d}\t{}\t{}\n", name, node.drained, node.down, node.reason, node.reason_user);
    }
    write(machine, folder + "/job_state", std::move(queue), "slurm:slurm", 0600);
    write(machine, folder + "/node_state", std::move(nodes), "slurm:slurm", 0600);
    scheduler.unsaved = false;
    scheduler.saved_at = now;
}

void Cluster::restore_state(Machine& machine, const Conf& conf) {
    const auto& folder = conf["statesavelocation"];
    const auto readable = [&](const std::string& name) {
        const auto* saved = file(machine, folder + name);
        return saved != nullptr && saved->belongs_to("slurm") ? std::string_view(*saved->body) : "";
    };
    const auto queue = readable("/job_state");
    lose_jobs([&](const QueuedJob& job) {
        return contains(queue, fmt::format("\n{}\n", job.id)) ? "" : "slurmctld did not find it in " + folder;
    });
    scheduler.nodes.clear();
    scheduler.roll_call_at = now + pace.roll_call;
    for (const auto line : split(readable("/node_state"), '\n')) {
        if (const auto cells = split(line, '\t'); cells.size() == 5) {
            scheduler.nodes[std::string(cells[0])] = {.drained = cells[1] == "1",
                                                      .down = cells[2] == "1",
                                                      .reason = std::string(cells[3]),
                                                      .reason_user = std::string(cells[4]),
                                                      .reason_time = now,
                                                      .answered_at = now};
        }
    }
    if (text(machine, folder + "/clustername").empty()) {
        write(machine, folder + "/clustername", cluster_identity(*release, conf), "slurm:slurm");
    }
    adopt(conf);
    save_state(machine, conf);
}

// slurmctld checks its jobs against the configuration at every start and reconfigure, and never refuses.
void Cluster::adopt(const Conf& conf) {
    lose_jobs([&](const QueuedJob& job) -> std::string {
        const auto& name = job.node.empty() ? job.required_node : job.node;
        const auto* node = conf.parsed.node(name);
        if (conf.parsed.partition(job.partition) == nullptr) {
            return fmt::format("its partition {} is gone", job.partition);
        }
        if (!name.empty() && node == nullptr) {
            return fmt::format("its node {} is gone", name);
        }
        if (!job.node.empty() && node->definition->geometry.total_cores() != job.node_cores) {
            return fmt::format("the cores of its node {} changed", name);
        }
        return "";
    });
    std::erase_if(scheduler.nodes, [&](const auto& entry) { return !contains(conf.nodes, entry.first); });
    for (const auto& name : conf.nodes) {
        scheduler.nodes.try_emplace(name, NodeRecord{.answered_at = now});
    }
    for (auto& machine : machines) {
        auto& slurmd = machine[Program::slurmd];
        slurmd.forgotten = slurmd.listens() && (slurmd.forgotten || !contains(conf.nodes, machine.name));
    }
    scheduler.partitions.clear();
    for (const auto& [name, partition] : conf.parsed.partitions) {
        const auto& state = lookup(partition.fields, "state");
        scheduler.partitions[name] = state.empty() || same_word(state, "up") ? "UP" : state;
    }
}

void Cluster::tend_slurmctld(Machine& machine, Service& service) {
    const auto& conf = *service.loaded.conf;
    service.due = now + 1;
    if (scheduler.host != machine.name) {
        if (scheduler.host.empty() && now - scheduler.last_seen > conf.number("slurmctldtimeout", 120)) {
            take_over(machine);
        }
        return;
    }
    if (service.started_on->accounting_port != 0 && accounting_for(machine, conf) != nullptr) {
        database.knows_cluster = true;
        if (const auto path = conf["statesavelocation"] + "/last_tres"; file(machine, path) == nullptr) {
            write(machine, path, state_head(*release), "slurm:slurm", 0600);
        }
    }
    ping_nodes(machine, conf);
    std::erase_if(jobs, [&](const QueuedJob& job) { return job.ends <= now; });
    start_jobs(conf);
    if (scheduler.unsaved && now - scheduler.saved_at >= save_interval) {
        save_state(machine, conf);
    }
}

void Cluster::ping_nodes(Machine& machine, const Conf& conf) {
    const double timeout = conf.number("slurmdtimeout", 300);
    for (auto& [name, node] : scheduler.nodes) {
        auto* host = find(name);
        if (host != nullptr && (*host)[Program::slurmd].listens() && (*host)[Program::slurmd].port == conf.node_port &&
            share_key(machine, *host)) {
            node.answered_at = now;
            node.silent = false;
            if (auto& slurmd = (*host)[Program::slurmd]; slurmd.activity == Activity::serving &&
                                                         now >= scheduler.roll_call_at &&
                                                         (!node.registered || (node.down && !node.drained))) {
                slurmd.registered = false;
                register_node(*host, slurmd);
            }
            continue;
        }
        node.silent = now - node.answered_at > (node.registered ? timeout / 3 : 10);
        if (now - node.answered_at > timeout && !node.down) {
            node.down = true;
            if (node.reason.empty()) {
                set_reason(node, "Not responding", "slurm");
            }
            lose_jobs([&, &name = name](const QueuedJob& job) {
                return job.node == name ? fmt::format("its node {} did not answer for SlurmdTimeout", name) : "";
            });
        }
    }
}

void Cluster::start_jobs(const Conf& conf) {
    for (auto& job : jobs) {
        const auto& state = lookup(scheduler.partitions, job.partition);
        if (!job.node.empty() || (state != "UP" && state != "DRAIN")) {
            continue;
        }
        const auto& members = conf.parsed.partition(job.partition)->nodes;
        for (std::size_t i = 0; i < members.size() && job.node.empty(); ++i) {
            const auto& name = members[(i + static_cast<std::size_t>(job.id)) % members.size()];
            const auto& node = scheduler.nodes.at(name);
            const bool usable = node.registered && !node.drained && !node.down && node.answered_at > now - 1.5 &&
                                (*this)[name][Program::slurmd].listens();
            if (usable && (job.required_node.empty() || job.required_node == name) &&
                std::ranges::count(jobs, name, &QueuedJob::node) < 2) {
                job.node = name;
                job.ends = now + job.duration;
                job.node_cores = conf.parsed.node(name)->definition->geometry.total_cores();
                job.spool = (*(*this)[name][Program::slurmd].loaded.conf)["slurmdspooldir"];
            }
        }
    }
}

bool Cluster::submit(QueuedJob job) {
    auto* machine = in_charge();
    if (machine == nullptr || (*machine)[Program::slurmctld].activity != Activity::serving ||
        !(*machine)[Program::munged].listens()) {
        return false;
    }
    const auto& conf = *(*machine)[Program::slurmctld].loaded.conf;
    const auto& state = lookup(scheduler.partitions, job.partition);
    if ((state != "UP" && state != "DOWN") ||
        (!job.required_node.empty() && !contains(conf.parsed.partition(job.partition)->nodes, job.required_node))) {
        return false;
    }
    job.id = ++counter;
    job.submitted = now;
    jobs.push_back(std::move(job));
    scheduler.unsaved = true;
    start_jobs(conf);
    return true;
}

void Cluster::end_jobs() {
    jobs.clear();
    scheduler.unsaved = true;
}

void Cluster::set_reason(NodeRecord& node, std::string reason, std::string user) {
    node.reason = std::move(reason);
    node.reason_user = std::move(user);
    node.reason_time = now;
    scheduler.unsaved = true;
}

} // namespace slurmwright::simulation
