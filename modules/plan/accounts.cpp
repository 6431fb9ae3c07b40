#include "plan/accounts.hpp"

#include "plan/guard.hpp"
#include "slurm/values.hpp"

namespace slurmwright {
namespace {

TresCounts counts_in(const std::string& text) {
    return parse_tres(text).value_or(TresCounts{});
}

void overlay_limits(Fields& fields, const Fields& declared) {
    for (const auto& [key, value] : declared) {
        const auto parts = words(key);
        auto& field = fields[parts[0]];
        if (parts.size() == 1) {
            field = value;
        } else {
            auto counts = counts_in(field);
            counts.erase(parts[1]);
            counts.merge(counts_in(value));
            field = tres_text(counts);
        }
    }
    std::erase_if(fields, [](const auto& field) { return field.second.empty(); });
}

template <class Value>
Strings names_in(const std::map<std::string, Value>& map) {
    Strings names;
    for (const auto& [name, value] : map) {
        names.push_back(name);
    }
    return names;
}

// On any partition.
bool is_in_account(const Accounts& accounts, const std::string& account, const std::string& user) {
    const auto next = accounts.associations.lower_bound({account, user});
    return next != accounts.associations.end() && next->first.account == account && next->first.user == user;
}

// Directly or through others.
std::set<std::string> preempted_by(const Accounts& accounts, const std::string& qos) {
    std::set<std::string> reached;
    for (Strings open{qos}; !open.empty();) {
        const auto next = words(lookup(lookup(accounts.qos, open.back()), "Preempt"), ",");
        open.pop_back();
        std::ranges::copy_if(next, std::back_inserter(open),
                             [&](const auto& one) { return reached.insert(one).second; });
    }
    return reached;
}

// The database as it will be: what it holds, with the declaration laid over it.
class WantedAccounts {
public:
    WantedAccounts(const DeclaredAccounts& declared, const Accounts& held, Findings& findings)
        : declared_(declared), held_(held), findings_(findings), wanted_(held) {}

    Accounts build() {
        if (!held_.clusters.contains(held_.cluster) && !declared_.associations.empty()) {
            wanted_.clusters[held_.cluster] = false;
            wanted_.associations[{"root"}] = {{"QOS", "normal"}};
            wanted_.associations[{"root", "root"}] = {};
        }
        lay_qos();
        for (const auto& [key, entry] : declared_.associations) {
            entry.absent ? remove(key) : lay_association(key, entry);
        }
        for (const auto& [name, entry] : declared_.qos) {
            check_values(Ledger::qos, entry);
            check_preemption(name, entry);
        }
        for (const auto& [key, entry] : declared_.associations) {
            check_values(Ledger::association, entry);
        }
        check_tree();
        check_default_qos();
        settle_default_accounts();
        return std::move(wanted_);
    }

private:
    void lay_qos() {
        for (const auto& [name, entry] : declared_.qos) {
            if (!entry.absent || wanted_.qos.erase(name) == 0) {
                continue;
            }
            const auto forget = [&, &gone = name](Fields& fields, const std::string& list) {
                auto names = words(lookup(fields, list), ",");
                std::erase_if(names, [&](const std::string& one) {
                    return one == gone || one == "+" + gone || one == "-" + gone;
                });
                overlay_limits(fields, {{list, join(names, ",")}});
            };
            for (auto& [other, fields] : wanted_.qos) {
                forget(fields, "Preempt");
            }
            for (auto& [key, fields] : wanted_.associations) {
                forget(fields, "QOS");
            }
        }
        for (const auto& [name, entry] : declared_.qos) {
            if (!entry.absent) {
                overlay_limits(wanted_.qos[name], entry.limits);
            }
        }
    }

    // With all that lies directly in it, unless that is declared itself.
    void remove(const AssociationKey& key) {
        const auto within = [&](const AssociationKey& other) {
            return other.account == key.account && (key.user.empty() || other.user == key.user) &&
                   (key.partition.empty() || other.partition == key.partition);
        };
        auto& all = wanted_.associations;
        for (auto next = all.lower_bound(key); next != all.end() && within(next->first);) {
            const auto entry = declared_.associations.find(next->first);
            next = entry == declared_.associations.end() || entry->second.absent ? all.erase(next) : std::next(next);
        }
        if (key.user.empty() && wanted_.clusters.size() == 1 && wanted_.clusters.contains(held_.cluster)) {
            wanted_.accounts.erase(key.account);
        }
    }

