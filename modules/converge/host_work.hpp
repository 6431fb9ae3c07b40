#pragma once

#include "converge/daemon.hpp"
#include "plan/order.hpp"

namespace slurmwright {

// What an order gets beside its steps.
struct OrderContext {
    std::string host; // in the inventory
    std::string wave;
    Json facts = {};    // of the running controller
    int slurmd_pid = 0; // as first observed
    double observed_at = 0;
    Seconds waited = {}; // by earlier calls of a drain
    std::vector<Outcome> earlier = {};
};

struct OrderResult {
    Outcome outcome;
    bool changed = false;
    Json facts = {}; // from the controller, for the hosts that follow
    bool wrote_facts = false;
    Strings waiting_for = {}; // not empty: make the call again
};

// Carries out the steps that any host can be given.
class HostWork {
public:
    HostWork(const RunSettings& run, const OrderContext& context, OrderResult& result)
        : run_(run), context_(context), result_(result) {}

    void take(const Step& step);
    [[nodiscard]] Daemon daemon(const std::string& name, bool pushed = false) const;

private:
    void take_daemon_step(const Step& step);

    const RunSettings& run_;
    const OrderContext& context_;
    OrderResult& result_;
};

// Refuses an order from an older plan than this host has seen, and notes a newer one.
void accept_generation(std::int64_t generation);

// Returns whether the file changed.
bool write_facts(const Json& facts, bool check_only = false);

// The primary leaves this file in the state folder, and a backup must find it there.
std::string shared_mark_path(const std::string& state_folder);

} // namespace slurmwright
