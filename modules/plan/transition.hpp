#pragma once

#include "plan/holding.hpp"
#include "plan/order.hpp"

namespace slurmwright {

// The way from the configuration that a controller has to another one. A rollback is one of these too.
class Transition {
public:
    // `jwt` is a digest of the key that slurmctld should hold, or empty.
    Transition(const ControllerState& state, const Config& before, const Config& after, std::string jwt = {});

    // Writes and removals in the configuration folder, from `start` or else from the disk as it was seen.
    [[nodiscard]] Steps file_steps(const Files* start = nullptr) const;
    // The mildest steps that make them live in slurmctld. `also` is a further reason to reconfigure.
    [[nodiscard]] Steps daemon_steps(const std::string& also = {}) const;

    // Before 23.11 a reconfigure would end every slurmd if the change is bad, so one node must try it first.
    [[nodiscard]] bool needs_trial() const { return needs_trial_; }
    [[nodiscard]] bool changes_meaning() const { return changes_meaning_; }
    [[nodiscard]] const std::string& summary() const { return summary_; }
    [[nodiscard]] const Holdings& wanted() const { return wanted_; }
    // The same for a node's release, which may be older than the controller's.
    [[nodiscard]] const Holdings& wanted_by(Version release) const;
    // The nodes whose slurmd must restart to hold the new configuration.
    [[nodiscard]] Strings nodes_to_restart() const;
    [[nodiscard]] bool changes_hardware_of(const std::string& node) const;
    // Whether every slurmd must be down while the controller changes.
    [[nodiscard]] bool stops_all() const;

private:
    [[nodiscard]] Steps state_steps() const;
    [[nodiscard]] std::string restart_reason() const;

    const ControllerState& state_;
    const Config& before_;
    const Config& after_;
    std::string jwt_;
    Version version_;
    Holdings had_;
    Holdings wanted_;
    mutable std::map<Version, Holdings> wanted_by_others_;
    bool changes_meaning_;
    bool needs_trial_ = false;
    std::string summary_;
};

// Where a file of `Files` lives.
std::string files_digest(const Files& files);
// The files as they will be after these steps.
Files with_steps(Files files, const Steps& steps);

} // namespace slurmwright
