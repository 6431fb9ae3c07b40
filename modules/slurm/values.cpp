#include "slurm/values.hpp"

#include "base/text.hpp"

#include <array>
#include <limits>

namespace slurmwright {
namespace {

bool means_unlimited(std::string_view text) {
    return same_word(text, "unlimited") || same_word(text, "infinite") || text == "-1";
}

std::optional<std::int64_t> scaled(std::optional<std::int64_t> number, std::size_t binary_steps) {
    const auto shift = 10 * binary_steps;
    if (!number || *number < 0 || *number > (std::numeric_limits<std::int64_t>::max() >> shift)) {
        return std::nullopt;
    }
    return *number << shift;
}

} // namespace

std::optional<bool> slurm_boolean(std::string_view text) {
    const auto word = lower(text);
    if (word == "yes" || word == "up" || word == "true" || word == "1") {
        return true;
    }
    return word == "no" || word == "down" || word == "false" || word == "0" ? std::optional(false) : std::nullopt;
}

std::optional<std::int64_t> slurm_number(std::string_view text) {
    if (means_unlimited(text)) {
        return unlimited;
    }
    const auto word = lower(text);
    const std::size_t steps = word.ends_with('k') ? 1 : 0;
    const auto digits = std::string_view(word).substr(0, word.size() - steps);
    if (digits.starts_with("0x")) {
        return scaled(parse_integer(digits.substr(2), 16), steps);
    }
    return scaled(parse_integer(digits, digits.starts_with('0') ? 8 : 10), steps);
}

std::optional<std::int64_t> slurm_seconds(std::string_view text) {
    if (means_unlimited(text)) {
        return unlimited;
    }
    constexpr std::array<std::int64_t, 4> unit{86400, 3600, 60, 1};
    const auto days = split(text, '-');
    auto fields = split(days.back(), ':');
    if (days.size() > 2 || fields.size() > 3) {
        return std::nullopt;
    }
    std::size_t place = fields.size() == 3 ? 1 : 2;
    if (days.size() == 2) {
        fields.insert(fields.begin(), days[0]);
        place = 0;
    }
    std::int64_t seconds = 0;
    for (const auto field : fields) {
        const auto number = parse_integer(field);
        if (!number || *number > std::numeric_limits<std::int32_t>::max()) {
            return std::nullopt;
        }
        seconds += *number * unit.at(place++);
    }
    return seconds;
}

std::optional<std::int64_t> slurm_count(std::string_view text) {
    const auto suffix = text.empty() ? std::string::npos : std::string_view("kmgtp").find(lower(text).back());
    if (suffix == std::string::npos) {
        return scaled(parse_integer(text), 0);
    }
    return scaled(parse_integer(text.substr(0, text.size() - 1)), suffix + 1);
}

std::int64_t capped_product(std::int64_t left, std::int64_t right) {
    constexpr double most = 1ULL << 52U;
    return static_cast<std::int64_t>(std::clamp(static_cast<double>(left) * static_cast<double>(right), 0.0, most));
}

} // namespace slurmwright