    void lay_association(const AssociationKey& key, const DeclaredEntry& entry) {
        auto& fields = wanted_.associations[key];
        overlay_limits(fields, entry.limits);
        if (key.user.empty()) {
            if (key.account != "root") {
                fields.emplace("Parent", "root");
            }
            overlay_limits(wanted_.accounts[key.account], entry.record);
            return;
        }
        overlay_limits(wanted_.users[key.user], entry.record);
        for (const auto& [parameter, value] : entry.record) {
            const auto* first = user_values_.emplace(std::pair(key.user, parameter), &entry).first->second;
            if (first->record.at(parameter) != value) {
                findings_.error(entry.subject + ".params." + parameter,
                                fmt::format("differs from that of {}.", first->subject),
                                "A user has one value for all accounts.");
            }
        }
    }

    void check_values(Ledger ledger, const DeclaredEntry& entry) {
        for (const auto& [parameter, value] : entry.absent ? Fields{} : entry.limits) {
            const auto subject = entry.subject + ".params." + words(parameter)[0];
            if (const auto needed = first_release_with(ledger, parameter, value); needed > held_.version) {
                findings_.error(subject, fmt::format("{} needs Slurm {}, and this is {}.", value, needed.text(),
                                                     held_.version.text()));
            }
            for (const auto& [tres, count] : holds_tres(parameter) ? counts_in(value) : TresCounts{}) {
                if (!holds(held_.tres, tres)) {
                    const auto likely =
                        holds(held_.tres, "gres/" + tres) ? "gres/" + tres : closest_word(tres, held_.tres);
                    findings_.error(subject, fmt::format("accounting tracks no TRES {}.", tres),
                                    likely ? suggestion(likely) : "Add it to AccountingStorageTRES in slurm.conf.");
                }
            }
            const bool names_qos = parameter == "QOS" || parameter == "DefaultQOS" || parameter == "Preempt";
            for (const auto& name : names_qos ? words(value, ",") : Strings{}) {
                if (!wanted_.qos.contains(name)) {
                    findings_.error(subject, missing("QOS " + name, declared_.qos.contains(name)),
                                    suggestion(closest_word(name, names_in(wanted_.qos))));
                }
            }
        }
    }

    static std::string missing(const std::string& what, bool is_declared) {
        return fmt::format("the {} {}.", what, is_declared ? "is declared absent" : "does not exist");
    }

    void check_preemption(const std::string& name, const DeclaredEntry& entry) {
        if (entry.limits.contains("Preempt") && preempted_by(wanted_, name).contains(name)) {
            findings_.error(entry.subject + ".params.Preempt",
                            fmt::format("{} would in the end preempt itself.", name));
        }
    }

    void check_tree() {
        constexpr std::size_t deepest = 100;
        for (auto& [key, fields] : wanted_.associations) {
            if (!key.user.empty() || key.account == "root") {
                continue;
            }
            const AssociationKey parent{lookup(fields, "Parent")};
            const auto& own = lookup(declared_.associations, key);
            const auto& above = lookup(declared_.associations, parent);
            const auto ancestors = wanted_.lineage(parent);
            if (above.absent && !own.limits.contains("Parent")) {
                findings_.error(above.subject, fmt::format("{} still holds the account {}.", above.name, key.account),
                                "Declare that absent too, or give it another parent.");
            } else if (own.limits.contains("Parent") && ancestors.empty()) {
                findings_.error(own.subject + ".parent", missing(parent.text(), above.absent),
                                suggestion(closest_word(parent.account, names_in(wanted_.accounts))));
            } else if (own.limits.contains("Parent") && holds(ancestors, key)) {
                findings_.error(own.subject + ".parent", fmt::format("{} would lie within itself.", own.name));
            } else if (own.limits.contains("Parent") && ancestors.size() > deepest) {
                findings_.error(own.subject + ".parent", fmt::format("accounts nest more than {} deep.", deepest));
            } else {
                continue;
            }
            fields["Parent"] = "root"; // so that one mistake draws one message
        }
    }

