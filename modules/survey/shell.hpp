#pragma once

#include "survey/settings.hpp"
#include "system/system.hpp"

// Runs the site's own commands as its users would: in a login shell, and as the user that it names.
namespace slurmwright::survey {

// bash with `text`, in which `arguments` are "$@".
Strings login_shell(const std::string& text, const Strings& arguments = {});
// `argv` as the settings' user, with what it takes to find Slurm.
Output run_as_user(System& system, const Settings& settings, Strings argv, Seconds limit);

// What came of a login shell.
struct ShellRun {
    Output output;
    bool began = false;  // the text itself, after the profile
    std::string printed; // by the text, on either stream

    explicit ShellRun(Output from);
    // "ended with status 3"
    [[nodiscard]] std::string ending(const Settings& settings) const;
    [[nodiscard]] Strings evidence() const;
};
ShellRun run_in_shell(System& system, const Settings& settings, const std::string& text, const Strings& arguments = {});

// Adds a command's output as a fact, or its failure.
void add_outcome(Survey& survey, const std::string& topic, const SiteCommand& command, const ShellRun& ran,
                 const Settings& settings);

} // namespace slurmwright::survey
