#pragma once

#include "survey/survey.hpp"

namespace slurmwright::survey {

// The outcome of a run, in the forms that people and programs read.
struct Table {
    std::string cluster;
    std::string taken;
    std::string recorded; // when the record was taken; empty without one
    Rows rows;            // folded

    // "failed", "incomplete" if a check could not run, or "passed".
    [[nodiscard]] std::string result() const;
    // Such as "2 failed, 1 changed, 14 passed".
    [[nodiscard]] std::string counts() const;
    // The names of the checks that ended so.
    [[nodiscard]] Strings checks(Result result) const;
    [[nodiscard]] std::string title() const;

    // For a terminal: short, however large the cluster.
    [[nodiscard]] Strings lines() const;
    [[nodiscard]] std::string markdown() const;
    [[nodiscard]] Json json() const;
};

} // namespace slurmwright::survey
