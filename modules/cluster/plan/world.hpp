#pragma once

#include "accounts/plan.hpp"
#include "cluster/state/request.hpp"

namespace slurmwright {

// The configuration that the cluster has, and the one that a plan leads to.
struct Target {
    Config before = {}; // empty for a new cluster
    Config after = {};
    Strings owned = {};                            // those of the files that are ours
    std::map<std::string, FileAccess> access = {}; // as far as it is declared for them
    Strings withheld = {};                         // the defaults that it does without
    Keys keys = {};                                // each empty where it is not in use
    bool narrowed = false; // the controller is outside the play, and changes only as far as the play's nodes need
    // Only in a rollback.
    bool spares_controller = false; // the change never reached its files
    Strings rejected = {};          // files of the site's that are put back, with a copy kept
};

// The node of `config` that a host is, or null.
inline const Node* node_of(const Config& config, const Declaration& declaration, const Observation& seen,
                           const std::string& host) {
    const auto* node = config.node(declaration.node_name(host));
    return node != nullptr ? node : config.node_on_host(seen.hostname_of(host));
}

// All that a plan is made from. Planning asks nothing more.
struct World {
    std::vector<Observation> hosts = {}; // of this batch, those that could be observed
    Strings unobserved = {};
    bool has_controller = false; // the members below are filled in
    ControllerState controller = {};
    Target target = {};
    Strings running_elsewhere = {}; // a sample of the nodes outside the batch, if the controller starts blank
    // Absent unless the database could be compared with the declared accounts.
    std::optional<AccountChanges> account_changes = {};
    Diagnostics account_failure = {};
    Diagnostics shortfalls = {}; // of memory, cores and devices, against the declaration
    std::int64_t now = 0;
    Accounts all_accounts = {};        // only for a check of drift
    std::string database_version = {}; // only for an upgrade, of a slurmdbd outside the play

    [[nodiscard]] bool has_database_host() const {
        return std::ranges::any_of(hosts, [](const Observation& seen) { return seen.duties.has(DaemonId::slurmdbd); });
    }
};

} // namespace slurmwright
