#pragma once

#include "base/json.hpp"
#include "slurm/config.hpp"

namespace slurmwright {

// What running daemons say of themselves, parsed from their clients' output with SLURM_TIME_FORMAT=%s.

// scontrol show config
struct LiveConfig {
    Pairs entries;
    // From 23.11 also of the last reconfigure. Before that, nothing tells when there was one.
    std::int64_t booted_at = 0;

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
    std::string features = {};
    std::string gres = {};
    std::int64_t cpus = 0;
    std::int64_t memory_mb = 0;
    std::int64_t reason_time = 0;

    [[nodiscard]] bool is(std::string_view flag) const;
    // No slurmd is expected: FUTURE, powered down, or on the way down or up.
    [[nodiscard]] bool dormant() const;
    // Slurm has had it booted, and waits for its slurmd.
    [[nodiscard]] bool is_awaited() const { return is("POWERING_UP") || is("REBOOT_ISSUED"); }
    // The controller has tried to reach it, and failed.
    [[nodiscard]] bool missed_ping() const;
    [[nodiscard]] bool responds() const;
    [[nodiscard]] bool awake() const { return responds() && !dormant(); }
    // It came by `slurmd -Z` or `scontrol create`, and no file defines it.
    [[nodiscard]] bool dynamic() const { return is("DYNAMIC_NORM") || is("DYNAMIC"); }
    [[nodiscard]] bool invalid() const { return is("INVALID_REG") || is("INVAL"); }
    [[nodiscard]] bool out_of_service() const { return is("DRAIN") || is("DOWN") || is("FAIL"); }
    // Slurm itself took it out of service over its registration, and that outlives the fix.
    [[nodiscard]] bool out_over_registration() const;
    // Slurm set it down for being away.
    [[nodiscard]] bool out_over_absence() const;
    // Slurm drained it over a job's prolog, epilog, start or end. Only an admin can tell when that is mended.
    [[nodiscard]] bool out_over_job() const;
    // Its name did not resolve when slurmctld read its files, so that took it for a FUTURE node.
    [[nodiscard]] bool lacks_address() const { return is("FUTURE") && reason == "NO NETWORK ADDRESS FOUND"; }
};
using LiveNodes = std::map<std::string, LiveNode>;
// Slurm sets its own reasons as `slurm_user`. If that is empty, only their words tell them from an admin's.
LiveNodes parse_nodes(std::string_view output, const std::string& slurm_user = {});

// The least SlurmdStartTime that the slurmd with this "Boot time" can register. Two of its threads read the clock for
// the two values, so a second may begin between them.
std::int64_t earliest_registration(std::int64_t boot_time, std::int64_t unit_started);

// scontrol -o show partitions: the state by name
using PartitionStates = std::map<std::string, std::string>;
// The same output: every field by its lower-cased key.
using LivePartitions = std::map<std::string, Fields>;
LivePartitions parse_partitions(std::string_view output);
PartitionStates states_of(const LivePartitions& partitions);

// scontrol -o show reservations
struct Reservation {
    std::string name;
    std::string nodes;
    std::string partition;
    std::string licenses = {};
    bool binds_to_nodes = true; // its jobs run on no others
};
std::vector<Reservation> parse_reservations(std::string_view output);

// Slurm has several words for a value that is not set.
std::string unless_null(std::string_view value);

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
