#include "cluster/plan/kept_backups.hpp"

#include <fmt/chrono.h>

#include <map>

namespace slurmwright {
namespace {

constexpr std::string_view before_version = "Z-before-";
constexpr std::size_t time_digits = 15;

} // namespace

std::string backup_name(std::int64_t time, std::string_view version, std::string_view kind) {
    const auto number = version.substr(0, version.find_first_not_of("0123456789."));
    return fmt::format("{:%Y%m%dT%H%M%S}{}{}-{}", fmt::gmtime(static_cast<std::time_t>(time)), before_version,
                       number.empty() ? "unknown" : number, kind);
}

Strings outdated_backups(const Strings& names, std::int64_t keep) {
    Strings outdated;
    for (const auto& kind : {database_copy, state_copy}) {
        std::map<std::string, Strings> by_version;
        for (const auto& name : sorted_unique(names)) {
            if (name.find(before_version) == time_digits && name.ends_with("-" + kind)) {
                by_version[name.substr(time_digits)].push_back(name);
            }
        }
        std::vector<Strings> newest_first;
        std::ranges::transform(by_version, std::back_inserter(newest_first), [](auto& each) { return each.second; });
        std::ranges::sort(newest_first, std::greater(), [](const Strings& tries) { return tries.back(); });
        std::int64_t place = 0;
        for (const auto& tries : newest_first) {
            const bool is_kept = place++ < keep;
            std::ranges::copy_if(tries, std::back_inserter(outdated), [&](const std::string& name) {
                return !is_kept || (name != tries.front() && name != tries.back());
            });
        }
    }
    return outdated;
}

} // namespace slurmwright