    // slurmdbd drops a change that leaves this, and sacctmgr may still exit with 0.
    void check_default_qos() {
        const auto barred_default = [](const Accounts& accounts, const AssociationKey& key) {
            const auto name = accounts.inherited(key, "DefaultQOS");
            return name.empty() || accounts.allowed_qos(key).contains(name) ? "" : name;
        };
        for (const auto& [key, fields] : wanted_.associations) {
            const auto name = barred_default(wanted_, key);
            if (name.empty()) {
                continue;
            }
            const auto keys = wanted_.lineage(key);
            const bool reported =
                !wanted_.qos.contains(name) && lookup(lookup(declared_.associations, key).limits, "DefaultQOS") == name;
            if (reported || barred_default(held_, key) == name ||
                (keys.size() > 1 && barred_default(wanted_, keys[1]) == name)) {
                continue;
            }
            const auto cause =
                std::ranges::find_if(keys, [&](const auto& one) { return declared_.associations.contains(one); });
            const auto& entry = !wanted_.qos.contains(name) || cause == keys.end() ? lookup(declared_.qos, name)
                                                                                   : declared_.associations.at(*cause);
            findings_.error(entry.subject, fmt::format("{} could not use its default QOS, {}.", key.text(), name),
                            "Give it another DefaultQOS, or keep that one in its QOS.");
        }
    }

    void settle_default_accounts() {
        std::map<std::string, Strings> memberships;
        for (const auto& [key, fields] : wanted_.associations) {
            if (auto& accounts = memberships[key.user]; accounts.empty() || accounts.back() != key.account) {
                accounts.push_back(key.account);
            }
        }
        for (auto& [user, record] : wanted_.users) {
            const auto& accounts = lookup(memberships, user);
            const auto current = lookup(record, "DefaultAccount");
            if (accounts.empty() || holds(accounts, current)) {
                continue;
            }
            const auto& gone = lookup(declared_.associations, {current}).absent
                                   ? lookup(declared_.associations, {current})
                                   : lookup(declared_.associations, {current, user});
            if (const auto* entry = lookup(user_values_, {user, "DefaultAccount"})) {
                findings_.error(entry->subject + ".params.DefaultAccount",
                                fmt::format("{} is not in the account {}.", user, current),
                                suggestion(closest_word(current, accounts)));
            } else if (!is_in_account(held_, current, user)) {
                if (declared_.first_accounts.contains(user)) {
                    record["DefaultAccount"] = declared_.first_accounts.at(user);
                }
            } else if (accounts.size() == 1) {
                record["DefaultAccount"] = accounts[0];
            } else {
                findings_.error(gone.absent ? gone.subject : "user " + user,
                                fmt::format("{} is the default account of {}.", current, user),
                                fmt::format("Set the user's DefaultAccount to one of {}.", prose_list(accounts)));
            }
        }
    }

    const DeclaredAccounts& declared_;
    const Accounts& held_;
    Findings& findings_;
    Accounts wanted_;
    std::map<std::pair<std::string, std::string>, const DeclaredEntry*> user_values_;
};

const Strings per_job_limits{"MaxWall",           "MaxTRESPerJob", "MaxTRESPerUser", "MaxTRESPerAccount",
                             "MaxTRESMinsPerJob", "MinTRESPerJob", "GrpTRES"};
const Strings budget_limits{"GrpTRESMins", "GrpWall"};

// Turns the difference between two databases into commands.
class AccountCommands {
public:
    AccountCommands(const DeclaredAccounts& declared, AccountsPlan& plan)
        : declared_(declared), plan_(plan), held_(plan.held), wanted_(plan.wanted),
          cluster_("cluster=" + plan.held.cluster) {}

    void write() {
        if (held_.clusters.size() != wanted_.clusters.size()) {
            plan_.changes.push_back({"cluster " + held_.cluster, std::nullopt, Fields{}});
            queue({Step::add_cluster, 0, {"add", "cluster"}, {}}, held_.cluster);
        }
        compare_qos();
        compare_associations();
        compare_accounts();
        compare_users();
        constexpr std::ptrdiff_t most_names = 400; // the longest names then still fit in one argument
        for (const auto& [batch, names] : batches_) {
            for (auto first = names.begin(); first != names.end();) {
                const auto last = first + std::min(most_names, names.end() - first);
                auto arguments = batch.verb;
                arguments.push_back("name=" + join({first, last}, ","));
                append(arguments, batch.rest);
                plan_.commands.push_back({arguments, batch.step >= Step::narrow});
                first = last;
            }
        }
    }

private:
    // slurmdbd checks after each command that everyone may use their default QOS. So a list of QOS first grows to
    // hold both the old and the new, and shrinks when the defaults have moved.
    enum class Step {
        add_cluster,
        add_qos,
        change_qos,
        widen,
        change,
        place_account,
        add_user,
        change_record,
        narrow,
        remove_user,
        remove_account,
        remove_qos
    };

