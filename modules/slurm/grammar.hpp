#pragma once

#include "base/text.hpp"

#include <map>

namespace slurmwright {

// Bodies by name: relative to the configuration folder, or absolute for an Include from elsewhere.
using Files = std::map<std::string, std::string>;

inline const std::string slurm_conf = "slurm.conf";
inline const std::string cgroup_conf = "cgroup.conf";
inline const std::string gres_conf = "gres.conf";
inline const std::string mpi_conf = "mpi.conf";
inline const std::string topology_conf = "topology.conf";
inline const std::string slurmdbd_conf = "slurmdbd.conf";
inline const std::string slurm_key = "slurm.key";

// slurmd reads these only at a start before 23.11, and does not survive a bad one.
inline const Strings slurmd_files{"acct_gather.conf", "job_container.conf", "plugstack.conf"};
// With slurm.conf, all that tells one slurmd's configuration from another's.
inline const Strings slurmd_digest_files{cgroup_conf, gres_conf, slurmd_files[0], slurmd_files[1], slurmd_files[2]};
// All that Slurm looks for beside slurm.conf by itself.
inline const Strings known_files{slurm_conf,       cgroup_conf,     gres_conf,       mpi_conf,
                                 topology_conf,    slurmd_files[0], slurmd_files[1], slurmd_files[2],
                                 "helpers.conf",   "oci.conf",      "scrun.lua",     "cli_filter.lua",
                                 "job_submit.lua", "topology.yaml", "namespace.yaml"};

inline const std::string managed_header = "# Managed by Ansible (Slurmwright). The next run undoes edits made here.\n";

inline constexpr std::size_t largest_config = std::size_t{32} << 20;

// Where the file of this name in `Files` lies, given the path of slurm.conf.
std::string config_path(const std::string& conf_path, const std::string& name);
std::string folder_of(const std::string& path);

struct Pair {
    std::string key;
    std::string value;
    bool operator==(const Pair&) const = default;
};
using Pairs = std::vector<Pair>;

// One logical line: continuations joined, escapes and the comment taken out.
struct Line {
    std::string file;
    int number = 0;
    Pairs pairs = {};
    std::string comment = {};
    std::string error = {}; // why Slurm cannot read it

    [[nodiscard]] bool starts(std::string_view key) const { return !pairs.empty() && same_word(pairs[0].key, key); }
    // The last value of `key`, as Slurm takes it.
    [[nodiscard]] std::string value(std::string_view key) const;
};

// A file with its Includes followed, in reading order. Lines without content are left out.
struct Document {
    std::vector<Line> lines;
    Strings includes;       // those that are missing too
    std::uint32_t hash = 0; // what slurmctld reports as HASH_VAL
};

Document parse_document(const Files& files, const std::string& name);
// A file that stands alone.
Document parse_text(const std::string& name, std::string text);

// Whether the key names a record, which owns the rest of its line.
bool is_record_key(std::string_view key);
bool is_valid_key(std::string_view key);

// The spelling that Slurm reads back as exactly `value`. None exists for a line break, or for a quote beside a blank.
std::optional<std::string> spell_value(std::string_view value);
// Pairs must be spellable.
std::string spell_line(const Pairs& pairs);

// For diffs: the values of password keys, also in comments, give way to asterisks.
std::string mask_secret_values(std::string_view text);

} // namespace slurmwright
