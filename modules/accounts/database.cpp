#include "accounts/database.hpp"

#include "slurm/values.hpp"

namespace slurmwright {
namespace {

// The rows of `sacctmgr show`, as their leading cells and the parameters that follow them.
std::vector<std::pair<Strings, Fields>> query_rows(const AskSacctmgr& ask, Strings question, const Strings& leading,
                                                   const AccountingParameters& columns) {
    auto format = leading;
    for (const auto& column : columns) {
        format.push_back(column.name);
    }
    question.push_back("format=" + join(format, ","));
    const auto output = ask(question);
    std::vector<std::pair<Strings, Fields>> rows;
    for (const auto line : split(output, '\n')) {
        auto cells = split(line, '|');
        if (cells.size() < format.size() || cells[0].empty()) {
            continue; // the rest of a text that holds a line break
        }
        cells[format.size() - 1] = line.substr(static_cast<std::size_t>(cells[format.size() - 1].data() - line.data()));
        auto& [names, fields] = rows.emplace_back();
        std::ranges::transform(cells.begin(), cells.begin() + std::ssize(leading), std::back_inserter(names), lower);
        for (std::size_t index = 0; index < columns.size(); ++index) {
            auto cell = std::string(cells[leading.size() + index]);
            if (columns[index].meaning == Meaning::flags) { // some are only slurmctld's own notes
                auto flags = words(cell, ",");
                std::erase_if(flags, [](const std::string& flag) { return !contains(qos_flag_names, flag); });
                cell = join(flags, ",");
            }
            if (auto value = cell.empty() ? "" : canonical_limit(columns[index], cell).value_or(lower(cell));
                !value.empty()) {
                fields[columns[index].name] = std::move(value);
            }
        }
    }
    return rows;
}

} // namespace

std::vector<AssociationKey> Accounts::lineage(AssociationKey key) const {
    std::vector<AssociationKey> keys;
    while (associations.contains(key) && !contains(keys, key)) {
        keys.push_back(key);
        key = {key.user.empty() ? lookup(associations.at(key), "Parent") : key.account};
    }
    return keys;
}

std::string Accounts::inherited(const AssociationKey& key, const std::string& parameter) const {
    for (const auto& holder : lineage(key)) {
        if (const auto& value = lookup(associations.at(holder), parameter); !value.empty()) {
            return value;
        }
    }
    return "";
}

std::set<std::string> Accounts::allowed_qos(const AssociationKey& key) const {
    std::set<std::string> allowed;
    const auto keys = lineage(key);
    for (auto holder = keys.rbegin(); holder != keys.rend(); ++holder) {
        // A list replaces the parent's. Names with a sign, which `QOS+=` leaves, amend it.
        const auto names = words(lookup(associations.at(*holder), "QOS"), ",");
        if (std::ranges::any_of(names, [](const std::string& name) { return name[0] != '+' && name[0] != '-'; })) {
            allowed.clear();
        }
        for (const auto& name : names) {
            if (name[0] == '-') {
                allowed.erase(name.substr(1));
            } else {
                allowed.insert(name.substr(name[0] == '+' ? 1 : 0));
            }
        }
    }
    return allowed;
}

bool Accounts::is_in_account(const std::string& account, const std::string& user) const {
    const auto next = associations.lower_bound({account, user});
    return next != associations.end() && next->first.account == account && next->first.user == user;
}

std::set<std::string> Accounts::preempted_by(const std::string& name) const {
    std::set<std::string> reached;
    for (Strings open{name}; !open.empty();) {
        const auto next = words(lookup(lookup(qos, open.back()), "Preempt"), ",");
        open.pop_back();
        std::ranges::copy_if(next, std::back_inserter(open),
                             [&](const auto& one) { return reached.insert(one).second; });
    }
    return reached;
}

std::map<std::string, bool> query_clusters(const AskSacctmgr& ask) {
    std::map<std::string, bool> clusters;
    for (const auto& [names, none] : query_rows(ask, {"show", "cluster"}, {"Cluster", "ControlHost"}, {})) {
        clusters[names[0]] = !names[1].empty();
    }
    return clusters;
}

Accounts query_accounts(const DeclaredAccounts& declared, const std::string& cluster, Version version,
                        const AskSacctmgr& ask) {
    Accounts current{cluster, version, query_clusters(ask)};
    const auto columns = [&](Entity entity) {
        auto known = accounting_parameters(entity);
        std::erase_if(known, [&](const AccountingParameter& column) { return column.since > version; });
        return known;
    };
    const auto is_declared = [&](std::string_view part) {
        const auto names_it = [&](const auto& field) { return contains(field.first, part); };
        const auto has_it = [&](const auto& entry) {
            return std::ranges::any_of(entry.second.limits, names_it) ||
                   std::ranges::any_of(entry.second.record, names_it);
        };
        return std::ranges::any_of(declared.qos, has_it) || std::ranges::any_of(declared.associations, has_it);
    };
    if (is_declared("TRES")) {
        for (const auto& [names, none] : query_rows(ask, {"show", "tres"}, {"Type", "Name"}, {})) {
            current.tres.push_back(names[1].empty() ? names[0] : names[0] + "/" + names[1]);
        }
    }
    for (auto& [names, fields] : query_rows(ask, {"show", "qos"}, {"Name"}, columns(Entity::qos))) {
        current.qos[names[0]] = std::move(fields);
    }
    if (!declared.associations.empty()) {
        for (const auto& text : columns(Entity::account)) { // apart, since either may hold a bar
            if (text.name == "Description" || is_declared(text.name)) {
                for (auto& [names, fields] : query_rows(ask, {"show", "account"}, {"Account"}, {text})) {
                    current.accounts[names[0]].merge(fields);
                }
            }
        }
        for (auto& [names, fields] : query_rows(ask, {"show", "user"}, {"User"}, columns(Entity::user))) {
            current.users[names[0]] = std::move(fields);
        }
    }
    if (!current.clusters.contains(cluster)) {
        return current;
    }
    for (auto& [names, fields] :
         query_rows(ask, {"show", "assoc", "WOPLimits", "WithRawQOS", "cluster=" + cluster},
                    {"Account", "User", "Partition", "ParentName"}, columns(Entity::association))) {
        if (names[1].empty() && !names[3].empty()) {
            fields["Parent"] = names[3];
        }
        current.associations[{names[0], names[1], names[2]}] = std::move(fields);
    }
    return current;
}

std::vector<ChargedJob> parse_charged_jobs(std::string_view output) {
    std::vector<ChargedJob> jobs;
    for (const auto line : split(output, '\n')) {
        const auto cells = split(line, '|');
        // squeue --clusters names the cluster first.
        if (trim(line).empty() || line.starts_with("CLUSTER: ")) {
            continue;
        }
        if (cells.size() < 8) {
            throw Failure(
                Diagnostic{.summary = "Refused: this change could harm jobs, and a row of the queue cannot be read.",
                           .evidence = {shortened(line)},
                           .kind = "refused"});
        }
        const auto cell = [&](std::size_t index) { return lower(trim(cells[index])); };
        jobs.push_back({cell(0),
                        cell(1) == "pending" || contains(cell(1), "hold") || cell(1) == "special_exit",
                        {cell(3), cell(2), cell(5)},
                        cell(4),
                        std::max<std::int64_t>(slurm_seconds(cell(6)).value_or(0), 0) / 60,
                        counts_in(cells[7])});
    }
    return jobs;
}

std::map<std::string, Fields> parse_partition_qos(std::string_view output) {
    std::map<std::string, Fields> partitions;
    for (const auto line : split(output, '\n')) {
        for (const std::string key : {"QoS", "AllowQos", "DenyQos"}) {
            if (const auto value = text_after(line, " " + key + "="); !contains(Strings{"", "N/A", "ALL"}, value)) {
                partitions[lower(text_after(line, "PartitionName="))][key] = lower(value);
            }
        }
    }
    return partitions;
}

Accounts parse_spending(std::string_view output) {
    Accounts spent;
    for (const auto line : split(output, '\n')) {
        // Each amount is written LIMIT(SPENT).
        const auto in_brackets = [](std::string_view text) {
            return std::max<std::int64_t>(parse_integer(text_after(text, "(", ".)")).value_or(0), 0);
        };
        TresCounts minutes;
        for (const auto& item : words(text_after(line, " GrpTRESMins="), ",")) {
            minutes[lower(split(item, '=')[0])] = in_brackets(item);
        }
        const Fields fields{{"GrpTRESMins", tres_text(minutes)},
                            {"GrpWall", std::to_string(in_brackets(text_after(line, " GrpWall=")))}};
        const auto name = [&](std::string_view key) { return lower(text_after(line, key, " (")); };
        if (line.starts_with("QOS=")) {
            spent.qos[name("QOS=")] = fields;
        } else if (line.starts_with("ClusterName=")) {
            spent.associations[{name(" Account="), name(" UserName="), name(" Partition=")}] = fields;
        }
    }
    return spent;
}

} // namespace slurmwright
