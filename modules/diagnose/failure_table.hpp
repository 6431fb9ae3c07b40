#pragma once

#include <span>
#include <string_view>

namespace slurmwright {

enum class Weight {
    cause,    // explains a daemon that died or does not serve
    stuck,    // the daemon stays active and retries, so waiting is pointless
    symptom,  // as stuck, and the cause is often in another host's log
    incident, // a daemon survives it: a cause only when nothing else is
};

struct KnownFailure {
    std::string_view kind;
    std::string_view fragment; // "*" stands for any text
    std::string_view cause;    // "{}" stands for the detail
    std::string_view remedy;
    Weight weight = Weight::cause;
    std::string_view detail_after = {};
    std::string_view detail_until = " ";
};

// Root causes come before their consequences.
std::span<const KnownFailure> known_failures();

// Errors that healthy daemons log too.
std::span<const std::string_view> harmless_fragments();

} // namespace slurmwright
