#pragma once

#include "base/text.hpp"
#include "host/clock.hpp"

#include <functional>
#include <map>

namespace slurmwright {

struct Command {
    Strings argv;
    Seconds limit = Seconds(30);
    std::string input = {};
    std::map<std::string, std::string> environment = {};
    std::function<bool()> give_up = {}; // asked while it runs
};

struct Output {
    static constexpr int not_found = 127;

    int status = not_found;
    bool timed_out = false;
    std::string out;
    std::string err;

    [[nodiscard]] bool ok() const { return status == 0; }
    // The gist of why it failed.
    [[nodiscard]] std::string complaint() const;
};

// Runs an argument vector, never a shell. At the limit, its whole process group is killed.
Output run(const Command& command);
// The same, with a Failure if it does not succeed.
Output run_or_fail(const Command& command);

// Also looks where sudo's PATH does not. Empty if there is no such program.
std::string find_program(const std::string& name);
// Searched before PATH, for a Slurm that a site built.
void prefer_program_folder(const std::string& folder);

} // namespace slurmwright
