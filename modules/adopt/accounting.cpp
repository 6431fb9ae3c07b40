#include "adopt/accounting.hpp"

#include "accounts/plan.hpp"
#include "slurm/accounting.hpp"

namespace slurmwright {
namespace {

// Leaves out what no variable can say, such as a QOS list that amends its parent's.
Json declared_params(Entity entity, const Fields& fields, const std::string& subject, Draft& draft) {
    Json params = Json::object();
    for (const auto& [key, value] : fields) {
        const auto* column = accounting_parameter(entity, key);
        if (column == nullptr) {
            continue;
        }
        if (canonical_limit(*column, value) != value) {
            draft.notes.push_back(
                fmt::format("{}={} of {} cannot be declared, and is left as it is.", key, value, subject));
        } else if (column->meaning == Meaning::names || column->meaning == Meaning::flags) {
            params[key] = words(value, ",");
        } else {
            const auto number = parse_integer(value);
            const bool counts = column->meaning == Meaning::count || column->meaning == Meaning::shares;
            params[key] = number && counts ? Json(*number) : Json(value);
        }
    }
    return params;
}

// A bare name, where there is nothing more to say. In quotes, YAML leaves any name as it is.
Json entry_of(const std::string& name, Json keys) {
    if (keys.contains("params") && keys["params"].empty()) {
        keys.erase("params");
    }
    Json entry{{"name", name}};
    entry.update(keys);
    return keys.empty() ? Json(name) : entry;
}

Json declared_qos(const Accounts& accounts, Draft& draft) {
    Json list = Json::array();
    for (auto [name, fields] : accounts.qos) {
        if (const auto& text = lookup(fields, "Description"); text == name || text == "normal qos default") {
            fields.erase("Description");
        }
        if (is_accounting_name(name) && (name != "normal" || !fields.empty())) {
            list.push_back(
                entry_of(name, {{"params", declared_params(Entity::qos, fields, "the QOS " + name, draft)}}));
        }
    }
    return list;
}

class AccountWriter {
public:
    AccountWriter(const Accounts& accounts, Draft& draft) : accounts_(accounts), draft_(draft) {}

    Json write() {
        std::map<std::string, Json> users; // by account
        std::multimap<std::size_t, AssociationKey> by_depth;
        for (const auto& [key, fields] : accounts_.associations) {
            accounts_of_[key.user].insert(key.account);
            if (key.user.empty() && is_accounting_name(key.account)) {
                by_depth.emplace(accounts_.lineage(key).size(), key);
            }
        }
        for (const auto& [key, fields] : accounts_.associations) {
            if (is_accounting_name(key.user) && (key != AssociationKey{"root", "root"} || !fields.empty())) {
                users[key.account].push_back(write_user(key, fields));
            }
        }
        Json list = Json::array();
        for (const auto& [depth, key] : by_depth) {
            if (auto entry = write_account(key, lookup(users, key.account)); entry != "root") {
                list.push_back(std::move(entry));
            }
        }
        return list;
    }

private:
    Json write_user(const AssociationKey& key, const Fields& limits) {
        auto record =
            told_.insert(key.user).second && key.user != "root" ? lookup(accounts_.users, key.user) : Fields{};
        if (const auto& own = accounts_of_[key.user];
            own.size() == 1 || !own.contains(lookup(record, "DefaultAccount"))) {
            record.erase("DefaultAccount");
        }
        Json keys = key.partition.empty() ? Json::object() : Json{{"partition", key.partition}};
        keys["params"] = declared_params(Entity::association, limits, key.text(), draft_);
        keys["params"].update(declared_params(Entity::user, record, key.text(), draft_));
        return entry_of(key.user, keys);
    }

    Json write_account(const AssociationKey& key, const Json& users) {
        auto limits = accounts_.associations.at(key);
        const auto parent = lookup(limits, "Parent");
        auto record = key.account == "root" ? Fields{} : lookup(accounts_.accounts, key.account);
        // sacctmgr fills these in with a name where it is given none.
        std::erase_if(record, [&](const auto& field) { return field.second == key.account || field.second == parent; });
        if (key.account == "root" && lookup(limits, "QOS") == "normal") {
            limits.erase("QOS");
        }
        Json keys = parent.empty() || parent == "root" ? Json::object() : Json{{"parent", parent}};
        keys["params"] = declared_params(Entity::account, record, key.text(), draft_);
        keys["params"].update(declared_params(Entity::association, limits, key.text(), draft_));
        if (!users.is_null()) {
            keys["users"] = users;
        }
        return entry_of(key.account, keys);
    }

