#pragma once

#include "trial.hpp"

namespace slurmwright::simulation {

struct Exploration {
    std::size_t runs = 0;
    std::map<std::string, std::size_t> endings = {};
    std::size_t single_faults = 0; // that were tried
    std::size_t possible_single_faults = 0;
    std::size_t failed_runs = 0;
    Strings failures = {}; // the first of each kind for each seed, with what replays it

    void add(const Exploration& other);
};

// The play of this seed with no fault, and then `runs` times with faults. Two thirds of those have one fault, for as
// long as any is untried, and the rest have two.
Exploration explore(std::size_t seed, std::size_t runs);

// "SEED,OPERATION:MISHAP,..." with a trace.
Finding replay(const std::string& description);

} // namespace slurmwright::simulation
