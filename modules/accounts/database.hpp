#pragma once

#include "accounts/declared.hpp"

#include <functional>
#include <set>

namespace slurmwright {

// The accounting database, as far as one cluster sees it. An association holds only its own values.
struct Accounts {
    std::string cluster;
    Version version = {};
    std::map<std::string, bool> clusters = {}; // whether a controller is registered
    Strings tres = {};
    std::map<std::string, Fields> qos = {};
    std::map<std::string, Fields> accounts = {};
    std::map<std::string, Fields> users = {};
    std::map<AssociationKey, Fields> associations = {}; // that of an account also has "Parent"

    // The association and those above it, nearest first.
    [[nodiscard]] std::vector<AssociationKey> lineage(AssociationKey key) const;
    [[nodiscard]] std::string inherited(const AssociationKey& key, const std::string& parameter) const;
    [[nodiscard]] std::set<std::string> allowed_qos(const AssociationKey& key) const;
    // On any partition.
    [[nodiscard]] bool is_in_account(const std::string& account, const std::string& user) const;
    // Directly or through others.
    [[nodiscard]] std::set<std::string> preempted_by(const std::string& name) const;
};

// Runs `sacctmgr --noheader --parsable2` with these further arguments.
using AskSacctmgr = std::function<std::string(const Strings&)>;
std::map<std::string, bool> query_clusters(const AskSacctmgr& ask);
// Leaves out the questions that the declaration does not raise: each takes 0.2 s on Slurm 22.05.
Accounts query_accounts(const DeclaredAccounts& declared, const std::string& cluster, Version version,
                        const AskSacctmgr& ask);

struct ChargedJob {
    std::string id;
    bool pending = false;
    AssociationKey owner = {}; // with all the job's partitions
    std::string qos = {};
    std::int64_t minutes = 0; // 0 without a time limit
    TresCounts tres = {};
};
inline const std::string charged_jobs_squeue_format =
    "--Format=JobArrayID:0|,State:0|,UserName:0|,Account:0|,QOS:0|,Partition:0|,TimeLimit:0|,tres-alloc:0";
inline const std::string charged_jobs_sacct_format =
    "--format=JobID,State,User,Account,QOS,Partition,Timelimit,ReqTRES";
std::vector<ChargedJob> parse_charged_jobs(std::string_view output);

// scontrol -o show partitions: the values of QoS, AllowQos and DenyQos, by partition.
std::map<std::string, Fields> parse_partition_qos(std::string_view output);
// scontrol -o show assoc_mgr: what has been spent of GrpTRESMins and GrpWall, in the place of those limits.
Accounts parse_spending(std::string_view output);

} // namespace slurmwright
