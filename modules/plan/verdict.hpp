#pragma once

#include "plan/order.hpp"

namespace slurmwright {

// What the outcomes of a run's waves add up to.
class Tally {
public:
    explicit Tally(const std::vector<Outcome>& outcomes);

    // The change is at fault, and not some node: each that worked before and tried it failed.
    [[nodiscard]] bool broke_every_node() const { return !broken.empty() && working.empty(); }
    // The nodes that must start again for a rollback to be whole.
    [[nodiscard]] Strings touched() const;

    Diagnostics diagnostics;
    Strings unreachable;
    Strings failed; // every host with a diagnostic, or unreachable
    Strings broken;
    Strings working;
    Strings stopped;                     // and not started again
    Strings backups;                     // that were given the change
    std::map<std::string, Wave> reached; // the last wave that each host took part in
    std::map<std::string, std::int64_t> started_at;
    bool halted = false; // a wave that all others wait for failed
    bool rolled_back = false;
};

// One line for each group of hosts that fails the play. `everyone` also fails those that had no trouble of their own.
Json verdicts(const Diagnostics& folded, const Strings& unreachable, const Strings& everyone);

} // namespace slurmwright
