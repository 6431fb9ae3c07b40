#pragma once

#include "daemons/slurm_client.hpp"
#include "diagnose/log.hpp"
#include "host/this_host.hpp"

namespace slurmwright {

// Where to find a daemon's configuration, and what it should be.
struct Expectation {
    std::string conf_path = "/etc/slurm/slurm.conf";
    std::string node = {};    // slurmd's node name, if known
    std::string meaning = {}; // what slurmd or sackd must hold; empty for whatever it fetches
    int replaces_pid = 0;     // a reconfigure must have put another process in this one's place
    Seconds timeout = Seconds(300);
    Seconds conversion_timeout = Seconds(2700);
};

struct Probe {
    bool ready = false;
    std::string lacking = {};                // "does not answer"
    std::string evidence = {};               // what a client said
    std::optional<Diagnostic> hopeless = {}; // no waiting will help
    std::int64_t started_at = 0;             // as slurmd reports it to the controller
};

// Whether the daemon answers here and now. Says nothing of what it holds.
Probe probe_answers(const Unit& unit, const Expectation& expected, Seconds limit);
// Whether it also holds the expected configuration and, for slurmd, is registered.
Probe probe_works(const Unit& unit, const Expectation& expected, Seconds limit);

// The configuration that a daemon reads, as it is on disk now.
Config config_of(const Unit& unit, const Expectation& expected);
// The name that slurmd on this host has in `config`, or empty.
std::string own_node_name(const Unit& unit, const Config& config, const std::string& hint);

// A moment in a daemon's journal and log file, so that lines of an earlier start are never shown.
class LogMark {
public:
    LogMark(const Unit& unit, const Expectation& expected, double since = epoch_now());
    [[nodiscard]] Log read() const;

private:
    [[nodiscard]] std::string log_file() const;

    Unit unit_;
    Expectation expected_;
    double since_;
    std::string first_file_;
    std::size_t offset_ = 0;
};

} // namespace slurmwright
