#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace slurmwright {

std::string to_base64(std::string_view bytes);
// Accepts text that is wrapped over lines.
std::optional<std::string> from_base64(std::string_view text);

// Tells contents apart. Records on hosts hold these, so the function can never change.
std::string digest(std::string_view bytes);

} // namespace slurmwright
