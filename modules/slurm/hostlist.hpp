#pragma once

#include "base/text.hpp"

#include <stdexcept>

namespace slurmwright {

inline constexpr std::size_t most_hosts = 1'000'000;

class BadHostlist : public std::runtime_error {
    using std::runtime_error::runtime_error;
};

// In Slurm's order, duplicates kept. Throws BadHostlist with the reason, also past `most` names.
Strings expand_hostlist(std::string_view expression, std::size_t most = most_hosts);

// For lists that Slurm itself printed: "(null)", "None" and the like are no hosts.
Strings listed_hosts(std::string_view expression);

// Sorted and distinct. Expands back to exactly these names, whatever their zero padding.
std::string fold_hostlist(const Strings& names);

// A host name up to its first dot. An address stays whole.
std::string short_name(std::string_view name);

} // namespace slurmwright
