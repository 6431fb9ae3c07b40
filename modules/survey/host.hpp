#pragma once

#include "survey/survey.hpp"

// Reads what a host's files and programs say.
namespace slurmwright::survey {

// From os-release.
std::string os_name(std::string_view os_release);
// From `module --terse spider`.
Strings module_names(std::string_view output);
// "ED25519 SHA256:...", from a line of `ssh-keygen -l`.
std::string key_fingerprint(std::string_view line);
// The enabled ones in a file of apt's or dnf's, whose format its name tells. Without credentials.
Strings enabled_repositories(std::string_view file_name, std::string_view text);
// A command's output as it is recorded: past a limit, only a digest of the rest.
Strings recorded_output(std::string_view output);

struct Mount {
    std::string path;
    std::string type;
    std::string source;
    bool read_only = false;

    [[nodiscard]] std::string text() const;
};
// From /proc/self/mounts: network file systems, the automounter's folders, and the paths in `also`.
std::vector<Mount> shared_mounts(std::string_view table, const Strings& also);

// What `ldd` said of a binary, and whether it succeeded.
Row judge_linking(const std::string& path, std::string_view output, bool succeeded);

} // namespace slurmwright::survey
