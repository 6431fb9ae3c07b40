#include "adopt/draft.hpp"

#include <cctype>

namespace slurmwright {
namespace {

const std::string expression_key = "__expression";

// NOLINTNEXTLINE(misc-no-recursion): the variables are a few levels deep
void put_in_secrets(Json& value, const Json& secrets) {
    if (is_expression(value) && secrets.contains(value[expression_key])) {
        value = Json(secrets[value[expression_key].get<std::string>()]);
    } else if (value.is_structured()) {
        for (auto& item : value) {
            put_in_secrets(item, secrets);
        }
    }
}

} // namespace

std::string Draft::add_group(const std::string& prefix, const std::string& wish, const Strings& hosts) {
    const auto members = sorted_unique(hosts);
    const auto is_taken = [&](const std::string& name) {
        return std::ranges::find(groups, name, &decltype(groups)::value_type::first) != groups.end() ||
               (found_.groups.contains(name) && sorted_unique(found_.groups.at(name)) != members);
    };
    auto name = wish;
    for (int number = 2; is_taken(prefix + name); ++number) {
        name = fmt::format("{}_{}", wish, number);
    }
    groups.emplace_back(prefix + name, members);
    return name;
}

Json Draft::secret(const std::string& name, const std::string& text) {
    auto variable = "vault_slurm_" + lower(name);
    std::ranges::replace_if(
        variable, [](char letter) { return std::isalnum(static_cast<unsigned char>(letter)) == 0; }, '_');
    secrets[variable] = text;
    return expression(variable);
}

Json Draft::evaluated() const {
    auto all = variables;
    put_in_secrets(all, secrets);
    for (const auto& [name, hosts] : groups) {
        all["groups"].push_back(Json::array({name, hosts}));
    }
    return all;
}

Json expression(const std::string& jinja) {
    return {{expression_key, jinja}};
}

bool is_expression(const Json& value) {
    return value.is_object() && value.contains(expression_key);
}

Json typed_value(Scope scope, const std::string& key, const std::string& value) {
    const auto* row = find_parameter(scope, key);
    const auto number = parse_integer(value);
    if (number && std::to_string(*number) == value && (row == nullptr || row->kind == Kind::number)) {
        return *number;
    }
    return value.empty() ? "\"\"" : value;
}

std::string spelt_key(Scope scope, const std::string& key) {
    const auto* row = find_parameter(scope, key);
    return row != nullptr ? std::string(row->name) : key;
}

bool is_text(const std::string& bytes) {
    return Json::parse(json_text(bytes)) == bytes;
}

bool may_hold_a_secret(const std::string& text) {
    static const Strings signs{"password",    "secret",         "token",   "apikey",          "api_key", "api-key",
                               "private key", "authorization:", "webhook", "hooks.slack.com", "pwd=",    "passwd="};
    const auto plain = lower(text);
    return mask_secret_values(text) != text ||
           std::ranges::any_of(signs, [&](const std::string& sign) { return contains(plain, sign); });
}

} // namespace slurmwright
