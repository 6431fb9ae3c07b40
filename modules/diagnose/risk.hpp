#pragma once

#include "base/text.hpp"

namespace slurmwright {

// A change, and the jobs that would not survive it.
struct Risk {
    std::string change;
    Strings running; // "12 (ada)"
    Strings pending;
    bool ends_by_waiting = true; // no job is one that a drain would keep from ever starting
    std::string why = {};        // where the change does not speak for itself
    Strings evidence = {};

    [[nodiscard]] std::string jobs() const;
    [[nodiscard]] std::string text() const {
        return fmt::format("{} would lose {}{}.", change, jobs(), why.empty() ? "" : ", since " + why);
    }
};

} // namespace slurmwright
