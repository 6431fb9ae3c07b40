#pragma once

#include "slurm/config.hpp"

namespace slurmwright {

struct KeyChange {
    std::string name;
    const Parameter* row; // null for a key that no table holds
    std::string before;
    std::string after;

    // "KillWait 30 -> 47"
    [[nodiscard]] std::string text() const;
};

std::vector<KeyChange> changed_keys(Scope scope, const Fields& before, const Fields& after);

// Every difference in meaning, in words.
Strings describe_changes(const Config& before, const Config& after);

} // namespace slurmwright