    const Accounts& accounts_;
    Draft& draft_;
    std::map<std::string, std::set<std::string>> accounts_of_; // by user
    std::set<std::string> told_;
};

} // namespace

void declare_slurmdbd(const FoundCluster& found, const Roster& roster, Draft& draft) {
    const auto hosts = roster.running(DaemonId::slurmdbd);
    if (hosts.empty()) {
        return;
    }
    const auto& host = *roster.hosts.at(hosts[0]);
    Fields has;
    for (const auto& [key, value] : host.slurmdbd) {
        has[lower(key)] = value;
    }
    Json options{{"slurmdbd_host", hosts[0]},
                 {"slurmdbd_port", 6819},
                 {"slurmdbd_mysql_host", found.controller},
                 {"slurmdbd_mysql_database", "slurm_acct_db"},
                 {"slurmdbd_mysql_username", "slurm"}};
    auto& variables = draft.variables;
    variables["slurmdbd_host"] = hosts[0];
    for (const auto& [key, variable] : Pairs{{"dbdport", "slurmdbd_port"},
                                             {"storagehost", "slurmdbd_mysql_host"},
                                             {"storageloc", "slurmdbd_mysql_database"},
                                             {"storageuser", "slurmdbd_mysql_username"}}) {
        if (const auto& value = lookup(has, key); is_plain_name(value) && value != as_text(options[variable])) {
            variables[variable] = options[variable] = typed_value(Scope::cgroup, key, value);
        }
    }
    Findings unused;
    const auto ours = render_slurmdbd_conf(options, "",
                                           {found.config.value("AuthType"), "", hosts[0],
                                            host.seen.hostname_of(hosts[0]), spell_line(host.slurmdbd) + "\n", false},
                                           unused);
    Json config = Json::object();
    for (const auto& line : parse_text(slurmdbd_conf, ours).lines) {
        if (const auto& key = line.pairs.at(0).key; !has.contains(lower(key)) && key != slurmdbd_journal_key) {
            config[key] = "omit";
        }
    }
    const auto rendered = plain_settings(ours);
    for (const auto& [key, value] : host.slurmdbd) {
        if (value == has[lower(key)] && value != lookup(rendered, lower(key)) && member(config, key).is_null()) {
            config[key] = typed_value(Scope::cgroup, key, value);
        }
    }
    if (!config.empty()) {
        variables["slurmdbd_config"] = config;
    }
    for (const auto& other : hosts) {
        if (roster.hosts.at(other)->slurmdbd != host.slurmdbd) {
            draft.notes.push_back(fmt::format(
                "slurmdbd.conf on {} differs from that on {}, which the role will give it.", other, hosts[0]));
        }
    }
}

void declare_accounts(const FoundCluster& found, Draft& draft) {
    if (!found.accounts_unread.empty()) {
        draft.notes.push_back("Accounts are not adopted, since they cannot be read: " + found.accounts_unread);
    }
    if (!found.accounts) {
        return;
    }
    const auto qos = declared_qos(*found.accounts, draft);
    const auto accounts = AccountWriter(*found.accounts, draft).write();
    Findings findings;
    const auto declared = read_declared_accounts(qos, accounts, "", findings);
    const auto changes =
        findings.errors.empty() ? plan_accounts(declared, *found.accounts, findings).changes : AccountChanges{};
    if (!findings.errors.empty() || !changes.empty()) {
        draft.notes.push_back("Accounts are not adopted, since no variables would leave them as they are: " +
                              (changes.empty() ? findings.errors[0].summary : changes[0].text()));
        return;
    }
    for (const auto& [name, list] : {std::pair{"qos", &qos}, std::pair{"accounts", &accounts}}) {
        if (!list->empty()) {
            draft.variables[name] = *list;
        }
    }
}

} // namespace slurmwright
