// The steps that replace Slurm's packages.
#include "cluster/apply/host_work.hpp"
#include "cluster/observe/host.hpp"
#include "cluster/observe/records.hpp"
#include "daemons/packages.hpp"

#include <spdlog/spdlog.h>

namespace slurmwright {
namespace {

// The plan has checked one version against Slurm's window, and the package lists may have moved on since.
PackageOffer fetch_as_planned(System& system, const std::string& version) {
    auto offer = read_package_offer(system, false);
    if (offer.offered != version || !offer.removed.empty()) {
        throw Failure(
            Diagnostic{.summary = fmt::format("Refused: {{hosts}} is no longer offered Slurm {} as planned.", version),
                       .cause = "its package lists changed during the run",
                       .remedy = "Run again.",
                       .kind = "refused"});
    }
    if (!offer.names.empty()) {
        fetch_packages(system, offer);
    }
    return offer;
}

} // namespace

void HostWork::note_stop(const Daemon& stopping) {
    if (order_.run.upgrades && stopping.unit.running() && !record_.stopped.contains(stopping.spec.id)) {
        const bool is_replaced = system_.process(stopping.unit.pid).program_replaced;
        record_.stopped[stopping.spec.id] = is_replaced ? "" : stopping.version();
        save_host_record(system_, record_);
    }
}

void HostWork::note_old_jobs(const std::string& version) {
    Fields steps;
    for (const auto& name : job_steps(system_)) {
        steps[name] = record_.old_steps.contains(name) ? record_.old_steps.at(name) : version;
    }
    record_.old_steps = std::move(steps);
    save_host_record(system_, record_);
}

void HostWork::apply(const FetchPackages& step) {
    fetch_as_planned(system_, step.version);
}

// One call stops, installs and, by the steps after this one, starts. It runs to its end even if the play is killed.
void HostWork::apply(const InstallPackages& step) {
    const auto offer = fetch_as_planned(system_, step.version);
    if (offer.names.empty()) {
        return;
    }
    note_old_jobs(offer.installed);
    for (const auto id : step.stops) {
        apply(Stop{id});
    }
    try {
        install_packages(system_, offer);
    } catch (Failure& failure) {
        // A silent node loses its jobs, so any slurmd is better than none.
        if (contains(step.stops, DaemonId::slurmd) && order_.wave > Wave::controller) {
            try {
                apply(Start{DaemonId::slurmd});
                failure.diagnostics[0].now = "slurmd runs again.";
            } catch (const Failure& second) {
                spdlog::info("{}", second.what());
                failure.diagnostics[0].now = "slurmd is stopped. The jobs there end after SlurmdTimeout.";
            }
        }
        throw;
    }
}

} // namespace slurmwright
