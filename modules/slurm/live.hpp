#pragma once

#include "base/json.hpp"
#include "slurm/config.hpp"

namespace slurmwright {

// What running daemons say of themselves, parsed from their clients' output with SLURM_TIME_FORMAT=%s.

// scontrol show config
struct LiveConfig {
    Pairs entries;
    std::int64_t loaded_at = 0;

    static LiveConfig parse(std::string_view output);
    [[nodiscard]] std::string value(std::string_view key) const;
    // The controller's hash, given that of the file which the client read.
    [[nodiscard]] std::optional<std::uint32_t> hash(std::uint32_t client_hash) const;
    // The content of ansible_local.slurm.
    [[nodiscard]] Json facts() const;
};

// Leaves out the keys that move by themselves, such as NEXT_JOB_ID.
std::string facts_digest(const Json& facts);

// scontrol -o show nodes
struct LiveNode {
    std::string name;
    std::string state; // such as IDLE+DRAIN
    std::string reason = {};
    std::string address = {};
    std::string version = {};
    std::int64_t slurmd_started = 0;
    bool reason_by_admin = false; // another user than SlurmUser set the reason

    [[nodiscard]] bool is(std::string_view flag) const;
    // No slurmd is expected: FUTURE, powered down, or on the way down or up.
    [[nodiscard]] bool dormant() const;
    [[nodiscard]] bool responds() const;
    [[nodiscard]] bool awake() const { return responds() && !dormant(); }
    [[nodiscard]] bool invalid() const { return is("INVALID_REG") || is("INVAL"); }
    [[nodiscard]] bool out_of_service() const { return is("DRAIN") || is("DOWN") || is("FAIL"); }
    // Slurm itself took it out of service over its registration, and that outlives the fix.
    [[nodiscard]] bool out_over_registration() const;
    // Slurm set it down for being away.
    [[nodiscard]] bool out_over_absence() const;
    // Slurm drained it over a job's prolog, epilog, start or end. Only an admin can tell when that is mended.
    [[nodiscard]] bool out_over_job() const;
};
using LiveNodes = std::map<std::string, LiveNode>;
// Slurm sets its own reasons as `slurm_user`. If that is empty, only their words tell them from an admin's.
LiveNodes parse_nodes(std::string_view output, const std::string& slurm_user = {});

// The least SlurmdStartTime that the slurmd with this "Boot time" can register. Two of its threads read the clock for
// the two values, so a second may begin between them.
std::int64_t earliest_registration(std::int64_t boot_time, std::int64_t unit_started);

// scontrol -o show partitions: the state by name
using PartitionStates = std::map<std::string, std::string>;
PartitionStates parse_partitions(std::string_view output);

struct Reservation {
    std::string name;
    std::string nodes;
    std::string partition;
};
std::vector<Reservation> parse_reservations(std::string_view output);

struct Job {
    std::string id;
    std::string state;
    std::string user = {};
    std::string partitions = {};
    std::string nodes = {};
    std::string required_nodes = {};
    std::string excluded_nodes = {};
    std::string features = {};
    std::string gres = {}; // per node, job, socket and task, joined by commas
    std::string licenses = {};
    std::string reservation = {};
    bool exclusive = false; // it holds whole nodes, with every device
    std::int64_t submitted = 0;

    // Suspended and completing jobs hold nodes too.
    [[nodiscard]] bool is_allocated() const { return state != "PENDING" && !nodes.empty(); }
};
// The --Format of squeue that parse_jobs reads.
std::string job_format();
// A row that cannot be read is a Failure, since its job would go unguarded.
std::vector<Job> parse_jobs(std::string_view output);

struct Queue {
    std::vector<Job> jobs;
    std::vector<Reservation> reservations = {};
    // These two are read only for the hazards that need them.
    std::vector<Strings> partition_lists = {};
    std::size_t records = 0; // finished jobs and each task of an array too
};

// Once a job runs, no command shows the other partitions that it was submitted to, yet it dies with any of them.
// This finds every list of names in the bytes of slurmctld's job_state.
std::vector<Strings> saved_name_lists(std::string_view job_state);

struct Hardware {
    std::int64_t sockets = 0;
    std::int64_t cores = 0;
    std::int64_t threads = 0;
    std::int64_t memory_mb = 0;
    std::string gpus = {}; // as a Gres value

    // From slurmd -C.
    static Hardware parse(std::string_view output);
    [[nodiscard]] bool known() const { return memory_mb > 0; }
    [[nodiscard]] Geometry geometry() const { return {sockets, cores, threads, sockets * cores * threads}; }
};
SLURMWRIGHT_JSON(Hardware, sockets, cores, threads, memory_mb, gpus)

// From one GPU name a line, as nvidia-smi prints them: the count by model.
std::map<std::string, int> parse_gpu_models(std::string_view output);
std::string gpu_gres(const std::map<std::string, int>& models);

} // namespace slurmwright
