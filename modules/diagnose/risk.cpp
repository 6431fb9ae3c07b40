#include "diagnose/risk.hpp"

namespace slurmwright {

std::string Risk::jobs() const {
    Strings parts;
    for (const auto& [kind, ids] : {std::pair{"running job", &running}, std::pair{"pending job", &pending}}) {
        if (!ids->empty()) {
            parts.push_back(fmt::format("{}: {}", count_of(ids->size(), kind), prose_list(*ids)));
        }
    }
    return join(parts, "; and ");
}

} // namespace slurmwright
