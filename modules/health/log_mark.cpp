#include "health/log_mark.hpp"

#include "system/files.hpp"

#include <fmt/chrono.h>

#include <ctime>

namespace slurmwright {

LogMark::LogMark(const Daemon& daemon, double since) : daemon_(daemon), since_(since), first_file_(log_file()) {
    try {
        offset_ = first_file_.empty() ? 0 : daemon.system.stat(first_file_).size;
    } catch (const Failure&) { // a log that cannot be read keeps no daemon from starting
        first_file_.clear();
    }
}

std::string LogMark::log_file() const {
    const auto find = daemon_.spec.probe->log_file;
    return find != nullptr ? find(daemon_) : "";
}

Log LogMark::read() const {
    constexpr std::size_t longest_log = std::size_t{1} << 20;
    auto& system = daemon_.system;
    Log log;
    log.add("journal", system.read_journal(daemon_.spec.unit, daemon_.spec.program, since_));
    const auto path = log_file();
    if (path.empty()) {
        return log;
    }
    // A configless daemon learns where its log goes only once it runs, so that file is cut by its time stamps.
    const auto tail = read_tail(system, path, 0, longest_log);
    const auto second = static_cast<std::time_t>(since_);
    std::tm local{};
    ::localtime_r(&second, &local);
    const auto first = fmt::format("[{:%Y-%m-%dT%H:%M:%S}.{:03}", local,
                                   static_cast<int>((since_ - static_cast<double>(second)) * 1000));
    for (const auto line : split(tail, '\n')) {
        if (line.starts_with("[2") && line >= first) {
            log.add(path, tail.substr(static_cast<std::size_t>(line.data() - tail.data())));
            return log;
        }
    }
    log.add(path, path == first_file_ ? read_tail(system, path, offset_, longest_log) : "");
    return log;
}

} // namespace slurmwright
