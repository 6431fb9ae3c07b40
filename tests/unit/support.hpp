#pragma once

#include "base/diagnostic.hpp"
#include "slurm/config.hpp"
#include "system/files.hpp"
#include "system/linux_system.hpp"

#include <catch2/catch.hpp>

namespace slurmwright::testing {

using Catch::Matchers::Contains;

// A file of tests/recorded, such as "22.05/show-nodes.txt".
inline std::string recorded(const std::string& name) {
    LinuxSystem system;
    const auto text = read_file(system, SOURCE_ROOT "/tests/recorded/" + name);
    REQUIRE(text);
    return text.value_or("");
}

inline Files site_conf(const std::string& lines, Files others = {}) {
    others[slurm_conf] = "ClusterName=hpc\nSlurmctldHost=ctl\n" + lines;
    return others;
}

inline Config config_from(const std::string& lines) {
    return Config(site_conf(lines));
}

inline std::string errors_of(const Findings& findings) {
    std::string text;
    for (const auto& error : findings.errors) {
        text += error.summary + " " + error.remedy + "\n";
    }
    return text;
}

} // namespace slurmwright::testing
