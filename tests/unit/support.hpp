#pragma once

#include "base/diagnostic.hpp"
#include "host/this_host.hpp"
#include "slurm/config.hpp"

#include <catch2/catch.hpp>

namespace slurmwright::testing {

using Catch::Matchers::Contains;

// A file of tests/recorded, such as "22.05/show-nodes.txt".
inline std::string recorded(const std::string& name) {
    const auto text = read_file(SOURCE_ROOT "/tests/recorded/" + name);
    REQUIRE(text);
    return text.value_or("");
}

inline Config config_from(const std::string& lines) {
    return Config(Files{{slurm_conf, "ClusterName=hpc\nSlurmctldHost=ctl\n" + lines}});
}

inline std::string errors_of(const Findings& findings) {
    std::string text;
    for (const auto& error : findings.errors) {
        text += error.summary + " " + error.remedy + "\n";
    }
    return text;
}

} // namespace slurmwright::testing
