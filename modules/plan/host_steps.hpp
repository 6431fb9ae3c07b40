#pragma once

#include "plan/order.hpp"

namespace slurmwright {

// The steps that any host may need. Each is empty when the host already is as asked.

Steps want_folder(const Observation& host, const std::string& path, const std::string& owner, int mode = 0755);
Steps want_file(const Observation& host, const std::string& path, const std::string& content, const std::string& owner,
                int mode);
// Enablement at boot.
Steps want_enabled(const Observation& host, const std::string& daemon);
// Why the daemon cannot go on as it is, whatever it holds. Empty if it can.
std::string restart_need(const Observation& host, const std::string& daemon);
// The one start, restart or stop that leaves the daemon as the host's duties ask. `stale` is why it holds the wrong
// thing.
Steps want_running(const Observation& host, const std::string& daemon, const std::string& stale);

// The key, and munged holding it.
Steps want_munge(const Observation& host, const std::string& key);

// "user:" with the user's own group, or "root:root".
std::string slurm_owner(const Config& config);
int mode_for(const std::string& content);

bool has_step(const Steps& steps, Action action, const std::string& subject = {});
bool starts_daemon(const Steps& steps, const std::string& daemon);

} // namespace slurmwright
