#include "base/coerce.hpp"

#include "base/diagnostic.hpp"

#include <cmath>
#include <cstdlib>

namespace slurmwright {
namespace {

constexpr std::size_t deepest_nesting = 64;
// Keys of an ordered map are searched one by one, so its width must be bounded.
constexpr std::size_t widest_map = 2000;

// One pass over the bytes, before any of them is turned into values.
void check_shape(std::string_view text, std::string_view subject) {
    Findings findings;
    std::vector<std::size_t> keys{0};
    bool quoted = false;
    for (std::size_t i = 0; i < text.size() && findings.errors.empty(); ++i) {
        const char letter = text[i];
        if (quoted) {
            i += letter == '\\' ? 1 : 0;
            quoted = letter != '"';
        } else if (letter == '"') {
            quoted = true;
        } else if (letter == '{' || letter == '[') {
            keys.push_back(0);
        } else if ((letter == '}' || letter == ']') && keys.size() > 1) {
            keys.pop_back();
        } else if (letter == ':' && ++keys.back() > widest_map) {
            findings.error(subject, fmt::format("a map has more than {} keys.", widest_map));
        }
        if (keys.size() > deepest_nesting) {
            findings.error(subject, fmt::format("values are nested more than {} deep.", deepest_nesting));
        }
    }
    findings.throw_errors();
}

std::optional<Json> embedded_json(const Json& value, char opening) {
    if (value.is_string() && trim(value.get_ref<const std::string&>()).starts_with(opening)) {
        try {
            return parse_json(value.get_ref<const std::string&>(), "");
        } catch (const Failure&) {
            return std::nullopt;
        }
    }
    return std::nullopt;
}

} // namespace

std::optional<bool> as_boolean(const Json& value) {
    const auto word = lower(trim(as_text(value).value_or("")));
    if (contains(Strings{"true", "yes", "on", "y", "t", "1"}, word)) {
        return true;
    }
    return contains(Strings{"false", "no", "off", "n", "f", "0"}, word) ? std::optional(false) : std::nullopt;
}

std::optional<double> as_number(const Json& value) {
    if (value.is_number()) {
        return value.get<double>();
    }
    const std::string text(value.is_string() ? trim(value.get_ref<const std::string&>()) : "");
    char* end = nullptr;
    const double number = std::strtod(text.c_str(), &end);
    return !text.empty() && end == text.data() + text.size() && std::isfinite(number) ? std::optional(number)
                                                                                      : std::nullopt;
}

std::optional<std::int64_t> as_integer(const Json& value) {
    constexpr double largest_exact = 9e15;
    const auto number = as_number(value);
    if (!number || std::trunc(*number) != *number || std::abs(*number) > largest_exact) {
        return std::nullopt;
    }
    return static_cast<std::int64_t>(*number);
}

std::optional<std::string> as_text(const Json& value) {
    if (value.is_string()) {
        return value.get<std::string>();
    }
    if (const auto whole = value.is_number_float() ? as_integer(value) : std::nullopt) {
        return std::to_string(*whole);
    }
    return value.is_number() || value.is_boolean() ? std::optional(value.dump()) : std::nullopt;
}

std::optional<Json> as_list(const Json& value) {
    if (value.is_array()) {
        return std::optional<Json>(value);
    }
    if (auto parsed = embedded_json(value, '[')) {
        return parsed;
    }
    const auto text = as_text(value);
    return text ? std::optional<Json>(words(*text, ",\n")) : std::nullopt;
}

std::optional<Json> as_map(const Json& value) {
    if (value.is_object()) {
        return std::optional<Json>(value);
    }
    if (auto parsed = embedded_json(value, '{')) {
        return parsed;
    }
    if (!value.is_string() && value != Json::array()) {
        return std::nullopt;
    }
    Json map = Json::object();
    for (const auto& word : words(as_text(value).value_or(""))) {
        const auto equals = word.find('=');
        if (equals == std::string::npos || map.size() >= widest_map) {
            return std::nullopt;
        }
        map[word.substr(0, equals)] = word.substr(equals + 1, word.find_last_not_of(',') - equals);
    }
    return std::optional<Json>(map);
}

std::optional<Strings> as_strings(const Json& value) {
    const auto list = value.is_null() ? std::optional(Json::array()) : as_list(value);
    if (!list) {
        return std::nullopt;
    }
    Strings texts;
    for (const auto& item : *list) {
        const auto text = as_text(item);
        if (!text) {
            return std::nullopt;
        }
        if (!trim(*text).empty()) {
            texts.emplace_back(trim(*text));
        }
    }
    return texts;
}

const Json& member(const Json& map, std::string_view key) {
    static const Json none;
    for (auto entry = map.begin(); map.is_object() && entry != map.end(); ++entry) {
        if (same_word(entry.key(), key)) {
            return *entry;
        }
    }
    return none;
}

std::string describe(const Json& value) {
    if (value.is_structured()) {
        return value.is_array() ? "a list" : "a map";
    }
    return shortened(json_text(value), 80);
}

Json parse_json(std::string_view text, std::string_view subject) {
    check_shape(text, subject);
    Findings findings;
    try {
        return Json::parse(text);
    } catch (const Json::parse_error& error) { // its own message quotes the input, which may be a secret
        findings.error(subject, fmt::format("not valid JSON, at byte {}.", error.byte));
    } catch (const Json::out_of_range&) {
        findings.error(subject, "a number is too large.");
    }
    throw Failure(findings.errors);
}

} // namespace slurmwright
