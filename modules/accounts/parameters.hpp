#pragma once

#include "slurm/config.hpp"
#include "slurm/version.hpp"

namespace slurmwright {

// The parameters of sacctmgr, and one spelling for each meaning of their values.

// Where a parameter is kept. An account's limits are those of its association, the one without a user.
enum class Entity { qos, association, account, user };

enum class Meaning { count, shares, minutes, time, seconds, factor, tres, name, names, flags, mode, level, text };

struct AccountingParameter {
    std::string name;
    Meaning meaning;
    std::string aliases = {};
    std::string unset = {}; // what sacctmgr shows once it is cleared
    Version since = {};
};
using AccountingParameters = std::vector<AccountingParameter>;

const AccountingParameters& accounting_parameters(Entity entity);
const AccountingParameter* accounting_parameter(Entity entity, std::string_view name);
// Empty for a value that clears the parameter, and nothing for one that it cannot take.
std::optional<std::string> canonical_limit(const AccountingParameter& column, std::string_view text);
std::string meaning_in_words(Meaning meaning);

inline const Strings qos_flag_names{"DenyOnLimit", "EnforceUsageThreshold", "NoDecay",           "NoReserve",
                                    "OverPartQOS", "PartitionMaxNodes",     "PartitionMinNodes", "PartitionTimeLimit",
                                    "Relative",    "RequiresReservation",   "UsageFactorSafe"};

// Whether sacctmgr takes the text for one name, and nothing more.
bool is_accounting_name(std::string_view text);
inline const std::string accounting_name_rule = "Use letters, digits and _ . - @ $, and do not start with a dash.";

using TresCounts = std::map<std::string, std::int64_t>;
// From text such as "cpu=4,mem=1.5G". Memory is in MiB.
std::optional<TresCounts> parse_tres(std::string_view text);
// The same for text that is known to be well-formed.
TresCounts counts_in(std::string_view text);
std::string tres_text(const TresCounts& counts);
bool takes_tres(std::string_view parameter);

// The release that a declared value needs.
Version first_release_with(Entity entity, const std::string& parameter, const std::string& value);
// The argument of sacctmgr that takes a parameter from one value to another.
std::string sacctmgr_setting(Entity entity, const std::string& parameter, const std::string& from,
                             const std::string& to);

} // namespace slurmwright
