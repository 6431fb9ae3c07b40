#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace slurmwright {

// Values as Slurm's own parser reads them.
inline constexpr std::int64_t unlimited = -1;

std::optional<bool> slurm_boolean(std::string_view text);
// C notation, so 010 is 8; a trailing k multiplies by 1024.
std::optional<std::int64_t> slurm_number(std::string_view text);
// M, M:S, H:M:S, D-H, D-H:M or D-H:M:S.
std::optional<std::int64_t> slurm_seconds(std::string_view text);
// The count of a generic resource or licence, with a binary suffix up to P.
std::optional<std::int64_t> slurm_count(std::string_view text);

// Stays far above any real amount, and far enough below the largest number that sums of such products fit.
std::int64_t capped_product(std::int64_t left, std::int64_t right);
// Rounds up. `parts` is above 0.
inline std::int64_t divided_up(std::int64_t amount, std::int64_t parts) {
    return amount / parts + (amount % parts > 0 ? 1 : 0);
}

} // namespace slurmwright
