#pragma once

#include <fmt/chrono.h>

#include <ctime>

namespace slurmwright {

// In this host's time zone, for fmt to format.
inline std::tm local_time(double since_epoch) {
    const auto seconds = static_cast<std::time_t>(since_epoch);
    std::tm time{};
    localtime_r(&seconds, &time);
    return time;
}

} // namespace slurmwright
