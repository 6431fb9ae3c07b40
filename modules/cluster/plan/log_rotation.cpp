#include "cluster/plan/log_rotation.hpp"

#include "slurm/hostlist.hpp"

namespace slurmwright {
namespace {

const std::string withheld_rotation_prefix = "logrotate:";

Strings logs_left_to_site(const Aim& aim) {
    Strings logs;
    for (const auto& name : withheld_rotations(aim.world, aim.target.before)) {
        logs.push_back(name.substr(withheld_rotation_prefix.size()));
    }
    return logs;
}

// Whether the host's other steps may change which logs it has, or which of them a file of the site's covers.
bool may_change_logs(const Aim& aim, const Observation& seen, const std::string& host, const Schedule& schedule) {
    const auto& rotation = seen.rotation;
    const auto steps = schedule.steps_of(host);
    const auto touches = [&](std::string_view part) {
        return std::ranges::any_of(steps, [&](const Step& step) {
            return step.is<WriteFile, AwaitFile, WriteConfig, RemoveConfig, GiveBack>() &&
                   contains(step.subject(), part);
        });
    };
    if ((!rotation.logs.empty() && touches("logrotate")) || touches(slurmdbd_conf)) {
        return true;
    }
    const auto moves = [&](DaemonId id) {
        const auto logs = logs_in_slurm_conf(aim.target.after, id);
        return logs != logs_in_slurm_conf(aim.target.before, id) ||
               !std::ranges::all_of(logs, [&](const std::string& log) { return contains(rotation.logs, log); }) ||
               (!logs.empty() && has_step<MakeFolder>(steps));
    };
    const bool was_unknown = !rotation.is_known && rotation.has_our_file && has_step<Start, Restart>(steps);
    return !steps.empty() && (was_unknown || std::ranges::any_of(seen.duties.daemons, moves));
}

} // namespace

Strings withheld_rotations(const World& world, const Config& before) {
    const auto& record = world.controller.record;
    Strings names;
    if (before.empty() || !record.owned.empty()) {
        std::ranges::copy_if(record.withheld, std::back_inserter(names),
                             [](const std::string& name) { return name.starts_with(withheld_rotation_prefix); });
        return names;
    }
    names = logs_in_slurm_conf(before, DaemonId::slurmctld);
    append(names, logs_in_slurm_conf(before, DaemonId::slurmd));
    for (const auto& seen : world.hosts) {
        append(names, seen.rotation.logs);
    }
    for (auto& name : names) {
        name.insert(0, withheld_rotation_prefix);
    }
    return sorted_unique(std::move(names));
}

void schedule_log_rotation(const Aim& aim, Schedule& schedule, Findings& findings) {
    if (!aim.changes_files() || aim.going_back()) { // the file goes back with the others that the run changed
        return;
    }
    const auto left_to_site = logs_left_to_site(aim);
    std::map<std::string, Strings> warnings;
    for (const auto& seen : aim.world.hosts) {
        const auto& rotation = seen.rotation;
        const bool is_off = rotation.declared == "off";
        const UpdateRotation update{rotation_path, is_off ? std::vector<DaemonId>{} : seen.duties.daemons,
                                    rotation.declared.empty() ? left_to_site : Strings{}};
        auto wanted = rotation.uncovered;
        std::erase_if(wanted, [&](const std::string& log) { return is_off || contains(update.except, log); });
        for (const auto& warning : is_off ? Strings{} : rotation.warnings) {
            append(warnings[warning], seen.hosts);
        }
        if (!rotation.has_logrotate && !wanted.empty()) {
            append(
                warnings[fmt::format("Nothing rotates {} on {{hosts}}. Install logrotate, or set {}logrotate to false.",
                                     prose_list(wanted), aim.request.declaration.prefix)],
                seen.hosts);
        }
        const bool differs = is_off ? rotation.has_our_file
                                    : rotation.has_logrotate && rotation.is_known &&
                                          (rotation.is_outdated || wanted != rotation.in_our_file);
        for (const auto& host : differs || (rotation.has_logrotate && !is_off) ? seen.hosts : Strings{}) {
            if (differs) {
                schedule.add(Wave::nodes, host,
                             {{update, wanted.empty() ? "no log is left for it" : "for " + prose_list(wanted)}});
            } else if (may_change_logs(aim, seen, host, schedule)) {
                schedule.add(Wave::nodes, host, {{update, "if a log is left that no other file rotates"}});
            }
        }
    }
    for (const auto& [text, hosts] : warnings) {
        findings.warn(replace_all(text, "{hosts}", shortened(fold_hostlist(hosts))));
    }
}

} // namespace slurmwright
