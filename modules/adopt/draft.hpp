#pragma once

#include "adopt/found.hpp"

#include <set>

namespace slurmwright {

// The inventory as it is being written. Variables go without the role's prefix.
class Draft {
public:
    explicit Draft(const FoundCluster& found) : found_(found) {}

    // `wish`, or the like if a group with other members has that name. `prefix` comes before either.
    std::string add_group(const std::string& prefix, const std::string& wish, const Strings& hosts);
    // Puts the text among the secrets, and returns what refers to it.
    Json secret(const std::string& name, const std::string& text);
    // The variables as the role will see them, with each reference to a secret replaced.
    [[nodiscard]] Json evaluated() const;

    Json variables = Json::object();
    Json secrets = Json::object();
    std::vector<std::pair<std::string, Strings>> groups;
    Strings notes; // for the report

private:
    const FoundCluster& found_;
};

// A Jinja expression of ours. Every other text is the site's, and Ansible must take it as it stands.
Json expression(const std::string& jinja);
bool is_expression(const Json& value);

// A parameter's value as an admin would type it.
Json typed_value(Scope scope, const std::string& key, const std::string& value);
// Slurm's own spelling of a key.
std::string spelt_key(Scope scope, const std::string& key);

bool is_text(const std::string& bytes);
bool may_hold_a_secret(const std::string& text);

} // namespace slurmwright
