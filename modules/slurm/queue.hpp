#pragma once

#include "slurm/live.hpp"

namespace slurmwright {

// The jobs that a controller holds, parsed from squeue with SLURM_TIME_FORMAT=%s and --noconvert.

// Amounts by name. A generic resource with a type counts under "gpu:a100" and under "gpu".
using Counts = std::map<std::string, std::int64_t>;
// From a list such as "gpu:a100:2(S:0-1)", "gres/gpu=1" or "solver*3".
Counts resource_counts(std::string_view list);

// What a job asks for. The jobs of a long queue that ask the same share one.
struct JobRequest {
    std::string user = {};
    std::string account = {};
    std::string qos = {};
    std::string origin = {}; // the host that it was submitted from
    std::string partitions = {};
    std::string reservation = {};
    std::string required_nodes = {};
    std::string excluded_nodes = {};
    std::string features = {};
    std::string licenses = {};
    std::string tres = {}; // as accounting counts it
    Counts gres_on_each_node = {};
    Counts gres_in_all = {};
    std::int64_t nodes = 1;
    // Where the user gave none, squeue shows how many the job would take now.
    std::int64_t most_nodes = 1;
    std::int64_t tasks = 1;
    std::int64_t cpus = 1;
    std::int64_t cpus_on_each_node = 1;
    std::int64_t memory_mb = 0; // 0 for all that a node has
    std::int64_t disk_mb = 0;
    // The least that it accepts; 0 without a limit. Where the user gave none, squeue shows the partition's.
    std::int64_t minutes = 0;
    std::int64_t sockets = 0;
    std::int64_t cores = 0; // per socket
    std::int64_t threads = 0;
    bool memory_is_per_cpu = false;
    bool exclusive = false;   // it holds whole nodes, with every device
    bool interactive = false; // an srun or salloc waits for it
};

struct Job {
    std::string id; // as users know it, such as 12_[3-9]
    std::string state;
    std::string nodes = {};
    std::shared_ptr<const JobRequest> asks = {};
    std::int64_t number = 0; // of its record, which stays while an array's id changes
    std::string reason = {};
    std::int64_t submitted = 0;
    std::int64_t started = 0;
    std::int64_t ends = 0; // by its time limit
    std::int64_t restarts = 0;
    bool held = false;           // for a suspended job: by a person, and not by preemption
    std::size_t fingerprint = 0; // of its number, state, nodes and request

    // Suspended and completing jobs hold nodes too.
    [[nodiscard]] bool is_allocated() const { return state != "PENDING" && !nodes.empty(); }
    // When it last became what it is.
    [[nodiscard]] std::int64_t changed() const { return is_allocated() ? std::max(submitted, started) : submitted; }
};

// The --Format of squeue that parse_jobs reads. `separator` ends each field, and starts with no digit.
std::string job_format(const std::string& separator);
// Output that cannot be read is a Failure, since its jobs would go unguarded.
std::vector<Job> parse_jobs(std::string_view output, std::string_view separator);

// squeue does not show the GPUs that a job asks for with --ntasks-per-gpu. `output` is of scontrol -o show jobs.
void add_gpus_by_tasks(std::vector<Job>& jobs, std::string_view output);
// `output` is of squeue with the columns JobID and Exclusive. A job that it does not list stays as it is.
void correct_exclusive(std::vector<Job>& jobs, std::string_view output);

struct Queue {
    std::vector<Job> jobs;
    std::vector<Reservation> reservations = {};

    // Null if there is none of that name.
    [[nodiscard]] const Reservation* reservation(const std::string& name) const;
};

// Once a job runs, no command shows the other partitions that it was submitted to, yet it dies with any of them.
// This finds every list of names in the bytes of slurmctld's job_state.
std::vector<Strings> saved_name_lists(std::string_view job_state);

} // namespace slurmwright
