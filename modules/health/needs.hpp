#pragma once

#include "base/diagnostic.hpp"
#include "slurm/config.hpp"

// What a configuration asks of the hosts that use it.
namespace slurmwright {

// What a host does for the cluster. Every one that has a slurm.conf also runs Slurm's commands.
struct HostPart {
    bool controls = false;
    bool runs_slurmd = false;
    bool runs_jobs = false; // its node is in a partition

    auto operator<=>(const HostPart&) const = default;
};

enum class NeedKind { program, plugin, spool, scratch, log };
SLURMWRIGHT_JSON_ENUM(NeedKind, program, plugin, spool, scratch, log)

// As whom Slurm uses it.
enum class Actor { root, slurm_user, any_user };
SLURMWRIGHT_JSON_ENUM(Actor, root, slurm_user, any_user)

struct Need {
    NeedKind kind = NeedKind::program;
    std::string key = {};
    std::string value = {};
    Actor actor = Actor::root;
    bool vital = true; // jobs fail without it

    // "Prolog=/etc/slurm/prolog"
    [[nodiscard]] std::string text() const { return key + "=" + value; }
    // An error if it is vital, else a warning.
    [[nodiscard]] Diagnostic unmet(std::string cause, std::string remedy) const;
    auto operator<=>(const Need&) const = default;
};
SLURMWRIGHT_JSON(Need, kind, key, value, actor, vital)
using HostNeeds = std::vector<Need>;

// Who stands for SlurmUser and for an ordinary user, and where plugins lie if not in the usual place.
struct NeedContext {
    std::string slurm_user = "root";
    std::string user = "nobody";
    std::string plugin_folders = {};

    auto operator<=>(const NeedContext&) const = default;
};
SLURMWRIGHT_JSON(NeedContext, slurm_user, user, plugin_folders)

inline const std::string default_proof_user = "nobody";
// The kind of the fault that users cannot reach munged.
inline const std::string munge_socket_closed = "munge_socket_closed";

HostNeeds needs_of(const Pairs& settings, HostPart part);
HostNeeds needs_of(const Config& config, HostPart part);
NeedContext context_of(const Config& config, const std::string& user);
bool is_in_a_partition(const Config& config, const std::string& node);

// The paths of the programs that it names, less those in the system's own folders.
Strings site_programs(const Config& config);

// Whether a job could start differently once this parameter of slurm.conf has changed.
bool bears_on_job_start(std::string_view key);

// The folders of the daemons' logs, which Slurm does not make.
Strings log_folders(const HostNeeds& needs);

// Why no kernel could run a program that opens with these bytes.
std::optional<Diagnostic> judge_opening(const Need& need, std::string_view opening);

// Slurm's daemons trust each other by this number.
std::optional<Diagnostic> judge_uid(const std::string& slurm_user, std::int64_t here, std::int64_t on_controller);
// By how many minutes a host's clock is ahead of the controller's.
std::optional<Diagnostic> judge_clock(const Config& config, std::int64_t minutes_ahead);
// Between two readings of different clocks, with what the way from one to the other may take left out.
std::int64_t minutes_between(double reference, double reading);

} // namespace slurmwright
