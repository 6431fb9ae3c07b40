#pragma once

#include "scenario.hpp"

namespace slurmwright::simulation {

struct Finding {
    Strings violations;           // empty if every promise held
    std::vector<bool> operations; // of the play: whether each could change something
    std::string ending;           // of the play, in a word or two
};

// Plays one scenario any number of times, each on a copy of its cluster.
class Trial {
public:
    explicit Trial(std::size_t seed);

    // The play under these faults, the plays that follow it, and the judgement of all.
    [[nodiscard]] Finding run(const Faults& faults, bool through_json = false, bool trace = false) const;
    [[nodiscard]] const Scenario& scenario() const { return scenario_; }

private:
    friend class Judge;

    Scenario scenario_;
    Declared before_;
    Declared after_;
    Declared asked_; // the same, as far as the first play reaches
    std::optional<Declared> rival_;
    std::optional<Cluster> undisturbed_; // after the play with no fault and no job in its way
};

} // namespace slurmwright::simulation
