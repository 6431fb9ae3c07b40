#include "accounts/parameters.hpp"

#include "slurm/entry.hpp"
#include "slurm/values.hpp"

#include <cctype>
#include <cmath>

namespace slurmwright {
namespace {

// Slurm keeps its two largest 32-bit numbers for "unlimited" and "not given", and one for Fairshare=parent.
constexpr std::int64_t largest_limit = 0xfffffffd;

bool clears_limit(std::string_view text) {
    return contains(Strings{"", "-1", "unlimited", "infinite"}, lower(text));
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
                    contains(Strings{"cancel", "gang", "requeue", "suspend", "within"}, word))) {
            chosen.push_back(word);
        } else if (meaning != Meaning::mode || !contains(Strings{"cluster", "off", "false"}, word)) {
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

} // namespace

// Free text comes last, because sacctmgr does not escape a bar in it.
const AccountingParameters& accounting_parameters(Entity entity) {
    using enum Meaning;
    const auto with_common = [](const AccountingParameters& own) {
        AccountingParameters all{{"GrpJobs", count},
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
    static const std::map<Entity, AccountingParameters> columns{
        {Entity::qos,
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
        {Entity::association, with_common({{"DefaultQOS", name, "DefQOS"},
                                           {"Fairshare", shares, "Shares", "1"},
                                           {"MaxJobs", count},
                                           {"MaxJobsAccrue", count},
                                           {"MaxSubmitJobs", count},
                                           {"Priority", count},
                                           {"QOS", names, "QosLevel"},
                                           {"Comment", text, "", "", {23, 2}}})},
        {Entity::account, {{"Description", text}, {"Organization", text}}},
        {Entity::user, {{"AdminLevel", level, "", "None"}, {"DefaultAccount", name}}}};
    return columns.at(entity);
}

const AccountingParameter* accounting_parameter(Entity entity, std::string_view name) {
    const auto& columns = accounting_parameters(entity);
    const auto found = std::ranges::find(columns, name.substr(0, name.find(' ')), &AccountingParameter::name);
    return found == columns.end() ? nullptr : &*found;
}

std::optional<std::string> canonical_limit(const AccountingParameter& column, std::string_view text) {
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

TresCounts counts_in(std::string_view text) {
    return parse_tres(text).value_or(TresCounts{});
}

std::string tres_text(const TresCounts& counts) {
    Strings items;
    for (const auto& [name, count] : counts) {
        items.push_back(fmt::format("{}={}", name, count));
    }
    return join(items, ",");
}

bool takes_tres(std::string_view parameter) {
    return contains(parameter, "TRES");
}

Version first_release_with(Entity entity, const std::string& parameter, const std::string& value) {
    if (parameter == "Flags" && contains(value, "Relative")) {
        return {23, 11};
    }
    const auto* column = accounting_parameter(entity, parameter);
    return column != nullptr && !value.empty() ? column->since : Version{};
}

std::string sacctmgr_setting(Entity entity, const std::string& parameter, const std::string& from,
                             const std::string& to) {
    const auto* column = accounting_parameter(entity, parameter);
    const auto meaning = column != nullptr ? column->meaning : Meaning::name;
    auto value = to;
    if (meaning == Meaning::tres) { // sacctmgr keeps each TRES that it is not told to clear
        auto counts = counts_in(to);
        for (const auto& [name, count] : counts_in(from)) {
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

} // namespace slurmwright
