#pragma once

#include "support.hpp"

namespace slurmwright::testing {

// A host whose files and programs' answers are given.
class ScriptedHost : public LinuxSystem {
public:
    Files files;
    std::map<std::string, Output> answers; // by program

    Output run(const Command& command) override { return lookup(answers, command.argv.at(0)); }
    std::string find_program(const std::string& name) override { return answers.contains(name) ? name : ""; }
    std::optional<std::string> read(const std::string& path, std::size_t offset, std::size_t most) override {
        return files.contains(path) ? std::optional(files.at(path).substr(offset, most)) : std::nullopt;
    }
    Strings list(const std::string& folder) override {
        Strings names;
        for (const auto& [path, content] : files) {
            if (path.starts_with(folder + "/")) {
                names.push_back(words(path.substr(folder.size()), "/").at(0));
            }
        }
        return sorted_unique(names);
    }
};

} // namespace slurmwright::testing
