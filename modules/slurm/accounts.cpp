#include "slurm/accounts.hpp"

#include "slurm/entry.hpp"
#include "slurm/values.hpp"

#include <cctype>
#include <cmath>

namespace slurmwright {
namespace {

enum class Meaning { count, shares, minutes, time, seconds, factor, tres, name, names, flags, mode, level, text };

struct LedgerColumn {
    std::string name;
    Meaning meaning;
    std::string aliases = {};
    std::string unset = {}; // what sacctmgr shows once it is cleared
    Version since = {};
};
using LedgerColumns = std::vector<LedgerColumn>;

// Free text comes last, because sacctmgr does not escape a bar in it.
const LedgerColumns& ledger_columns(Ledger ledger) {
    using enum Meaning;
    const auto with_common = [](const LedgerColumns& own) {
        LedgerColumns all{{"GrpJobs", count},
                          {"GrpJobsAccrue", count},
                          {"GrpSubmitJobs", count},
                          {"GrpTRES", tres},
                          {"GrpTRESMins", tres},
                          {"GrpTRESRunMins", tres},
                          {"GrpWall", minutes},
                          {"MaxTRESPerJob", tres, "MaxTRES MaxTRESPJ"},
                          {"MaxTRESPerNode", tres, "MaxTRESPN"},
                          {"MaxTRESMinsPerJob", tres, "MaxTRESMinsPJ"},
                          {"MaxWall", minutes, "MaxWallDurationPerJob"},
                          {"MinPrioThreshold", count}};
        append(all, own);
        return all;
    };
    static const std::map<Ledger, LedgerColumns> columns{
        {Ledger::qos,
         with_common({{"Flags", flags},
                      {"GraceTime", seconds, "", "0"},
                      {"LimitFactor", factor, "", "", {21, 8}},
                      {"MaxJobsAccruePerAccount", count, "MaxJobsAccruePA"},
                      {"MaxJobsAccruePerUser", count, "MaxJobsAccruePU"},
                      {"MaxJobsPerAccount", count, "MaxJobsPA"},
                      {"MaxJobsPerUser", count, "MaxJobsPU MaxJobs"},
                      {"MaxSubmitJobsPerAccount", count, "MaxSubmitJobsPA MaxSubmitPA"},
                      {"MaxSubmitJobsPerUser", count, "MaxSubmitJobsPU MaxSubmitPU MaxSubmitJobs MaxSubmit"},
                      {"MaxTRESPerAccount", tres, "MaxTRESPA"},
                      {"MaxTRESPerUser", tres, "MaxTRESPU"},
                      {"MaxTRESRunMinsPerAccount", tres, "MaxTRESRunMinsPA", "", {24, 5}},
                      {"MaxTRESRunMinsPerUser", tres, "MaxTRESRunMinsPU", "", {24, 5}},
                      {"MinTRESPerJob", tres},
                      {"Preempt", names},
                      {"PreemptExemptTime", time},
                      {"PreemptMode", mode, "", "cluster"},
                      {"Priority", count, "", "0"},
                      {"UsageFactor", factor, "", "1"},
                      {"UsageThreshold", factor},
                      {"Description", text}})},
        {Ledger::association, with_common({{"DefaultQOS", name, "DefQOS"},
                                           {"Fairshare", shares, "Shares", "1"},
                                           {"MaxJobs", count},
                                           {"MaxJobsAccrue", count},
                                           {"MaxSubmitJobs", count},
                                           {"Priority", count},
                                           {"QOS", names, "QosLevel"},
                                           {"Comment", text, "", "", {23, 2}}})},
        {Ledger::account, {{"Description", text}, {"Organization", text}}},
        {Ledger::user, {{"AdminLevel", level, "", "None"}, {"DefaultAccount", name}}}};
    return columns.at(ledger);
}

const LedgerColumn* ledger_column(Ledger ledger, std::string_view name) {
    const auto& columns = ledger_columns(ledger);
    const auto found = std::ranges::find(columns, name.substr(0, name.find(' ')), &LedgerColumn::name);
    return found == columns.end() ? nullptr : &*found;
}

// The names from before TRES, which sacctmgr still takes.
const Fields& single_tres_names() {
    static const Fields names{{"GrpCPUs", "GrpTRES cpu"},
                              {"GrpMemory", "GrpTRES mem"},
                              {"GrpNodes", "GrpTRES node"},
                              {"GrpCPUMins", "GrpTRESMins cpu"},
                              {"GrpCPURunMins", "GrpTRESRunMins cpu"},
                              {"MaxCPUs", "MaxTRESPerJob cpu"},
                              {"MaxCPUsPerJob", "MaxTRESPerJob cpu"},
                              {"MaxNodes", "MaxTRESPerJob node"},
                              {"MaxNodesPerJob", "MaxTRESPerJob node"},
                              {"MaxCPUMinsPerJob", "MaxTRESMinsPerJob cpu"},
                              {"MaxCPUsPerUser", "MaxTRESPerUser cpu"},
                              {"MaxCPUsPU", "MaxTRESPerUser cpu"},
                              {"MaxNodesPerUser", "MaxTRESPerUser node"},
                              {"MaxNodesPU", "MaxTRESPerUser node"},
                              {"MinCPUsPerJob", "MinTRESPerJob cpu"}};
    return names;
}

const Strings qos_flag_names{"DenyOnLimit", "EnforceUsageThreshold", "NoDecay",           "NoReserve",
                             "OverPartQOS", "PartitionMaxNodes",     "PartitionMinNodes", "PartitionTimeLimit",
                             "Relative",    "RequiresReservation",   "UsageFactorSafe"};

// Slurm keeps its two largest 32-bit numbers for "unlimited" and "not given", and one for Fairshare=parent.
constexpr std::int64_t largest_limit = 0xfffffffd;

bool clears_limit(std::string_view text) {
    return holds(Strings{"", "-1", "unlimited", "infinite"}, lower(text));
}

std::string clock_text(std::int64_t seconds) {
    constexpr std::int64_t day = 86400;
    return fmt::format("{}{:02}:{:02}:{:02}", seconds < day ? "" : fmt::format("{}-", seconds / day),
                       seconds % day / 3600, seconds % 3600 / 60, seconds % 60);
}

std::optional<std::int64_t> tres_amount(const std::string& tres, std::string_view text) {
    if (clears_limit(text)) {
        return unlimited;
    }
    auto word = lower(text);
    word.resize(word.size() - (word.ends_with("ib") ? 2 : word.ends_with('b') ? 1 : 0));
    const auto unit = word.empty() ? std::string::npos : std::string_view("kmgtp").find(word.back());
    const int base = tres == "mem" || tres.starts_with("bb/") ? 2 : 0;
    const auto number = as_number(unit == std::string::npos ? word : word.substr(0, word.size() - 1));
    const int steps = unit == std::string::npos ? 0 : static_cast<int>(unit) + 1 - base;
    const auto amount = number ? as_integer(std::ldexp(*number, 10 * steps)) : std::nullopt;
    return amount && *amount >= 0 ? amount : std::nullopt;
}

std::optional<std::string> canonical_choices(Meaning meaning, const std::string& text) {
    Strings chosen;
    for (const auto& word : words(lower(text), ", ")) {
        const auto flag = std::ranges::find(qos_flag_names, word, lower);
        if (meaning == Meaning::flags && flag != qos_flag_names.end()) {
            chosen.push_back(*flag);
        } else if ((meaning == Meaning::names && is_accounting_name(word)) ||
                   (meaning == Meaning::mode &&
                    holds(Strings{"cancel", "gang", "requeue", "suspend", "within"}, word))) {
            chosen.push_back(word);
        } else if (meaning != Meaning::mode || !holds(Strings{"cluster", "off", "false"}, word)) {
            return std::nullopt;
        }
    }
    chosen = sorted_unique(chosen);
    const auto modifiers = std::ranges::count(chosen, "gang") + std::ranges::count(chosen, "within");
    if (meaning == Meaning::mode && (modifiers > 1 || std::ssize(chosen) - modifiers > 1)) {
        return std::nullopt;
    }
    return join(chosen, ",");
}

std::optional<std::string> canonical_amount(Meaning meaning, const std::string& text) {
    if (meaning == Meaning::factor) {
        const auto number = as_number(text);
        if (!number || *number < 0 || *number > 1e9) {
            return std::nullopt;
        }
        return fmt::format("{}", std::round(*number * 1e6) / 1e6); // sacctmgr shows six places
    }
    const bool is_time = meaning == Meaning::minutes || meaning == Meaning::time;
    const auto number =
        is_time || (meaning == Meaning::seconds && contains(text, ":")) ? slurm_seconds(text) : parse_integer(text);
    const bool counts = meaning == Meaning::count || meaning == Meaning::shares;
    if (!number || *number < 0 || *number > (counts ? largest_limit : largest_limit / 2 - 60)) {
        return std::nullopt;
    }
    return is_time ? clock_text(meaning == Meaning::minutes ? (*number + 59) / 60 * 60 : *number)
                   : std::to_string(*number);
}

std::optional<std::string> canonical_by_meaning(Meaning meaning, const std::string& text) {
    const auto word = lower(text);
    if (meaning == Meaning::text) {
        // sacctmgr stores text in lower case, and each quote as a backtick.
        const bool plain = text.size() <= 1000 && std::ranges::none_of(text, [](char letter) {
                               return letter == '\\' || std::iscntrl(static_cast<unsigned char>(letter)) != 0;
                           });
        return plain ? std::optional(replace_all(replace_all(word, "'", "`"), "\"", "`")) : std::nullopt;
    }
    const bool names_things = meaning == Meaning::name || meaning == Meaning::names; // a QOS may be called "unlimited"
    if (names_things ? word.empty() || word == "-1" : clears_limit(word)) {
        return "";
    }
    switch (meaning) {
    case Meaning::tres: {
        const auto counts = parse_tres(text);
        return counts ? std::optional(tres_text(*counts)) : std::nullopt;
    }
    case Meaning::name:
        return is_accounting_name(word) ? std::optional(word) : std::nullopt;
    case Meaning::names:
    case Meaning::flags:
    case Meaning::mode:
        return canonical_choices(meaning, text);
    case Meaning::level:
        for (const std::string level : {"None", "Operator", "Administrator"}) {
            if (word.size() > 3 && lower(level).starts_with(word)) {
                return level;
            }
        }
        return std::nullopt;
    default:
        return meaning == Meaning::shares && word == "parent" ? word : canonical_amount(meaning, text);
    }
}

std::optional<std::string> canonical_limit(const LedgerColumn& column, std::string_view text) {
    const auto value = canonical_by_meaning(column.meaning, std::string(trim(text)));
    return value == column.unset ? "" : value;
}

std::string meaning_in_words(Meaning meaning) {
    static const std::map<Meaning, std::string> forms{
        {Meaning::count, "a whole number, or -1 for no limit"},
        {Meaning::shares, "a whole number, or parent"},
        {Meaning::minutes, "minutes, or a time such as \"1-12:00:00\""},
        {Meaning::time, "minutes, or a time such as \"00:01:30\""},
        {Meaning::seconds, "seconds, or a time such as \"00:01:30\""},
        {Meaning::factor, "a number, 0 or more"},
        {Meaning::tres, "whole amounts, such as cpu=64,mem=256G,gres/gpu=2"},
        {Meaning::name, "one name"},
        {Meaning::names, "the whole list of names, without + or -"},
        {Meaning::flags, "some of " + join(qos_flag_names, ", ")},
        {Meaning::mode, "cluster, cancel, requeue or suspend, alone or with gang or within"},
        {Meaning::level, "None, Operator or Administrator"},
        {Meaning::text, "one line of up to 1000 bytes, without a backslash"}};
    return forms.at(meaning);
}

// A list or a map as sacctmgr would take it.
std::optional<std::string> flat_value(const Json& value) {
    if (!value.is_structured()) {
        return as_text(value);
    }
    Strings parts;
    for (const auto& [key, item] : value.items()) {
        const auto text = as_text(item);
        if (!text) {
            return std::nullopt;
        }
        parts.push_back(value.is_object() ? key + "=" + *text : *text);
    }
    return join(parts, ",");
}

// Every name that an entry's `params` may use, with the parameter that it stands for.
Fields parameter_spellings(const std::vector<Ledger>& ledgers) {
    Fields spellings;
    for (const auto ledger : ledgers) {
        for (const auto& column : ledger_columns(ledger)) {
            for (const auto& spelling : words(column.name + " " + column.aliases)) {
                spellings[spelling] = column.name;
            }
        }
    }
    for (const auto& [spelling, parameter] : single_tres_names()) {
        if (ledger_column(ledgers[0], parameter) != nullptr) {
            spellings[spelling] = parameter;
        }
    }
    return spellings;
}

// Reads one kind of entry: QOS, accounts or users.
class LedgerEntryReader {
public:
    LedgerEntryReader(std::string noun, std::vector<Ledger> ledgers, Strings keys)
        : noun_(std::move(noun)), ledgers_(std::move(ledgers)), keys_(std::move(keys)),
          spellings_(parameter_spellings(ledgers_)) {
        append(keys_, {"name", "state", "params"});
    }

