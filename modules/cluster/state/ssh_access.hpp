#pragma once

#include "base/diagnostic.hpp"

namespace slurmwright {

inline const std::string sshd_pam_path = "/etc/pam.d/sshd";
inline const Strings usual_admin_groups{"sudo", "wheel", "admin"};

// Who logs in to a compute node without a job, beside root.
struct Admins {
    Strings users = {};
    Strings groups = {};
    Strings of_ansible = {}; // the users that Ansible connects as

    auto operator<=>(const Admins&) const = default;
};
SLURMWRIGHT_JSON(Admins, users, groups, of_ansible)

// What a host's own variables say about pam_slurm_adopt.
struct SshRules {
    bool restricted = false;
    Admins admins = {};
    bool over_ssh = false; // Ansible reaches the host so
    Diagnostics mistakes = {};
};
SLURMWRIGHT_JSON(SshRules, restricted, admins, over_ssh, mistakes)

// `options` has the names of the role's variables, less `prefix`.
SshRules read_ssh_rules(const Json& options, const std::string& prefix);

// How a host stands against its rules.
struct SshAccess : SshRules {
    bool has_our_lines = false;
    bool is_as_declared = false;
    Diagnostics obstacles = {};    // why the file cannot be brought to what is declared, or would not work
    Strings uncontained_jobs = {}; // that have no extern step here, so that their owners would be turned away
};
SLURMWRIGHT_JSON(SshAccess, restricted, admins, over_ssh, mistakes, has_our_lines, is_as_declared, obstacles,
                 uncontained_jobs)

inline const std::string pam_module_missing = "pam_module_missing";

// For a node whose restriction has to wait for these jobs.
std::string waits_for_jobs_text(const std::string& hosts, const Strings& jobs);

} // namespace slurmwright
