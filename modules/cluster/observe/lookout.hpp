#pragma once

#include "cluster/guard/guard.hpp"
#include "system/system.hpp"

#include <unordered_set>

namespace slurmwright {

// Looks at the queue for the jobs that one change would lose. All that it is given must outlive it.
class Lookout {
public:
    Lookout(System& system, const ControllerState& state, const Config& before, const Config& after,
            const ControllerChange& change);

    // Those of the table, and after a look those that the rehearsal showed too.
    [[nodiscard]] const std::vector<Hazard>& hazards() const { return hazards_; }

    // With a rehearsal, unless the queue is the one that the plan cleared. Throws if slurmctld cannot start.
    std::vector<Risk> look();
    // Without one, and only at the jobs that no earlier look has cleared.
    std::vector<Risk> look_again();
    // A digest of the queue at the last look.
    [[nodiscard]] const std::string& queue_digest() const { return digest_; }

    Strings warnings;

private:
    void read_queue();
    void read_for_hazards();
    void try_new_addresses();
    void rehearse_change();
    bool await_save(double later_than, std::int64_t changed);
    std::vector<Risk> judge();

    System& system_;
    const ControllerState& state_;
    const Config& before_;
    const Config& after_;
    const ControllerChange& change_;
    std::vector<Hazard> hazards_;
    Workload workload_;
    std::string digest_;
    std::unordered_set<std::size_t> cleared_; // by fingerprint
};

} // namespace slurmwright
