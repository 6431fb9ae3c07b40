#include "accounts/plan.hpp"
#include "slurm/values.hpp"

namespace slurmwright {
namespace {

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

// The database as it will be: what it holds, with the declaration laid over it.
class WantedAccounts {
public:
    WantedAccounts(const DeclaredAccounts& declared, const Accounts& current, Findings& findings)
        : declared_(declared), current_(current), findings_(findings), wanted_(current) {}

    Accounts build() {
        if (!current_.clusters.contains(current_.cluster) && !declared_.associations.empty()) {
            wanted_.clusters[current_.cluster] = false;
            wanted_.associations[{"root"}] = {{"QOS", "normal"}};
            wanted_.associations[{"root", "root"}] = {};
        }
        lay_qos();
        for (const auto& [key, entry] : declared_.associations) {
            entry.absent ? remove(key) : lay_association(key, entry);
        }
        for (const auto& [name, entry] : declared_.qos) {
            check_values(Entity::qos, entry);
            check_preemption(name, entry);
        }
        for (const auto& [key, entry] : declared_.associations) {
            check_values(Entity::association, entry);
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
        if (key.user.empty() && wanted_.clusters.size() == 1 && wanted_.clusters.contains(current_.cluster)) {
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

    void check_values(Entity entity, const DeclaredEntry& entry) {
        if (!entry.absent) {
            for (const auto& [parameter, value] : entry.limits) {
                const auto subject = entry.subject + ".params." + words(parameter)[0];
                if (const auto needed = first_release_with(entity, parameter, value); needed > current_.version) {
                    findings_.error(subject, fmt::format("{} needs Slurm {}, and this is {}.", value, needed.text(),
                                                         current_.version.text()));
                }
                if (takes_tres(parameter)) {
                    for (const auto& [tres, count] : counts_in(value)) {
                        if (!contains(current_.tres, tres)) {
                            const auto likely = contains(current_.tres, "gres/" + tres)
                                                    ? "gres/" + tres
                                                    : closest_word(tres, current_.tres);
                            findings_.error(subject, fmt::format("accounting tracks no TRES {}.", tres),
                                            likely ? suggestion(likely)
                                                   : "Add it to AccountingStorageTRES in slurm.conf.");
                        }
                    }
                }
                const bool names_qos = parameter == "QOS" || parameter == "DefaultQOS" || parameter == "Preempt";
                if (names_qos) {
                    for (const auto& name : words(value, ",")) {
                        if (!wanted_.qos.contains(name)) {
                            findings_.error(subject, missing("QOS " + name, declared_.qos.contains(name)),
                                            suggestion(closest_word(name, names_in(wanted_.qos))));
                        }
                    }
                }
            }
        }
    }

    static std::string missing(const std::string& what, bool is_declared) {
        return fmt::format("the {} {}.", what, is_declared ? "is declared absent" : "does not exist");
    }

    void check_preemption(const std::string& name, const DeclaredEntry& entry) {
        if (entry.limits.contains("Preempt") && wanted_.preempted_by(name).contains(name)) {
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
            } else if (own.limits.contains("Parent") && contains(ancestors, key)) {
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
            if (reported || barred_default(current_, key) == name ||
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
            if (accounts.empty() || contains(accounts, current)) {
                continue;
            }
            const auto& gone = lookup(declared_.associations, {current}).absent
                                   ? lookup(declared_.associations, {current})
                                   : lookup(declared_.associations, {current, user});
            if (const auto* entry = lookup(user_values_, {user, "DefaultAccount"})) {
                findings_.error(entry->subject + ".params.DefaultAccount",
                                fmt::format("{} is not in the account {}.", user, current),
                                suggestion(closest_word(current, accounts)));
            } else if (!current_.is_in_account(current, user)) {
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
    const Accounts& current_;
    Findings& findings_;
    Accounts wanted_;
    std::map<std::pair<std::string, std::string>, const DeclaredEntry*> user_values_;
};

} // namespace

Accounts wanted_accounts(const DeclaredAccounts& declared, const Accounts& current, Findings& findings) {
    return WantedAccounts(declared, current, findings).build();
}

} // namespace slurmwright
