#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <tuple>

namespace slurmwright {

// Each target defines this. An exception that leaves it is a finding.
void try_input(std::string_view input);

inline void require(bool holds, const char* property) {
    if (!holds) {
        std::ignore = std::fprintf(stderr, "Broken: %s\n", property);
        std::abort();
    }
}

} // namespace slurmwright

// NOLINTNEXTLINE(misc-definitions-in-headers): each target is one file
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
    slurmwright::try_input({reinterpret_cast<const char*>(bytes), size});
    return 0;
}
