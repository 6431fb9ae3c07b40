#pragma once

#include "base/text.hpp"
#include "host/clock.hpp"

namespace slurmwright {

struct HttpAnswer {
    int status = 0;   // 0 if nothing answered
    std::string text; // the start of the body, or why nothing answered
};

// One plain GET. `address` is HOST:PORT, and each header a whole line.
HttpAnswer http_get(const std::string& address, const std::string& path, const Strings& headers, Seconds limit);

} // namespace slurmwright
