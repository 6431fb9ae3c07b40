#pragma once

#include <algorithm>
#include <chrono>
#include <thread>

namespace slurmwright {

using Seconds = std::chrono::duration<double>;

class Stopwatch {
public:
    [[nodiscard]] Seconds elapsed() const { return std::chrono::steady_clock::now() - start_; }
    [[nodiscard]] bool past(Seconds limit) const { return elapsed() > limit; }

    // Between two looks at a condition: short at first, so that a quick change is seen at once.
    void pause(Seconds longest = Seconds(0.25)) const {
        std::this_thread::sleep_for(std::clamp(elapsed() / 8, longest / 10, longest));
    }

private:
    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

inline double epoch_now() {
    return Seconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

inline std::int64_t epoch_seconds() {
    return static_cast<std::int64_t>(epoch_now());
}

} // namespace slurmwright
