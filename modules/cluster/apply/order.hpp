#pragma once

#include "cluster/state/observation.hpp"
#include "cluster/state/order.hpp"
#include "system/system.hpp"

namespace slurmwright {

// How the site's backup command ended.
struct BackupResult {
    bool ran = false;
    int status = 0;
    std::string said = {};
    std::string host = {};
};
SLURMWRIGHT_JSON(BackupResult, ran, status, said, host)

// What an order gets beside itself.
struct OrderContext {
    std::string host; // in the inventory
    HostNote note = {};
    Json facts = {};     // of the running controller: the last that a plan or an order gave
    Json variables = {}; // those that the order names
    Seconds waited = {}; // by earlier calls of a drain
    BackupResult backup = {};
};

struct OrderResult {
    Outcome outcome;
    bool fenced = false;
    Json facts = {}; // from the controller, for the hosts that follow
    bool wrote_facts = false;
    bool backs_up = false;    // the site's backup command is to run now
    Strings waiting_for = {}; // not empty: a drain or a conversion is under way, and the call must be made again
};

// Takes the order's steps under the host's lock. A failure is in the outcome.
OrderResult take_order(System& system, const Order& order, const OrderContext& context);
// The same for a caller that has the lock. A failure is thrown.
void take_steps(System& system, const Order& order, const OrderContext& context, OrderResult& result);

// Names the host in the diagnostics that name none.
Diagnostics on_host(Diagnostics diagnostics, const std::string& host);

} // namespace slurmwright
