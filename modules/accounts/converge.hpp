#pragma once

#include "accounts/plan.hpp"
#include "daemons/slurm_client.hpp"

namespace slurmwright {

// Makes the accounting database hold what is declared for `cluster`, the client's ClusterName, and returns what that
// changed. It needs slurmdbd, and slurmctld only for a change that could harm a job, so it can run before slurmctld's
// first start. Every mistake and refusal is in one Failure, before any write.
AccountChanges converge_accounts(const DeclaredAccounts& declared, const std::string& cluster,
                                 const SlurmClient& client, bool check_only);

// All that the database holds for `cluster`.
Accounts read_all_accounts(const std::string& cluster, const SlurmClient& client);

// What the database will hold once it is as declared. With `may_be_new`, one that cannot be read counts as empty.
Accounts foresee_accounts(const DeclaredAccounts& declared, const std::string& cluster, const SlurmClient& client,
                          bool may_be_new);

// Adds the cluster `name` to the database, or removes it. `own_cluster` is the client's ClusterName.
AccountChanges converge_cluster(const std::string& name, bool present, const std::string& own_cluster,
                                const SlurmClient& client, bool check_only);

} // namespace slurmwright
