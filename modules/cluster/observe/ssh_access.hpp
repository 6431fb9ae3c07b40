#pragma once

#include "cluster/state/ssh_access.hpp"
#include "daemons/probe.hpp"

namespace slurmwright {

// `is_node`: slurmd is a duty of the host. Any other host is only asked whether it has our lines.
SshAccess observe_ssh_access(const Daemon& slurmd, const SshRules& rules, bool is_node);

// What sshd's PAM file would be with pam_slurm_adopt, and without it. A Failure if that cannot be made safely.
std::string restricted_pam_text(System& system, const Admins& admins);
std::string unrestricted_pam_text(System& system);

// The jobs that have this node and no extern step on it. Absent if the controller does not say.
std::optional<Strings> uncontained_jobs(const Daemon& slurmd);

} // namespace slurmwright