    struct Batch {
        Step step;
        std::ptrdiff_t rank;
        Strings verb;
        Strings rest;

        auto operator<=>(const Batch&) const = default;
    };

    void queue(Batch batch, const std::string& name) {
        if (auto& names = batches_[std::move(batch)]; names.empty() || names.back() != name) {
            names.push_back(name);
        }
    }

    static Strings settings(Ledger ledger, const Fields& from, const Fields& to) {
        Strings arguments;
        for (const auto& [parameter, value] : to) {
            arguments.push_back(sacctmgr_setting(ledger, parameter, lookup(from, parameter), value));
        }
        return arguments;
    }

    void modify(Batch batch, const std::string& name, const Strings& arguments) {
        if (!arguments.empty()) {
            batch.rest.emplace_back("set");
            append(batch.rest, arguments);
            queue(std::move(batch), name);
        }
    }

    // Notes the change, and returns the new values that differ.
    Fields note(const std::string& subject, const Fields* from, const Fields& to) {
        if (from == nullptr) {
            plan_.changes.push_back({subject, std::nullopt, to});
            return to;
        }
        Fields before;
        Fields after;
        for (const auto* side : {from, &to}) {
            for (const auto& [parameter, value] : *side) {
                if (lookup(*from, parameter) != lookup(to, parameter)) {
                    before[parameter] = lookup(*from, parameter);
                    after[parameter] = lookup(to, parameter);
                    plan_.changes_budgets |= holds(budget_limits, parameter) || parameter == "Parent";
                    plan_.concerns_jobs |= plan_.changes_budgets || holds(per_job_limits, parameter);
                }
            }
        }
        if (!after.empty()) {
            plan_.changes.push_back({subject, before, after});
        }
        return after;
    }

    void note_removal(const std::string& subject, const Fields& fields) {
        plan_.changes.push_back({subject, fields, std::nullopt});
        plan_.concerns_jobs = true;
    }

    template <class Key>
    static const Fields* find(const std::map<Key, Fields>& map, const Key& key) {
        return map.contains(key) ? &map.at(key) : nullptr;
    }

    void compare_qos() {
        for (const auto& [name, fields] : wanted_.qos) {
            const auto& from = lookup(held_.qos, name);
            auto differing = note("QOS " + name, find(held_.qos, name), fields);
            const auto preempt = differing.extract("Preempt");
            const Batch change{Step::change_qos, 0, {"modify", "qos", "where"}, {}};
            if (held_.qos.contains(name)) {
                modify(change, name, settings(Ledger::qos, from, differing));
            } else {
                queue({Step::add_qos, 0, {"add", "qos"}, settings(Ledger::qos, {}, differing)}, name);
            }
            if (preempt) { // from the bottom up, since slurmdbd refuses a loop that is there for a moment
                modify({change.step, 1 + std::ssize(preempted_by(wanted_, name)), change.verb, {}}, name,
                       {"Preempt=" + preempt.mapped()});
            }
        }
        for (const auto& [name, fields] : held_.qos) {
            if (!wanted_.qos.contains(name)) {
                note_removal("QOS " + name, fields);
                queue({Step::remove_qos, 0, {"delete", "qos", "where"}, {}}, name);
                plan_.removes_qos = true;
            }
        }
    }

    // Without the empty partition, sacctmgr would take the user's associations on every partition.
    [[nodiscard]] Batch aimed_at(const AssociationKey& key, Step step, std::ptrdiff_t rank, const char* verb) const {
        if (key.user.empty()) {
            return {step, rank, {verb, "account", "where"}, {cluster_}};
        }
        return {step,
                rank,
                {verb, "user", "where"},
                {cluster_, "account=" + key.account, "partition=" + (key.partition.empty() ? "\"\"" : key.partition)}};
    }

    void add_association(const AssociationKey& key, const Fields& fields) {
        Strings rest{cluster_};
        append(rest, settings(Ledger::association, {}, note(key.text(), nullptr, fields)));
        if (key.user.empty()) {
            queue({Step::place_account, std::ssize(wanted_.lineage(key)), {"add", "account"}, rest}, key.account);
            return;
        }
        rest.push_back("account=" + key.account);
        if (!key.partition.empty()) {
            rest.push_back("partition=" + key.partition);
        }
        // A user's first association makes the default account.
        const bool is_default = lookup(lookup(wanted_.users, key.user), "DefaultAccount") == key.account;
        const auto rank = (is_default ? 0 : 2) + (key.partition.empty() ? 0 : 1);
        queue({Step::add_user, rank, {"add", "user"}, rest}, declared_.associations.at(key).name);
    }