    // A bare name stands for an entry with nothing else.
    static std::vector<Entry> entries(const Entry& owner, const std::string& key) {
        auto items = owner.has(key) ? as_list(owner[key]) : std::nullopt;
        if (!items) {
            return owner.entries(key);
        }
        for (auto& item : *items) {
            item = as_text(item) ? Json{{"name", item}} : std::move(item);
        }
        return Entry({{key, std::move(*items)}}, owner.subject(""), owner.findings()).entries(key);
    }

    static std::string name(const Entry& entry, const std::string& key) {
        auto name = entry.name(key, key == "name");
        if (!name.empty() && !is_accounting_name(name)) {
            entry.error(key, fmt::format("{} cannot be a name in accounting.", describe(name)), accounting_name_rule);
            return "";
        }
        return name;
    }

    [[nodiscard]] DeclaredEntry read(const Entry& entry) const {
        // A key that was passed over could widen what `state: absent` removes.
        for (const auto& [key, value] : entry.map().items()) {
            if (!holds(keys_, lower(key))) {
                entry.error(shortened(key, 80), fmt::format("is no key of {}.", noun_),
                            matches(key).size() == 1 ? "Put it under params." : suggestion(closest_word(key, keys_)));
            }
        }
        const auto state = lower(entry.text("state"));
        DeclaredEntry declared{entry.subject(), name(entry, "name"), state == "absent"};
        if (!holds(Strings{"", "present", "absent"}, state)) {
            entry.error("state", fmt::format("must be present or absent, not {}.", describe(state)));
        }
        const auto params = entry.has("params") ? as_map(entry["params"]) : std::optional<Json>(Json::object());
        if (!params) {
            entry.error("params", fmt::format("must be a map, not {}.", describe(entry["params"])));
            return declared;
        }
        for (const auto& [key, value] : params->items()) {
            if (!value.is_null()) {
                read_parameter(entry, key, value, declared);
            }
        }
        return declared;
    }

private:
    // The parameter of that name, else those whose name begins so.
    [[nodiscard]] Strings matches(std::string_view key) const {
        Strings found;
        key = trim(key);
        for (const auto& [spelling, parameter] : spellings_) {
            if (same_word(spelling, key)) {
                return {parameter};
            }
            if (!key.empty() && same_word(std::string_view(spelling).substr(0, key.size()), key)) {
                found.push_back(parameter);
            }
        }
        return sorted_unique(found);
    }

