#pragma once

#include "daemons/probe.hpp"
#include "diagnose/log.hpp"

namespace slurmwright {

// A moment in a daemon's journal and log file, so that lines of an earlier start are never shown.
class LogMark {
public:
    LogMark(const Daemon& daemon, double since);
    explicit LogMark(const Daemon& daemon) : LogMark(daemon, daemon.system.now()) {}

    [[nodiscard]] Log read() const;

private:
    [[nodiscard]] std::string log_file() const;

    Daemon daemon_;
    double since_;
    std::string first_file_;
    std::size_t offset_ = 0;
};

} // namespace slurmwright
