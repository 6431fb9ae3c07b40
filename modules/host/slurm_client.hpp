#pragma once

#include "host/descriptor.hpp"
#include "host/process.hpp"
#include "slurm/live.hpp"

namespace slurmwright {

// Runs Slurm's commands on a private slurm.conf that holds only how to reach the daemons. So they work
// while the real file is broken, missing, or ahead of what the daemons hold.
class SlurmClient {
public:
    // With `only_controller`, it knows just the controller at that place in the list.
    explicit SlurmClient(const Config& config, std::optional<std::size_t> only_controller = {});

    [[nodiscard]] Output run(Strings argv, Seconds limit = Seconds(60), std::function<bool()> give_up = {}) const;
    // These throw a Failure if no controller answers.
    [[nodiscard]] std::string ask(Strings argv) const;
    [[nodiscard]] LiveNodes nodes() const;
    [[nodiscard]] PartitionStates partitions() const;
    [[nodiscard]] Queue queue() const;
    void update(const Strings& fields) const;

    // Whether any controller answers, at once where ports are closed.
    [[nodiscard]] bool reaches_controller() const;
    [[nodiscard]] std::optional<LiveConfig> live_config() const;
    [[nodiscard]] std::optional<std::uint32_t> controller_hash(const LiveConfig& live) const {
        return live.hash(hash_);
    }

private:
    Descriptor conf_;
    std::uint32_t hash_;
};

// What the installed Slurm says if it rejects this slurm.conf. Needs no daemon.
std::optional<std::string> slurm_parser_complaint(const std::string& text);
bool has_slurm_parser();

// Such as "22.05.8"; empty if the program is missing.
std::string program_version(const std::string& program);

// From slurmd -C, or from the kernel where slurmd is not installed yet.
Hardware read_hardware(const std::string& slurmd_program);
std::map<std::string, int> read_gpu_models();

} // namespace slurmwright
