#pragma once

#include "cluster/state/ssh_access.hpp"

#include <functional>

// Our lines in sshd's PAM file. They stand between marks, and no line of the site's is changed.
namespace slurmwright {

// The text of a file that another includes, by the name that is written there. Absent if there is none.
using PamReader = std::function<std::optional<std::string>(const std::string& name)>;

// Whether a user or group can be named in a line, and means only itself there.
bool fits_pam_line(std::string_view name);

bool has_our_pam_lines(std::string_view text);

// These two throw a Failure if they cannot be sure of what the result would do.
std::string without_our_pam_lines(std::string_view text);
// The users that `text` already lets in for Ansible stay. `node` is empty where Slurm finds its name by itself.
std::string with_our_pam_lines(std::string_view text, Admins admins, const std::string& node, const PamReader& read);

} // namespace slurmwright
