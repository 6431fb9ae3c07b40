#include "accounts/plan.hpp"
#include "diagnose/risk.hpp"
#include "slurm/values.hpp"

namespace slurmwright {
namespace {

// The limits that a job does not fit in, by parameter and TRES.
class Breaches {
public:
    struct Breach {
        std::int64_t limit;
        std::string text;
    };

    Breaches(const Accounts& accounts, const AccountUse& use, const ChargedJob& job, const AssociationKey& key,
             const std::string& partition)
        : job_(job) {
        for (const auto& qos : {lookup(lookup(use.partitions, partition), "QoS"), job.qos}) {
            check("QOS " + qos, lookup(accounts.qos, qos), lookup(use.spent.qos, qos), false);
        }
        for (const auto& holder : accounts.lineage(key)) {
            check(holder.text(), accounts.associations.at(holder), lookup(use.spent.associations, holder), true);
        }
    }

    std::map<std::string, Breach> found;

private:
    // A time counts as one TRES without a name.
    static TresCounts amounts(const std::string& parameter, const std::string& value) {
        return takes_tres(parameter) ? counts_in(value) : TresCounts{{"", slurm_seconds(value).value_or(0) / 60}};
    }

    void check(const std::string& holder, const Fields& limits, const Fields& spent, bool can_be_overridden) {
        for (const auto& [parameter, value] : limits) {
            const bool is_budget = contains(budget_limits, parameter);
            // Only limits on minutes end a running job. A job that waits for a budget runs once usage has decayed.
            const bool applies =
                job_.pending ? contains(per_job_limits, parameter) : is_budget || parameter == "MaxTRESMinsPerJob";
            if (applies) {
                for (const auto& [tres, limit] : amounts(parameter, value)) {
                    const bool is_shared = parameter.starts_with("Grp");
                    const auto name = fmt::format("{} {} {}", parameter, tres, is_shared ? holder : "");
                    const auto minutes = tres.empty() || contains(parameter, "Mins") ? job_.minutes : 1;
                    const double need =
                        static_cast<double>(tres.empty() ? 1 : lookup(job_.tres, tres)) * static_cast<double>(minutes) +
                        static_cast<double>(lookup(amounts(parameter, lookup(spent, parameter)), tres));
                    const bool overridden = !seen_.insert(name).second && can_be_overridden;
                    const auto bound = static_cast<double>(limit);
                    if (!overridden && (parameter.starts_with("Min") ? need < bound : need > bound)) {
                        found.emplace(name, Breach{limit, fmt::format("{}={} of {}", parameter, value, holder)});
                    }
                }
            }
        }
    }

    const ChargedJob& job_;
    std::set<std::string> seen_;
};

// What the plan does to a job on one of its partitions, or nothing.
std::string harm_to_job(const AccountsPlan& plan, const AccountUse& use, const ChargedJob& job,
                        const std::string& partition) {
    const auto key = association_of(plan.current, job, partition);
    // Where associations are not enforced, a job can be in an account that its user is not in.
    for (const auto& holder : {AssociationKey{key.account}, key}) {
        if (plan.current.associations.contains(holder) && !plan.wanted.associations.contains(holder)) {
            return "removing " + holder.text();
        }
    }
    if (plan.current.qos.contains(job.qos) && !plan.wanted.qos.contains(job.qos)) {
        return "removing QOS " + job.qos;
    }
    if (plan.current.allowed_qos(key).contains(job.qos) && !plan.wanted.allowed_qos(key).contains(job.qos)) {
        return fmt::format("taking QOS {} from account {}", job.qos, key.account);
    }
    if (!use.limits_enforced) {
        return "";
    }
    const auto before = Breaches(plan.current, use, job, key, partition).found;
    const auto after = Breaches(plan.wanted, use, job, key, partition).found;
    for (const auto& [name, breach] : after) {
        if (!before.contains(name) || (!job.pending && breach.limit < before.at(name).limit)) {
            return breach.text;
        }
    }
    return "";
}

void add_to_risk(Risk& risk, const ChargedJob& job) {
    (job.pending ? risk.pending : risk.running).push_back(fmt::format("{} ({})", job.id, job.owner.user));
}

Diagnostic refusal_over_jobs(const std::string& change, const Risk& risk) {
    return {.summary = fmt::format("Refused: {} would end or strand {}.", change, risk.jobs()),
            .remedy = "Wait for the jobs, cancel them, or change them with `scontrol update job`.",
            .kind = "refused"};
}

} // namespace

AssociationKey association_of(const Accounts& accounts, const ChargedJob& job, const std::string& partition) {
    const AssociationKey key{job.owner.account, job.owner.user, partition};
    return accounts.associations.contains(key) ? key : AssociationKey{key.account, key.user};
}

std::string limit_in_the_way(const Accounts& accounts, const ChargedJob& job, const std::string& partition,
                             const std::string& partition_qos) {
    const AccountUse use{.partitions = {{partition, {{"QoS", partition_qos}}}}};
    const auto found = Breaches(accounts, use, job, association_of(accounts, job, partition), partition).found;
    return found.empty() ? "" : found.begin()->second.text;
}

Diagnostics refused_account_changes(const AccountsPlan& plan, const AccountUse& use) {
    const auto is_removed = [&](const std::string& qos) {
        return plan.current.qos.contains(qos) && !plan.wanted.qos.contains(qos);
    };
    std::map<std::string, Risk> risks;
    for (const auto& job : use.jobs) {
        for (const auto partition : split(job.owner.partition, ',')) {
            if (const auto harm = harm_to_job(plan, use, job, std::string(partition)); !harm.empty()) {
                add_to_risk(risks[harm], job);
                break;
            }
        }
    }
    for (const auto& job : use.foreign_jobs) {
        if (is_removed(job.qos)) {
            add_to_risk(risks[fmt::format("removing QOS {}, which another cluster uses,", job.qos)], job);
        }
    }
    Findings refused;
    for (const auto& [change, risk] : risks) {
        refused.add(refusal_over_jobs(change, risk));
    }
    for (const auto& [partition, fields] : use.partitions) {
        for (const auto& [key, names] : fields) {
            for (const auto& qos : words(names, ",")) {
                if (is_removed(qos)) {
                    refused.add(
                        {.summary = fmt::format("Refused: partition {} names the QOS {} in {}.", partition, qos, key),
                         .remedy = "Change the partition first, and remove the QOS in a later run.",
                         .kind = "refused"});
                }
            }
        }
    }
    return refused.errors;
}

Diagnostics refused_cluster_removal(const std::string& cluster, const std::vector<ChargedJob>& jobs) {
    Risk risk;
    for (const auto& job : jobs) {
        add_to_risk(risk, job);
    }
    return jobs.empty() ? Diagnostics{} : Diagnostics{refusal_over_jobs("removing cluster " + cluster, risk)};
}

} // namespace slurmwright
