#pragma once

#include "slurm/config.hpp"

namespace slurmwright::simulation {

// A slurm.conf or slurmdbd.conf as the simulated daemons read it. Only the parser is the product's.
struct Conf {
    std::string text;
    Config parsed;
    Fields values; // as written, by lower-cased key
    Strings nodes; // sorted
    bool malformed = false;
    int controller_port = 0;
    int node_port = 0;
    int accounting_port = 0; // 0 without accounting

    // Parses each text once. The result lives as long as the program.
    static const Conf* of(const std::string& text);

    [[nodiscard]] const std::string& operator[](const std::string& key) const { return lookup(values, key); }
    [[nodiscard]] int number(const std::string& key, int otherwise) const;
    // No plugin is called "nosuch".
    [[nodiscard]] bool lacks_plugin(const std::string& key) const { return contains((*this)[key], "nosuch"); }
};

// The keys that a daemon before 23.11 reads only when it starts, according to slurm.conf(5) and trials.
inline const Strings controller_start_keys{"accountingstorageenforce",
                                           "accountingstoragetype",
                                           "burstbuffertype",
                                           "credtype",
                                           "grestypes",
                                           "jobcontainertype",
                                           "maxjobcount",
                                           "plugindir",
                                           "proctracktype",
                                           "schedulertype",
                                           "selecttype",
                                           "selecttypeparameters"};
inline const Strings node_start_keys{"credtype",  "grestypes",     "jobcontainertype",
                                     "plugindir", "proctracktype", "selecttype"};

} // namespace slurmwright::simulation
