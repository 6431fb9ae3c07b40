#include "ansible/module.hpp"
#include "base/coerce.hpp"

namespace slurmwright {
namespace {

template <class Value>
std::optional<Json> as_json(const std::optional<Value>& value) {
    return value ? std::optional<Json>(Json(*value)) : std::nullopt;
}

std::optional<Json> coerce(Type type, Json& value) {
    switch (type) {
    case Type::str:
        return as_json(as_text(value));
    case Type::path: {
        const auto text = as_text(value);
        return text && !contains(*text, std::string_view("\0", 1)) ? as_json(std::optional(std::string(trim(*text))))
                                                                   : std::nullopt;
    }
    case Type::boolean:
        return as_json(as_boolean(value));
    case Type::integer: {
        const auto number = as_integer(value);
        return number && *number >= 0 ? as_json(number) : std::nullopt;
    }
    case Type::list:
        return value.is_array() ? std::optional<Json>(std::move(value)) : as_list(value);
    case Type::dict:
        return as_map(value);
    case Type::raw:
        break;
    }
    return {std::move(value)};
}

std::string_view type_in_words(Type type) {
    switch (type) {
    case Type::boolean:
        return "true or false";
    case Type::integer:
        return "a whole number, 0 or more";
    case Type::list:
        return "a list";
    case Type::dict:
        return "a map";
    default:
        return "text";
    }
}

// Before 2.19, Ansible leaves a marker where a value was omitted.
void drop_omitted(Json& value) { // NOLINT(misc-no-recursion): nesting was limited when it was parsed
    const auto omitted = [](const Json& item) {
        return item.is_string() && item.get_ref<const std::string&>().starts_with("__omit_place_holder__");
    };
    if (!value.is_structured()) {
        return;
    }
    if (value.is_array()) {
        std::erase_if(value.get_ref<Json::array_t&>(), omitted);
    }
    for (auto item = value.begin(); item != value.end();) {
        drop_omitted(*item);
        item = omitted(*item) ? value.erase(item) : std::next(item);
    }
}

void check_option(const Option& option, Json& value, const std::string& subject, Json& checked, Findings& findings) {
    const auto shown = option.secret ? "what was given" : describe(value);
    auto coerced = coerce(option.type, value);
    if (!coerced) {
        findings.error(subject, fmt::format("must be {}, not {}.", type_in_words(option.type), shown));
        return;
    }
    if (!option.choices.empty()) {
        *coerced = lower(trim(coerced->get<std::string>()));
        if (!contains(option.choices, coerced->get<std::string>())) {
            findings.error(subject, fmt::format("must be one of {}, not {}.", join(option.choices, ", "), shown),
                           suggestion(closest_word(coerced->get<std::string>(), option.choices)));
        }
    }
    checked[option.name] = std::move(*coerced);
}

} // namespace

Json check_options(const Options& options, Json arguments, const std::string& prefix, Findings& findings) {
    drop_omitted(arguments);
    Json checked = Json::object();
    checked.get_ref<Json::object_t&>().reserve(options.size()); // growing would copy every value
    Strings known;
    for (const auto& option : options) {
        auto names = option.aliases;
        names.insert(names.begin(), option.name);
        append(known, names);
        std::erase_if(names,
                      [&](const std::string& name) { return !arguments.contains(name) || arguments[name].is_null(); });
        if (names.size() > 1) {
            findings.error(prefix + names[0], fmt::format("is also given as {}.", names[1]), "Keep one of them.");
        } else if (!names.empty()) {
            check_option(option, arguments[names[0]], prefix + names[0], checked, findings);
        } else if (option.required) {
            findings.error(prefix + option.name, "is required.");
        } else if (!option.fallback.is_null()) {
            checked[option.name] = option.fallback;
        }
    }
    for (const auto& [name, value] : arguments.items()) {
        if (!contains(known, name) && !name.starts_with('_')) {
            findings.error(shortened(name, 80), "is no option of this module.", suggestion(closest_word(name, known)));
        }
    }
    return checked;
}

} // namespace slurmwright