    void change_association(const AssociationKey& key, const Fields& from, const Fields& to) {
        auto differing = note(key.text(), &from, to);
        if (differing.empty()) {
            return;
        }
        const auto& name = key.user.empty() ? key.account : key.user;
        const auto depth = std::ssize(wanted_.lineage(key));
        if (const auto parent = differing.extract("Parent")) {
            modify(aimed_at(key, Step::place_account, depth, "modify"), name, {"Parent=" + parent.mapped()});
        }
        // A list that only loses a deleted QOS is slurmdbd's to mend.
        if (const auto list = differing.extract("QOS");
            list && lookup(declared_.associations, key).limits.contains("QOS")) {
            auto both = held_.allowed_qos(key);
            const auto before = both.size();
            auto after = wanted_.allowed_qos(key);
            const auto after_size = after.size();
            both.merge(after);
            const bool loses = both.size() > after_size;
            const auto widened = join({both.begin(), both.end()}, ",");
            plan_.concerns_jobs |= loses;
            if (loses && both.size() > before) {
                modify(aimed_at(key, Step::widen, depth, "modify"), name, {"QOS=" + widened});
            }
            modify(aimed_at(key, loses ? Step::narrow : Step::widen, depth, "modify"), name, {"QOS=" + list.mapped()});
        }
        modify(aimed_at(key, Step::change, -depth, "modify"), name, settings(Ledger::association, from, differing));
    }

    void compare_associations() {
        // What adding the cluster makes by itself.
        const std::map<AssociationKey, Fields> roots{{{"root"}, {{"QOS", "normal"}}}, {{"root", "root"}, {}}};
        const auto& existing = held_.clusters.contains(held_.cluster) ? held_.associations : roots;
        for (const auto& [key, fields] : wanted_.associations) {
            existing.contains(key) ? change_association(key, existing.at(key), fields) : add_association(key, fields);
        }
        for (const auto& [key, fields] : held_.associations) {
            if (wanted_.associations.contains(key)) {
                continue;
            }
            note_removal(key.text(), fields);
            if (!key.user.empty()) {
                remove_user(key);
            } else if (wanted_.accounts.contains(key.account)) {
                queue(aimed_at(key, Step::remove_account, -std::ssize(held_.lineage(key)), "delete"), key.account);
            }
        }
    }

    // slurmdbd lets the default account go only last, and only with all the user's associations in it at once.
    void remove_user(const AssociationKey& key) {
        const bool was_default = lookup(lookup(held_.users, key.user), "DefaultAccount") == key.account;
        auto batch = aimed_at(key, Step::remove_user, was_default ? 1 : 0, "delete");
        if (!is_in_account(wanted_, key.account, key.user)) {
            batch.rest.pop_back(); // the partition
        } else if (lookup(lookup(wanted_.users, key.user), "DefaultAccount") == key.account) {
            // The association that goes may be the only one that is marked as the default.
            modify({Step::remove_user, 2, {"modify", "user", "where"}, {cluster_}}, key.user,
                   {"DefaultAccount=" + key.account});
        }
        queue(std::move(batch), key.user);
    }

    void compare_accounts() {
        for (const auto& [name, fields] : wanted_.accounts) {
            const auto& from = lookup(held_.accounts, name);
            modify({Step::change_record, 0, {"modify", "account", "where"}, {}}, name,
                   settings(Ledger::account, from, note("account " + name, &from, fields)));
        }
        for (const auto& [name, fields] : held_.accounts) {
            if (!wanted_.accounts.contains(name)) {
                if (!held_.associations.contains({name})) {
                    note_removal("account " + name, fields);
                }
                queue({Step::remove_account, -std::ssize(held_.lineage({name})), {"delete", "account", "where"}, {}},
                      name);
            }
        }
    }

    void compare_users() {
        for (const auto& [name, fields] : wanted_.users) {
            auto from = lookup(held_.users, name);
            if (!held_.users.contains(name)) {
                from["DefaultAccount"] = lookup(fields, "DefaultAccount");
            }
            for (const auto& [parameter, value] : note("user " + name, &from, fields)) {
                modify({Step::change_record,
                        0,
                        {"modify", "user", "where"},
                        parameter == "DefaultAccount" ? Strings{cluster_} : Strings{}},
                       name, settings(Ledger::user, from, {{parameter, value}}));
            }
        }
    }

