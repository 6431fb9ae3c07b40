#pragma once

#include "daemons/probe.hpp"
#include "health/needs.hpp"

// Whether this host can do its part in a job. The role, slurm_health and verify all ask here.
namespace slurmwright {

struct HostCheck {
    std::string conf_path = default_conf_path;
    std::string name = {}; // in the inventory
    std::string user = default_proof_user;
    Strings logins = {};            // a few hosts from which users submit
    bool has_only_commands = false; // it runs none of the daemons that come with a slurm.conf
};

// The host as its running daemons make it.
struct RunningHost {
    RunningHost(System& system, const HostCheck& check, const std::map<std::string, Unit>& units);

    HostPart part;
    std::string node;      // empty if it is none
    std::string conf_path; // that its commands read
    const Config* config;  // empty if it takes no part in a cluster
};

// Users' access, the connections, the controller's trust in this host, and why Slurm has drained it.
Diagnostics check_running_host(System& system, const RunningHost& host, const HostCheck& check);

// All of that, every need of the configuration that it runs on, and SlurmUser's uid.
Diagnostics check_host(System& system, const HostCheck& check);

// Runs one of Slurm's commands as a user would, on the host's own configuration.
Command as_a_user(const std::string& user, const std::string& conf_path, Strings argv, Seconds limit);

} // namespace slurmwright
