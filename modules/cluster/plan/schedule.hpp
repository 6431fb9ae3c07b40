#pragma once

#include "cluster/state/request.hpp"
#include "cluster/state/round.hpp"

#include <set>

namespace slurmwright {

// Collects steps by wave and host, and turns them into orders that hosts with equal steps share.
class Schedule {
public:
    void add(Wave wave, const std::string& host, const Steps& steps);
    // Steps that the host needs before anything else, in whichever of its waves comes first.
    void add_first(const std::string& host, const Steps& steps);
    // A failure of this host, before the controller has changed, ends the run.
    void depend_on(const std::string& host) { needed_.insert(host); }
    // These hosts restart a slurmd that works. The first tries the change alone, and the second if that fails.
    void try_on(Strings hosts) { candidates_ = std::move(hosts); }

    [[nodiscard]] bool uses(Wave wave) const { return steps_.contains(wave); }
    [[nodiscard]] bool has_steps_for(const std::string& host) const;
    [[nodiscard]] Steps steps_of(const std::string& host) const;
    [[nodiscard]] bool empty() const { return steps_.empty() && first_.empty(); }
    [[nodiscard]] std::vector<Assignment> assign(const RunState& state, Purpose purpose) &&;

private:
    void place_first_steps();
    void place_candidates();
    [[nodiscard]] bool halts(Wave wave, const std::string& host) const;

    std::map<Wave, std::map<std::string, Steps>> steps_;
    std::map<std::string, Steps> first_;
    std::set<std::string> needed_;
    Strings candidates_;
};

} // namespace slurmwright