    void read_parameter(const Entry& entry, const std::string& key, const Json& value, DeclaredEntry& declared) const {
        const auto place = "params." + shortened(key, 80);
        const auto found = matches(key);
        if (found.size() != 1) {
            Strings known;
            for (const auto& [spelling, parameter] : spellings_) {
                known.push_back(spelling);
            }
            entry.error(place, fmt::format("is {} parameter of {}.", found.empty() ? "no" : "more than one", noun_),
                        found.empty() ? suggestion(closest_word(key, known))
                                      : fmt::format("Write out one of {}.", prose_list(found)));
            return;
        }
        const auto& parameter = found[0];
        const auto* limit = ledger_column(ledgers_.front(), parameter);
        const auto& column = limit != nullptr ? *limit : *ledger_column(ledgers_.back(), parameter);
        const auto one_tres = std::string(text_after(parameter, " "));
        const auto text = flat_value(value);
        auto canonical = text ? canonical_limit(column, one_tres.empty() ? *text : one_tres + "=" + *text) : text;
        if (!one_tres.empty() && contains(text.value_or(""), ",")) {
            canonical.reset();
        }
        if (!canonical) {
            entry.error(place, fmt::format("must be {}, not {}.",
                                           meaning_in_words(one_tres.empty() ? column.meaning : Meaning::count),
                                           describe(text ? Json(*text) : value)));
        } else if (canonical->empty() && holds(Strings{"Description", "Organization", "DefaultAccount"}, parameter)) {
            entry.error(place, "cannot be empty.", "Leave it out to keep what is there.");
        } else if (!(limit != nullptr ? declared.limits : declared.record).emplace(parameter, *canonical).second) {
            entry.error(place, fmt::format("gives {} a second time.", parameter), "Keep one of them.");
        }
    }

