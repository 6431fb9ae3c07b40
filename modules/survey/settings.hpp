#pragma once

#include "slurm/entry.hpp"
#include "survey/survey.hpp"

namespace slurmwright::survey {

// Shell text of the site's, for a host or for a job.
struct SiteCommand {
    std::string name;
    std::string text;
    bool compare = true;
    std::size_t nodes = 1;
    std::string partition = {};
    Strings options = {};
};

struct Binary {
    std::string path;
    Strings modules = {};
};

struct Url {
    std::string address;
    std::vector<std::int64_t> statuses = {}; // none for any success
    std::string text = {};                   // that the page must hold
    bool validate_certs = true;
};

// The site's variables, checked.
struct Settings {
    bool verifying = false; // or only taking a snapshot
    bool check_mode = false;
    std::string conf_path;
    std::string user;
    std::int64_t timeout = 0;
    bool strict = false;

    std::vector<SiteCommand> commands;
    std::vector<Binary> binaries;
    Strings mounts;
    Strings log_patterns;
    Strings log_ignore;
    std::int64_t log_minutes = 0;

    std::vector<SiteCommand> jobs;
    Strings partitions;
    std::string reservation;
    Strings job_options;
    std::string mpi_command;
    std::optional<double> mpi_max_latency;
    std::optional<double> mpi_min_bandwidth;
    std::int64_t history_days = 0;
    std::vector<Url> urls;
};

// Throws a Failure that names every variable at fault.
Settings read_settings(const Entry& options, bool check_mode);

} // namespace slurmwright::survey
