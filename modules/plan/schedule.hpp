#pragma once

#include "plan/order.hpp"

namespace slurmwright {

// Collects steps by wave and host, and turns them into orders that hosts with equal steps share.
class Schedule {
public:
    void add(Wave wave, const std::string& host, const Steps& steps);
    // Steps that the host needs before anything else, in whichever of its waves comes first.
    void add_first(const std::string& host, const Steps& steps);
    // Steps that the host takes only if the change is rolled back after it `reached` that wave.
    void add_undo(const std::string& host, const Steps& steps, Wave reached = Wave::stop);
    [[nodiscard]] bool uses(Wave wave) const { return steps_.contains(wave); }
    [[nodiscard]] bool empty() const { return steps_.empty() && first_.empty(); }

    // `candidates` restart a slurmd that works. The first tries the change alone, and the second if that fails.
    [[nodiscard]] std::vector<Assignment> assign(const RunSettings& run, const ControllerBrief& brief,
                                                 const Strings& candidates);

private:
    void place_first_steps();
    [[nodiscard]] std::vector<Undo> folded_undo() const;

    std::map<Wave, std::map<std::string, Steps>> steps_;
    std::map<std::string, Steps> first_;
    std::map<Wave, std::map<std::string, Steps>> undo_;
};

} // namespace slurmwright
