#include "slurm/parameter.hpp"

#include "base/text.hpp"
#include "slurm/values.hpp"

namespace slurmwright {

const Parameter* find_parameter(Scope scope, std::string_view name) {
    const auto rows = parameters(scope);
    const auto found = std::ranges::lower_bound(rows, name, word_before, &Parameter::name);
    return found != rows.end() && same_word(found->name, name) ? &*found : nullptr;
}

std::optional<std::string> likely_parameter(Scope scope, std::string_view name, Version version) {
    Strings names;
    for (const auto& row : parameters(scope)) {
        if (row.since <= version && version <= row.until && !same_word(row.name, name)) {
            names.emplace_back(row.name);
        }
    }
    return closest_word(name, names);
}

std::string canonical_value(Scope scope, std::string_view name, std::string_view value) {
    const auto* row = find_parameter(scope, name);
    const auto number_or_text = [&](std::optional<std::int64_t> number) {
        return number ? std::to_string(*number) : lower(value);
    };
    switch (row != nullptr ? row->kind : Kind::text) {
    case Kind::word:
        return lower(value);
    case Kind::flags:
        return join(sorted_unique(words(lower(value), ",")), ",");
    case Kind::names:
        return join(sorted_unique(words(value, ",")), ",");
    case Kind::boolean:
        if (const auto yes = slurm_boolean(value)) {
            return *yes ? "yes" : "no";
        }
        return lower(value);
    case Kind::number:
        return number_or_text(slurm_number(value));
    case Kind::duration:
        return number_or_text(slurm_seconds(value));
    case Kind::text:
        break;
    }
    return std::string(value);
}

bool is_secret_parameter(std::string_view name) {
    return lower(name).ends_with("pass");
}

} // namespace slurmwright
