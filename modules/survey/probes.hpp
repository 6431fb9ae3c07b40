#pragma once

#include "survey/settings.hpp"

// The verdicts on an MPI benchmark and on a web server's answer.
namespace slurmwright::survey {

struct PingPong {
    std::optional<double> latency;   // the least, in microseconds
    std::optional<double> bandwidth; // the most, in MB/s
};

// Reads IMB-MPI1's PingPong, osu_latency, osu_bw, NetPIPE, and the lines "latency 1.5 us" and "bandwidth 900 MB/s".
PingPong parse_ping_pong(std::string_view output);
// For a command that succeeded.
Row judge_ping_pong(std::string_view output, const Settings& settings);

// `answer` is what ansible.builtin.uri returned: null if it was not run, and empty if it did not end in time.
Row judge_url(const Url& url, const Json& answer);

} // namespace slurmwright::survey