    std::string noun_;
    std::vector<Ledger> ledgers_;
    Strings keys_;
    Fields spellings_;
};

template <class Key>
bool declare_once(std::map<Key, DeclaredEntry>& all, const Key& key, const DeclaredEntry& entry, Findings& findings) {
    if (entry.name.empty()) {
        return false;
    }
    const auto [first, is_new] = all.emplace(key, entry);
    if (!is_new) {
        findings.error(entry.subject, fmt::format("{} is already declared by {}.", entry.name, first->second.subject),
                       "Keep one of them.");
    }
    return is_new;
}

void declare_users(const Entry& entry, const DeclaredEntry& account, DeclaredAccounts& declared) {
    static const LedgerEntryReader reader("a user", {Ledger::association, Ledger::user}, {"partition"});
    for (const auto& item : LedgerEntryReader::entries(entry, "users")) {
        const auto user = reader.read(item);
        const AssociationKey key{lower(account.name), lower(user.name),
                                 lower(LedgerEntryReader::name(item, "partition"))};
        if (user.absent && key == AssociationKey{"root", "root"}) {
            item.error("state", "the user root cannot leave the account root.");
        } else if (!account.absent && !account.name.empty() &&
                   declare_once(declared.associations, key, user, entry.findings()) && !user.absent) {
            declared.first_accounts.emplace(key.user, key.account);
        }
    }
}

// The rows of `sacctmgr show`, as their leading cells and the parameters that follow them.
std::vector<std::pair<Strings, Fields>> query_rows(const AskSacctmgr& ask, Strings question, const Strings& leading,
                                                   const LedgerColumns& columns) {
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
                std::erase_if(flags, [](const std::string& flag) { return !holds(qos_flag_names, flag); });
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

std::string AssociationKey::text() const {
    return (user.empty() ? "" : fmt::format("user {} in ", user)) + "account " + account +
           (partition.empty() ? "" : " on partition " + partition);
}

DeclaredAccounts read_declared_accounts(const Json& qos, const Json& accounts, const std::string& prefix,
                                        Findings& findings) {
    const Entry variables({{"qos", qos}, {"accounts", accounts}}, prefix, findings);
    DeclaredAccounts declared;
    const LedgerEntryReader qos_reader("a QOS", {Ledger::qos}, {});
    for (const auto& entry : LedgerEntryReader::entries(variables, "qos")) {
        const auto one = qos_reader.read(entry);
        declare_once(declared.qos, lower(one.name), one, findings);
    }
    const LedgerEntryReader reader("an account", {Ledger::association, Ledger::account}, {"parent", "users"});
    for (const auto& entry : LedgerEntryReader::entries(variables, "accounts")) {
        auto account = reader.read(entry);
        const auto parent = lower(LedgerEntryReader::name(entry, "parent"));
        if (same_word(account.name, "root") && (account.absent || !parent.empty())) {
            entry.error(account.absent ? "state" : "parent", "the account root can be neither removed nor moved.");
            continue;
        }
        if (!parent.empty()) {
            account.limits["Parent"] = parent;
        }
        declare_once(declared.associations, {lower(account.name)}, account, findings);
        declare_users(entry, account, declared);
    }
    return declared;
}

bool is_accounting_name(std::string_view text) {
    return is_plain_name(text) && !text.starts_with('-') && std::ranges::all_of(text, [](char letter) {
               return std::isalnum(static_cast<unsigned char>(letter)) != 0 || contains("_.-@$", {&letter, 1});
           });
}

std::optional<TresCounts> parse_tres(std::string_view text) {
    TresCounts counts;
    for (const auto& item : words(text, ",")) {
        const auto sides = split(item, '=');
        const auto name = lower(trim(sides[0]));
        const auto amount = sides.size() == 2 && !trim(sides[1]).empty() && is_plain_name(name)
                                ? tres_amount(name, trim(sides[1]))
                                : std::nullopt;
        if (!amount || !counts.emplace(name, *amount).second) {
            return std::nullopt;
        }
    }
    std::erase_if(counts, [](const auto& count) { return count.second == unlimited; });
    return counts;
}

std::string tres_text(const TresCounts& counts) {
    Strings items;
    for (const auto& [name, count] : counts) {
        items.push_back(fmt::format("{}={}", name, count));
    }
    return join(items, ",");
}

bool holds_tres(std::string_view parameter) {
    return contains(parameter, "TRES");
}

Version first_release_with(Ledger ledger, const std::string& parameter, const std::string& value) {
    if (parameter == "Flags" && contains(value, "Relative")) {
        return {23, 11};
    }
    const auto* column = ledger_column(ledger, parameter);
    return column != nullptr && !value.empty() ? column->since : Version{};
}

std::string sacctmgr_setting(Ledger ledger, const std::string& parameter, const std::string& from,
                             const std::string& to) {
    const auto* column = ledger_column(ledger, parameter);
    const auto meaning = column != nullptr ? column->meaning : Meaning::name;
    auto value = to;
    if (meaning == Meaning::tres) { // sacctmgr keeps each TRES that it is not told to clear
        auto counts = parse_tres(to).value_or(TresCounts{});
        for (const auto& [name, count] : parse_tres(from).value_or(TresCounts{})) {
            counts.emplace(name, unlimited);
        }
        value = tres_text(counts);
    } else if (meaning == Meaning::text) {
        value = '"' + to + '"';
    } else if (to.empty() && meaning != Meaning::names) {
        value = meaning == Meaning::mode || meaning == Meaning::level ? column->unset : "-1";
    }
    // sacctmgr shows this one under a longer name than it takes.
    return (parameter == "MinPrioThreshold" ? "MinPrioThresh" : parameter) + "=" + value;
}

std::vector<AssociationKey> Accounts::lineage(AssociationKey key) const {
    std::vector<AssociationKey> keys;
    while (associations.contains(key) && !holds(keys, key)) {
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

std::map<std::string, bool> query_clusters(const AskSacctmgr& ask) {
    std::map<std::string, bool> clusters;
    for (const auto& [names, none] : query_rows(ask, {"show", "cluster"}, {"Cluster", "ControlHost"}, {})) {
        clusters[names[0]] = !names[1].empty();
    }
    return clusters;
}

Accounts query_accounts(const DeclaredAccounts& declared, const std::string& cluster, Version version,
                        const AskSacctmgr& ask) {
    Accounts held{cluster, version, query_clusters(ask)};
    const auto columns = [&](Ledger ledger) {
        auto known = ledger_columns(ledger);
        std::erase_if(known, [&](const LedgerColumn& column) { return column.since > version; });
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
            held.tres.push_back(names[1].empty() ? names[0] : names[0] + "/" + names[1]);
        }
    }
    for (auto& [names, fields] : query_rows(ask, {"show", "qos"}, {"Name"}, columns(Ledger::qos))) {
        held.qos[names[0]] = std::move(fields);
    }
    if (!declared.associations.empty()) {
        for (const auto& text : columns(Ledger::account)) { // apart, since either may hold a bar
            if (text.name == "Description" || is_declared(text.name)) {
                for (auto& [names, fields] : query_rows(ask, {"show", "account"}, {"Account"}, {text})) {
                    held.accounts[names[0]].merge(fields);
                }
            }
        }
        for (auto& [names, fields] : query_rows(ask, {"show", "user"}, {"User"}, columns(Ledger::user))) {
            held.users[names[0]] = std::move(fields);
        }
    }
    if (!held.clusters.contains(cluster)) {
        return held;
    }
    for (auto& [names, fields] :
         query_rows(ask, {"show", "assoc", "WOPLimits", "WithRawQOS", "cluster=" + cluster},
                    {"Account", "User", "Partition", "ParentName"}, columns(Ledger::association))) {
        if (names[1].empty() && !names[3].empty()) {
            fields["Parent"] = names[3];
        }
        held.associations[{names[0], names[1], names[2]}] = std::move(fields);
    }
    return held;
}

std::vector<ChargedJob> parse_charged_jobs(std::string_view output) {
    std::vector<ChargedJob> jobs;
    for (const auto line : split(output, '\n')) {
        const auto cells = split(line, '|');
        if (cells.size() < 8) {
            continue;
        }
        const auto cell = [&](std::size_t index) { return lower(trim(cells[index])); };
        jobs.push_back({cell(0),
                        cell(1) == "pending" || contains(cell(1), "hold") || cell(1) == "special_exit",
                        {cell(3), cell(2), cell(5)},
                        cell(4),
                        std::max<std::int64_t>(slurm_seconds(cell(6)).value_or(0), 0) / 60,
                        parse_tres(cells[7]).value_or(TresCounts{})});
    }
    return jobs;
}

std::map<std::string, Fields> parse_partition_qos(std::string_view output) {
    std::map<std::string, Fields> partitions;
    for (const auto line : split(output, '\n')) {
        for (const std::string key : {"QoS", "AllowQos", "DenyQos"}) {
            if (const auto value = text_after(line, " " + key + "="); !holds(Strings{"", "N/A", "ALL"}, value)) {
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
