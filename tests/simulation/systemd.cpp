#include "cluster.hpp"

#include <boost/algorithm/string/case_conv.hpp>

namespace slurmwright::simulation {
namespace {

constexpr double systemd_time_limit = 90;
constexpr double time_to_start = 0.02;

} // namespace

bool Cluster::notifies(const Service& service) const {
    return release->execs && service.program != Program::munged && service.program != Program::slurmdbd;
}

Strings Cluster::drop_ins(Machine& machine, const Service& service) {
    const auto folder = "/etc/systemd/system/" + service.name() + ".service.d";
    Strings paths;
    for (const auto& name : names_in(machine, folder)) {
        if (name.ends_with(".conf")) {
            paths.push_back(folder + "/" + name);
        }
    }
    return paths;
}

void Cluster::reload_units(Machine& machine) {
    for (auto& service : machine.services) {
        service.drop_ins = drop_ins(machine, service);
        service.needs_local_conf =
            contains(text(machine, "/lib/systemd/system/" + service.name() + ".service"), "ConditionPathExists=");
        for (const auto& path : service.drop_ins) {
            if (contains(text(machine, path), "ConditionPathExists=\n")) {
                service.needs_local_conf = false;
            }
        }
    }
}

void Cluster::start(Machine& machine, Service& service) {
    if (service.alive()) {
        service.start_job = service.stop_job;
        return;
    }
    service.skipped = service.needs_local_conf &&
                      file(machine, service.program == Program::slurmdbd ? dbd_conf_file : conf_file) == nullptr;
    if (service.skipped) {
        if (service.program == Program::slurmd) {
            log(machine, service, "unmet-condition");
        }
        return;
    }
    std::erase_if(service.recent_starts, [&](double time) { return time < now - 10; });
    service.failed = service.recent_starts.size() >= 5;
    if (service.failed) {
        machine.journal.push_back({now, service.program, "Start request repeated too quickly.\n"});
        return;
    }
    service.recent_starts.push_back(now);
    service.arguments = {"/usr/sbin/" + (service.program == Program::munged ? "munged" : service.name()),
                         notifies(service) ? "--systemd" : "-D"};
    const auto variable = boost::algorithm::to_upper_copy(service.name()) + "_OPTIONS=";
    Strings options;
    for (const auto line : split(text(machine, "/etc/default/" + service.name()), '\n')) {
        options = line.starts_with(variable) ? words(line.substr(variable.size()), " \t'\"") : options;
    }
    append(service.arguments, options);
    service.pid = service.invocation = ++counter;
    ++service.starts;
    service.started_at = now;
    service.activity = Activity::starting;
    service.due = now + time_to_start;
    service.kill_at = notifies(service) ? now + systemd_time_limit : never;
}

void Cluster::stop(Machine& machine, Service& service) {
    service.start_job = false;
    if (service.alive() && !service.stop_job) {
        service.stop_job = true;
        service.kill_at = now + systemd_time_limit;
        signal(machine, service, "TERM");
    }
}

void Cluster::signal(Machine& machine, Service& service, std::string_view name) {
    if (!service.alive() || name == "CONT") {
        return;
    }
    if (name == "HUP") {
        reread(service);
        return;
    }
    if (service.activity == Activity::converting) {
        harm.emplace_back("slurmdbd was stopped while it converted the database");
    }
    const bool saves = service.program == Program::slurmctld && scheduler.host == machine.name;
    if (name == "KILL") {
        if (saves && service.activity == Activity::stopping) {
            harm.emplace_back("slurmctld was killed while it saved its state");
        }
        exit(machine, service, "signal 9");
    } else if (service.activity != Activity::stopping) {
        service.activity = Activity::stopping;
        service.waits = false;
        service.due = now + (saves ? pace.saving : 0.01);
    }
}

void Cluster::exit(Machine& machine, Service& service, const std::string& ending) {
    if (service.program == Program::slurmctld && scheduler.host == machine.name) {
        scheduler = {.last_seen = now};
    }
    // The unit's RuntimeDirectory goes with it.
    if (release->execs && (service.program == Program::slurmd || service.program == Program::sackd)) {
        std::erase_if(machine.disk, [](const auto& entry) { return is_within(entry.first, "/run/slurm"); });
    }
    service.ending = ending;
    service.failed = ending != "exit status 0";
    service.exited_at = now;
    service.activity = Activity::stopped;
    service.due = service.kill_at = never;
    service.pid = service.port = 0;
    service.stop_job = service.forgotten = service.waits = service.registered = false;
    service.loaded = {};
    if (std::exchange(service.start_job, false)) {
        start(machine, service);
    }
}

} // namespace slurmwright::simulation
