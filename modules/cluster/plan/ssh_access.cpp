#include "cluster/plan/ssh_access.hpp"

#include "slurm/hostlist.hpp"

namespace slurmwright {
namespace {

// The step that a login joins exists only under these flags.
bool has_extern_steps(const Config& config) {
    return std::ranges::any_of(Strings{"Contain", "X11", "RunInJob"},
                               [&](const std::string& flag) { return config.has_flag("PrologFlags", flag); });
}

bool is_compute_node(const Aim& aim, const Observation& seen, const std::string& host) {
    const auto* node = aim.node_for(seen, host);
    const auto& declaration = aim.request.declaration;
    return node != nullptr && !seen.duties.has(DaemonId::slurmctld) && !seen.duties.has(DaemonId::slurmdbd) &&
           !contains(aim.target.after.controllers, seen.hostname_of(host)) && host != declaration.control_host &&
           !contains(declaration.login_nodes, node->name);
}

void refuse_without_extern_steps(const Aim& aim, Findings& findings) {
    const auto& prefix = aim.request.declaration.prefix;
    const auto flags = aim.target.after.value("PrologFlags");
    findings.error(prefix + "pam_slurm_adopt", "needs PrologFlags=Contain, or it turns away the users with a job too.",
                   fmt::format("Set PrologFlags to {}Contain in {}config{}.", flags.empty() ? "" : flags + ",", prefix,
                               aim.target.narrowed ? ", in a run that includes the controller" : ""));
}

void report_ssh_mistakes(const SshRules& rules, Findings& findings) {
    for (const auto& mistake : rules.mistakes) {
        if (std::ranges::find(findings.errors, mistake.summary, &Diagnostic::summary) == findings.errors.end()) {
            findings.add(mistake);
        }
    }
}

} // namespace

Diagnostics schedule_ssh_access(const Aim& aim, Schedule& schedule, Findings& findings) {
    Diagnostics faults;
    if (!aim.changes_files() || aim.going_back()) { // the file goes back with the others that the run changed
        return faults;
    }
    // The controller's value speaks for the nodes outside the play.
    bool is_in_use = aim.controller.host.ssh.restricted && !aim.target.narrowed;
    Strings waiting;
    Strings awaited_jobs;
    for (const auto& seen : aim.world.hosts) {
        const auto& ssh = seen.ssh;
        report_ssh_mistakes(ssh, findings);
        for (const auto& host : ssh.restricted || ssh.has_our_lines ? seen.hosts : Strings{}) {
            if (!ssh.restricted || !is_compute_node(aim, seen, host)) {
                const Step step{OpenLogins{sshd_pam_path}, ssh.restricted ? "it is no compute node" : "it is off"};
                schedule.add(Wave::nodes, host, ssh.has_our_lines ? Steps{step} : Steps{});
                continue;
            }
            if (!seen.duties.has(DaemonId::slurmd)) {
                continue;
            }
            is_in_use = true;
            bool is_blocked = false;
            for (auto fault : ssh.obstacles) {
                // A run in check mode has not installed the packages.
                const bool is_excused =
                    aim.request.check_only && fault.kind == pam_module_missing && !ssh.has_our_lines;
                fault.severity = is_excused ? Severity::warning : Severity::error;
                fault.hosts = {host};
                faults.push_back(std::move(fault));
                is_blocked = is_blocked || !is_excused;
            }
            if (is_blocked || ssh.is_as_declared) {
                continue;
            }
            // Under `drain`, the change that brings PrologFlags may itself wait for them.
            if (!ssh.uncontained_jobs.empty() && has_extern_steps(aim.target.before)) {
                waiting.push_back(host);
                append(awaited_jobs, ssh.uncontained_jobs);
                continue;
            }
            schedule.add(
                Wave::nodes, host,
                {{RestrictLogins{sshd_pam_path, ssh.admins, seen.duties.started},
                  ssh.has_our_lines              ? "the admins or the site's own lines have changed"
                  : ssh.uncontained_jobs.empty() ? "only admins, and users with a job, are to log in"
                                                 : "unless a job from before PrologFlags=Contain still runs"}});
        }
    }
    if (is_in_use && !has_extern_steps(aim.target.after)) {
        refuse_without_extern_steps(aim, findings);
    }
    if (!waiting.empty()) {
        findings.warn(waits_for_jobs_text(shortened(fold_hostlist(waiting)), sorted_unique(awaited_jobs)));
    }
    return faults;
}

} // namespace slurmwright
