#pragma once

#include "slurm/entry.hpp"
#include "slurm/grammar.hpp"

namespace slurmwright {

// Who may use a file, as far as that is declared.
struct FileAccess {
    std::string owner = {};
    std::string group = {};
    int mode = 0;

    bool operator==(const FileAccess&) const = default;
};
SLURMWRIGHT_JSON(FileAccess, owner, group, mode)

// An entry of the variable `files`.
struct SiteFile {
    std::string content = {};
    FileAccess access = {};
    Strings hosts = {}; // inventory groups and hosts; empty for all

    bool operator==(const SiteFile&) const = default;
};
SLURMWRIGHT_JSON(SiteFile, content, access, hosts)
using SiteFiles = std::map<std::string, SiteFile>;

// `key` names a map from a file's name or path to its text, or to a map with `content`.
SiteFiles read_site_files(const Entry& options, const std::string& key);

// The keys owner, group and mode.
FileAccess read_file_access(const Entry& entry);

} // namespace slurmwright
