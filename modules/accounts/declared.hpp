#pragma once

#include "accounts/parameters.hpp"
#include "base/diagnostic.hpp"

namespace slurmwright {

// QOS, accounts and users: what is declared. Names are in lower case. Values are `Fields` by
// sacctmgr's name for the parameter, in one spelling for each meaning, and empty for a value that is not set.

struct AssociationKey {
    std::string account;
    std::string user = {};
    std::string partition = {};

    // Such as "user ada in account physics".
    [[nodiscard]] std::string text() const;
    auto operator<=>(const AssociationKey&) const = default;
};

struct DeclaredEntry {
    std::string subject; // the user's variable, such as openhpc_accounts[2].users[0]
    std::string name;    // as typed, since slurmdbd can be told to keep the case of user names
    bool absent = false;
    Fields limits = {}; // of the QOS or association. "GrpTRES cpu" sets one TRES of GrpTRES, and keeps the others
    Fields record = {}; // of the account or user, which all clusters share
};

struct DeclaredAccounts {
    std::map<std::string, DeclaredEntry> qos;
    std::map<AssociationKey, DeclaredEntry> associations;
    Fields first_accounts; // by user: the default account of one who is new

    [[nodiscard]] bool empty() const { return qos.empty() && associations.empty(); }
};

// Reads the variables <prefix>qos and <prefix>accounts; either may be null. What is wrong is reported and left out.
DeclaredAccounts read_declared_accounts(const Json& qos, const Json& accounts, const std::string& prefix,
                                        Findings& findings);

} // namespace slurmwright
