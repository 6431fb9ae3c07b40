#pragma once

#include "base/diagnostic.hpp"
#include "slurm/hostlist.hpp"

#include <map>

namespace slurmwright {

// Gathers hosts under a sentence with "{hosts}" in it, so that each is said once.
class Complaints {
public:
    void add(const std::string& summary, const std::string& remedy, const Strings& hosts) {
        append(hosts_[{summary, remedy}], hosts);
    }
    void as_errors(Findings& findings) const {
        for (const auto& [words, hosts] : hosts_) {
            findings.add({.summary = replace_all(words.first, "{hosts}", shortened(fold_hostlist(hosts))),
                          .remedy = words.second,
                          .kind = "refused"});
        }
    }
    void as_warnings(Findings& findings) const {
        for (const auto& [words, hosts] : hosts_) {
            findings.warn(replace_all(words.first, "{hosts}", shortened(fold_hostlist(hosts))) + " " + words.second);
        }
    }

private:
    std::map<std::pair<std::string, std::string>, Strings> hosts_;
};

} // namespace slurmwright
