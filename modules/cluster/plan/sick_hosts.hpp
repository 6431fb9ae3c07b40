#pragma once

#include "cluster/plan/schedule.hpp"
#include "cluster/plan/world.hpp"

// What keeps jobs from running, as far as it is known before the change, and what that means for the run.
namespace slurmwright {

struct Triage {
    Diagnostics faults;                         // their hosts fail alone, at the end
    Strings held;                               // sorted: hosts whose slurmd is left as it is, since it could not work
    std::map<std::string, HostNeeds> unchecked; // by host: new needs that its own variables did not show it
};

// Refuses a fault that the change itself would bring to a host in service, or to every host.
Triage triage_hosts(const Request& request, const World& world, Findings& findings);

// The hosts look at these before anything changes. One that is in service and fails ends the run.
void schedule_unchecked_needs(const Request& request, const World& world,
                              const std::map<std::string, HostNeeds>& unchecked, Schedule& schedule);

// Last of all on each host that has other steps, or a fault that those of others may mend. The decider checks itself.
void schedule_health_checks(const World& world, const std::string& decider, Schedule& schedule,
                            Wave wave = Wave::nodes);

// Hosts are observed one after another, so one may have missed a slurmctld or slurmdbd that was only starting.
bool missed_a_server(const World& world);

// A munged that we did not start may hold another key than its file. The controller's distrust shows that.
void doubt_munge_keys(World& world);

} // namespace slurmwright
