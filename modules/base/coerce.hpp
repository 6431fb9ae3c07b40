#pragma once

#include "base/json.hpp"
#include "base/text.hpp"

namespace slurmwright {

// Values as Ansible delivers them: numbers and booleans may be strings, a list may be one string with commas.
std::optional<bool> as_boolean(const Json& value);
std::optional<std::int64_t> as_integer(const Json& value);
std::optional<double> as_number(const Json& value);
std::optional<std::string> as_text(const Json& value);
std::optional<Json> as_list(const Json& value);
std::optional<Json> as_map(const Json& value);
// A list of scalars, each trimmed.
std::optional<Strings> as_strings(const Json& value);

// The member called `key` in any letter case, or null.
const Json& member(const Json& map, std::string_view key);

// "a list", "a map", or the quoted scalar, for messages.
std::string describe(const Json& value);

// Refuses, with a Failure, text that is not JSON or is past the limits of nesting and width.
Json parse_json(std::string_view text, std::string_view subject);

} // namespace slurmwright
