// Whether a partition and the accounting would ever let a job start.
#include "accounts/plan.hpp"
#include "cluster/guard/offer.hpp"
#include "slurm/hostlist.hpp"

namespace slurmwright {
namespace {

// From here the lists of accounts count only where associations are enforced, and then for the accounts below too.
constexpr Version first_with_account_trees{23, 11};

bool any_listed(const Strings& names, const std::string& list) {
    const auto listed = words(list, ",");
    return std::ranges::find_first_of(names, listed) != names.end();
}

// `names` are those that the job goes by. `kind` is "Accounts" or "Qos".
std::string turned_away(const Fields& settings, const std::string& kind, const Strings& names) {
    if (settings.contains("Allow" + kind) && !any_listed(names, settings.at("Allow" + kind))) {
        return fmt::format("Allow{} leaves them out", kind);
    }
    return any_listed(names, lookup(settings, "Deny" + kind)) ? fmt::format("Deny{} names them", kind) : "";
}

std::string denied_by_partition(const Offer& offer, const PartitionOffer& partition, const JobRequest& asks,
                                const Workload& workload) {
    const auto& settings = partition.settings;
    const bool is_admin = asks.user == "root" || asks.user == offer.slurm_user;
    const auto exceeds = [&](std::int64_t amount, const std::string& key) {
        return settings.contains(key) && amount > partition.limit(key);
    };
    const auto origin = asks.origin.substr(0, asks.origin.find('.'));
    const std::initializer_list<std::pair<bool, const char*>> rules{
        {!partition.runs_jobs, "its declared State starts no job"},
        {exceeds(asks.minutes, "MaxTime") || (asks.minutes == 0 && settings.contains("MaxTime")),
         "they ask for more time than MaxTime"},
        {exceeds(std::max(asks.nodes, asks.most_nodes), "MaxNodes"), "they ask for more nodes than MaxNodes"},
        {asks.nodes < partition.limit("MinNodes"), "they ask for fewer nodes than MinNodes"},
        {settings.contains("ReqResv") && asks.reservation.empty(), "ReqResv asks for a reservation"},
        {settings.contains("RootOnly") && !is_admin, "RootOnly keeps their users out"},
        {settings.contains("DisableRootJobs") && asks.user == "root", "DisableRootJobs keeps root out"},
        {settings.contains("AllocNodes") && !contains(listed_hosts(settings.at("AllocNodes")), origin),
         "AllocNodes leaves out the host that they came from"},
        {settings.contains("AllowGroups") && !is_admin &&
             !any_listed(lookup(workload.groups, asks.user), settings.at("AllowGroups")),
         "AllowGroups leaves their users out"}};
    const auto* broken = std::ranges::find_if(rules, [](const auto& rule) { return rule.first; });
    return broken == rules.end() ? "" : broken->second;
}

std::string denied_by_accounting(const Offer& offer, const std::string& name, const JobRequest& asks,
                                 const Workload& workload) {
    static const Accounts none;
    const auto& settings = offer.partitions.at(name).settings;
    const auto& accounts = offer.has_accounting && workload.accounts ? *workload.accounts : none;
    const auto user = lower(asks.user);
    ChargedJob job{.pending = true, .qos = asks.qos, .minutes = asks.minutes, .tres = counts_in(asks.tres)};
    job.owner = {asks.account.empty() ? lookup(lookup(accounts.users, user), "DefaultAccount") : lower(asks.account),
                 user};
    const auto key = association_of(accounts, job, name);
    const bool is_associated = accounts.associations.contains(key);
    if (job.qos.empty() && is_associated) {
        job.qos = accounts.inherited(key, "DefaultQOS").empty() ? "normal" : accounts.inherited(key, "DefaultQOS");
    }
    if (offer.enforces("associations") && workload.accounts && !is_associated) {
        return "associations are enforced, and their users have none";
    }
    if (offer.enforces("qos") && workload.accounts && !accounts.allowed_qos(key).contains(job.qos)) {
        return "QOS are enforced, and their accounts lack theirs";
    }
    const bool has_trees = offer.release >= first_with_account_trees;
    Strings own_accounts;
    for (const auto& holder : has_trees ? accounts.lineage(key) : std::vector(is_associated ? 1 : 0, key)) {
        own_accounts.push_back(holder.account);
    }
    if (auto why = workload.accounts && (!has_trees || offer.enforces("associations"))
                       ? turned_away(settings, "Accounts", own_accounts)
                       : "";
        !why.empty()) {
        return why;
    }
    if (auto why = turned_away(settings, "Qos", offer.has_accounting ? Strings{job.qos} : Strings{}); !why.empty()) {
        return why;
    }
    const auto limit = offer.enforces("limits") ? limit_in_the_way(accounts, job, name, lookup(settings, "QOS")) : "";
    return limit.empty() ? "" : "they ask for more than " + limit;
}

} // namespace

std::string denied_access(const Offer& offer, const std::string& partition, const JobRequest& asks,
                          const Workload& workload) {
    auto why = denied_by_partition(offer, offer.partitions.at(partition), asks, workload);
    return why.empty() ? denied_by_accounting(offer, partition, asks, workload) : why;
}

} // namespace slurmwright
