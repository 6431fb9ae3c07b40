#pragma once

#include "converge/probe.hpp"
#include "plan/observation.hpp"

namespace slurmwright {

// One daemon of this host. Each action returns once the daemon really works, and records what it then holds.
// Otherwise it throws a Failure with the cause, as soon as that is known.
class Daemon {
public:
    Daemon(std::string name, Expectation expected);

    void start();
    void restart();
    void stop() const;
    void reload();
    // For a daemon that should come right by itself. Its log counts from `since`.
    void await(double since = epoch_now());
    // Takes the daemon to hold the files on disk.
    void record() const;

    // As slurmd reports it, after an action.
    [[nodiscard]] std::int64_t started_at() const { return started_at_; }

private:
    void watch(const LogMark& mark, std::string_view occasion);
    [[noreturn]] void fail(Diagnostic diagnostic, const Log& log, const Unit& unit) const;

    std::string name_;
    Expectation expected_;
    std::int64_t started_at_ = 0;
};

// Whether slurmdbd is in the one piece of work that must never be cut short.
bool is_converting(const Unit& unit, const Expectation& expected);

// What the daemon would hold if it started now.
Holding holding_on_disk(const Unit& unit, const Expectation& expected, Version version);
// Likewise, a digest of the key of auth/slurm. Empty if there is none.
std::string slurm_key_on_disk(const Unit& unit, const Expectation& expected);

} // namespace slurmwright
