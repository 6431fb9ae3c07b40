#pragma once

#include "host_keys/folder.hpp"

namespace slurmwright {

// Writes the files, and returns once a running sshd presents `keys`: true if that took a restart.
// Open sessions go on. If sshd would not start again, the files are put back and it is left running.
bool present_host_keys(System& system, const std::string& folder, const HostKeys& keys,
                       const std::vector<KeyFile>& files, bool check_only);

} // namespace slurmwright
