#include "plan/keys.hpp"

#include "base/encoding.hpp"
#include "plan/host_steps.hpp"
#include "plan/transition.hpp"

namespace slurmwright {

ClusterKeys::ClusterKeys(const Request& request, const World& world, const Target& target, Findings& findings)
    : target_(target), path_(config_path(request.run.conf_path, slurm_key)) {
    const auto& state = world.controller;
    const auto choose = [&](const std::string& name, const std::string& declared, const std::string& present) {
        const bool has_key = present.size() >= shortest_key;
        if (has_key && target.narrowed && !declared.empty() && declared != present) {
            findings.warn(fmt::format("The new {} waits for a run that includes the controller {}.", name,
                                      request.declaration.control_host));
        }
        return has_key && (declared.empty() || target.narrowed) ? present
               : declared.empty()                               ? world.fresh_key
                                                                : declared;
    };
    const bool serves = state.host.daemon(slurmctld).running;
    if (target.after.uses_munge()) {
        munge_ = choose("munge key", request.munge_key, state.munge_key);
        const auto& munged = state.host.daemon(munge);
        if (serves && munged.running && !munged.holds.meaning.empty() && munged.holds.meaning != digest(munge_)) {
            replaced_.emplace_back("the munge key");
        }
    }
    slurm_before_ = target.before.uses_slurm_key() ? state.slurm_key : "";
    if (target.after.uses_slurm_key()) {
        slurm_ = choose(slurm_key, request.slurm_key, state.slurm_key);
        if (serves && !slurm_before_.empty() && (slurm_before_ != slurm_ || state.host.daemon(slurmctld).stale_key)) {
            replaced_.push_back(slurm_key);
        }
    }
}

Steps ClusterKeys::install(const Observation& host) const {
    auto steps = munge_.empty() ? Steps{} : want_munge(host, munge_);
    if (!slurm_.empty()) {
        append(steps, want_file(host, path_, slurm_, slurm_owner(target_.after), 0600));
    }
    return steps;
}

Steps ClusterKeys::retire(const Observation& host) const {
    if (!slurm_.empty() || !host.path(path_).exists) {
        return {};
    }
    return {{Action::set_aside, path_, "the cluster uses munge"}};
}

Steps ClusterKeys::undo(const Observation& host) const {
    if (slurm_.empty() == slurm_before_.empty() || target_.before.empty()) {
        return {};
    }
    if (slurm_before_.empty()) {
        return {{Action::set_aside, path_, "the cluster uses munge"}};
    }
    return host.path(path_).exists ? want_file({}, path_, slurm_before_, slurm_owner(target_.before), 0600) : Steps{};
}

void ClusterKeys::mark_stale(Observation& host) const {
    const auto& on_disk = host.path(path_).digest;
    for (auto& [name, daemon] : host.daemons) {
        const bool reads_it = !slurm_.empty() && name != munge && name != slurmrestd;
        daemon.stale_key = reads_it && (daemon.stale_key || on_disk != digest(slurm_));
    }
}

} // namespace slurmwright
