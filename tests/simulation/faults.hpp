#pragma once

#include "base/text.hpp"

#include <array>
#include <functional>

namespace slurmwright::simulation {

// What can befall one operation of System.
enum class Mishap {
    none,
    fails,       // and has no effect; a write stops halfway
    fails_after, // its effect
    hangs,       // a command until its limit and with no effect, anything else for a while
    hangs_after,
    kills_module, // it is the last of its call
    cuts_host,    // the same, and the host stays unreachable for this play
    kills_play,
};
inline const Strings mishap_names{"none",        "fails",        "fails-after", "hangs",
                                  "hangs-after", "kills-module", "cuts-host",   "kills-play"};

struct Fault {
    std::size_t operation = 0; // counted from the start of the play
    Mishap mishap = Mishap::none;

    [[nodiscard]] std::string text() const {
        return fmt::format("{}:{}", operation, mishap_names.at(static_cast<std::size_t>(mishap)));
    }
};
using Faults = std::vector<Fault>;

// Not a std::exception, since a killed process catches nothing.
struct Killed {
    Mishap by;
};

// What happens around the operations of one play.
struct Circumstances {
    Faults faults = {};
    std::function<void()> meanwhile = {}; // before each operation
    bool trace = false;
    std::function<void()> while_asleep = {}; // and without a lock
    std::vector<bool> operations = {};       // so far: whether each could change something

    Mishap next(bool changes) {
        const auto found = std::ranges::find(faults, operations.size(), &Fault::operation);
        operations.push_back(changes);
        return found == faults.end() ? Mishap::none : found->mishap;
    }
};

} // namespace slurmwright::simulation