    const DeclaredAccounts& declared_;
    AccountsPlan& plan_;
    const Accounts& held_;
    const Accounts& wanted_;
    std::string cluster_;
    std::map<Batch, Strings> batches_;
};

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
        return holds_tres(parameter) ? counts_in(value) : TresCounts{{"", slurm_seconds(value).value_or(0) / 60}};
    }

    void check(const std::string& holder, const Fields& limits, const Fields& spent, bool can_be_overridden) {
        for (const auto& [parameter, value] : limits) {
            const bool is_budget = holds(budget_limits, parameter);
            // Only limits on minutes end a running job. A job that waits for a budget runs once usage has decayed.
            const bool applies =
                job_.pending ? holds(per_job_limits, parameter) : is_budget || parameter == "MaxTRESMinsPerJob";
            for (const auto& [tres, limit] : applies ? amounts(parameter, value) : TresCounts{}) {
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

    const ChargedJob& job_;
    std::set<std::string> seen_;
};

// What the plan does to a job on one of its partitions, or nothing.
std::string harm_to_job(const AccountsPlan& plan, const AccountUse& use, const ChargedJob& job,
                        const std::string& partition) {
    AssociationKey key{job.owner.account, job.owner.user, partition};
    if (!plan.held.associations.contains(key)) {
        key.partition.clear();
    }
    // Where associations are not enforced, a job can be in an account that its user is not in.
    for (const auto& holder : {AssociationKey{key.account}, key}) {
        if (plan.held.associations.contains(holder) && !plan.wanted.associations.contains(holder)) {
            return "removing " + holder.text();
        }
    }
    if (plan.held.qos.contains(job.qos) && !plan.wanted.qos.contains(job.qos)) {
        return "removing QOS " + job.qos;
    }
    if (plan.held.allowed_qos(key).contains(job.qos) && !plan.wanted.allowed_qos(key).contains(job.qos)) {
        return fmt::format("taking QOS {} from account {}", job.qos, key.account);
    }
    if (!use.limits_enforced) {
        return "";
    }
    const auto before = Breaches(plan.held, use, job, key, partition).found;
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

Diagnosis refusal_over_jobs(const std::string& change, const Risk& risk) {
    return {.summary = fmt::format("Refused: {} would end or strand {}.", change, risk.jobs()),
            .remedy = "Wait for the jobs, cancel them, or change them with `scontrol update job`.",
            .kind = "refused"};
}

std::string fields_in_words(const Fields& fields) {
    std::string text;
    for (const auto& [parameter, value] : fields) {
        text += value.empty() ? "" : fmt::format(" {}={}", parameter, value);
    }
    return text;
}

} // namespace

std::string AccountChange::text() const {
    if (!after) {
        return "remove " + subject;
    }
    if (!before) {
        return "add " + subject + (after->empty() ? "" : ":") + fields_in_words(*after);
    }
    Strings moves;
    const auto shown = [](const std::string& value) { return value.empty() ? "unset" : value; };
    for (const auto& [parameter, value] : *after) {
        moves.push_back(fmt::format("{} {} -> {}", parameter, shown(lookup(*before, parameter)), shown(value)));
    }
    return fmt::format("change {}: {}", subject, join(moves, "; "));
}

std::string accounts_listing(const AccountChanges& changes, bool after) {
    std::string text;
    for (const auto& change : changes) {
        if (const auto& fields = after ? change.after : change.before) {
            text += change.subject + fields_in_words(*fields) + "\n";
        }
    }
    return text;
}

AccountsPlan plan_accounts(const DeclaredAccounts& declared, Accounts held, Findings& findings) {
    auto wanted = WantedAccounts(declared, held, findings).build();
    AccountsPlan plan{std::move(held), std::move(wanted)};
    AccountCommands(declared, plan).write();
    return plan;
}

Diagnoses refused_account_changes(const AccountsPlan& plan, const AccountUse& use) {
    const auto is_removed = [&](const std::string& qos) {
        return plan.held.qos.contains(qos) && !plan.wanted.qos.contains(qos);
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

Diagnoses refused_cluster_removal(const std::string& cluster, const std::vector<ChargedJob>& jobs) {
    Risk risk;
    for (const auto& job : jobs) {
        add_to_risk(risk, job);
    }
    return jobs.empty() ? Diagnoses{} : Diagnoses{refusal_over_jobs("removing cluster " + cluster, risk)};
}

} // namespace slurmwright
