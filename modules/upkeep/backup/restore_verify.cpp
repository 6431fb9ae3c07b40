// Restorer: the end of a restore.
#include "cluster/history.hpp"
#include "cluster/observe/facts_file.hpp"
#include "cluster/observe/records.hpp"
#include "diagnose/report.hpp"
#include "health/cluster_check.hpp"
#include "health/nodes.hpp"
#include "health/proof_job.hpp"
#include "upkeep/backup/plan_jobs.hpp"
#include "upkeep/backup/progress.hpp"
#include "upkeep/backup/restore.hpp"

#include <spdlog/spdlog.h>

namespace slurmwright::recovery {
namespace {

// A job may have ended or been cancelled meanwhile, but none may be missing, or have lost its nodes.
void check_queue(const SlurmClient& client, const JobList& saved, const JobIds& going_on, Findings& findings) {
    std::map<std::int64_t, std::string> states;
    for (const auto& job : client.queue(true).jobs) {
        states[job.number] = job.state;
    }
    JobIds lost;
    std::ranges::copy_if(saved.pending, std::back_inserter(lost), [&](auto id) { return !states.contains(id); });
    std::ranges::copy_if(going_on, std::back_inserter(lost), [&](auto id) {
        return !states.contains(id) || states.at(id) == "NODE_FAIL" || states.at(id) == "PENDING";
    });
    // One that ended in the seconds of the backup is purged at the start, so only the loss of all is sure to be a
    // fault.
    if (lost.size() > 1 && lost.size() == saved.pending.size() + going_on.size()) {
        findings.add({.summary = "slurmctld on {hosts} has not taken over the jobs of the backup.",
                      .cause = "it lacks " + name_jobs(lost),
                      .remedy = "Its log says why: journalctl -u slurmctld"});
    } else if (!lost.empty()) {
        spdlog::warn("The queue no longer has {} as the backup did.", name_jobs(lost));
    }
}

// Slurm misses such a job only when its node next registers, which can take half an hour. Until then it keeps its
// nodes, and then it is run again, over the results of its first run.
Strings hold_ended_jobs(const SlurmClient& client, const JobIds& ended, std::int64_t backup_time) {
    JobIds held;
    JobIds left;
    for (const auto& job : client.queue().jobs) {
        if (std::ranges::binary_search(ended, job.number) && job.started <= backup_time &&
            (job.state == "RUNNING" || job.state == "SUSPENDED")) {
            (client.run({"scontrol", "requeuehold", job.id}).ok() ? held : left).push_back(job.number);
        }
    }
    Strings says;
    if (!held.empty()) {
        says.push_back(name_jobs(held) + ": ended after the backup, and now held. Cancel, or release to run again.");
    }
    if (!left.empty()) {
        says.push_back(name_jobs(left) + ": on no node, and cannot be requeued. Cancel, unless an salloc still waits.");
    }
    return says;
}

} // namespace

void Restorer::greet_nodes() const {
    await_nodes(SlurmClient(system_, daemon().config()), {.required = sorted_unique(task_.nodes)});
}

void Restorer::verify(const std::string& proof_user) {
    const auto lock = lock_host(system_, true);
    const auto slurmctld = daemon();
    const auto& config = slurmctld.config();
    const SlurmClient client(system_, config);
    Findings findings;
    auto report = await_nodes(client, {.required = sorted_unique(task_.nodes), .resume = true});
    add_controller_log(system_, report.diagnostics, report.nodes, task_.conf_path, slurmctld.unit.started_at,
                       task_.host);
    append(findings.errors, report.diagnostics);
    check_queue(client, backup_.jobs(), task_.jobs, findings);
    const auto progress = load_progress(system_, task_.daemon);
    append(says, hold_ended_jobs(client, progress.ended_jobs, backup_.manifest.time));
    if (const auto live = client.live_config()) {
        const auto next_id = parse_integer(live->value("NEXT_JOB_ID")).value_or(0);
        if (const auto last_id = progress.last_job_id; next_id > 0 && next_id <= last_id) {
            spdlog::warn("The next job id is {}, though ids up to {} have been given out before.", next_id, last_id);
        }
        if (!load_cluster_record(system_).loaded.empty()) { // the role has been here
            write_facts(system_, client.facts(*live, config));
        }
    }
    std::string proven = task_.nodes.empty() ? "No host of the play runs slurmd, so no job was tried." : "";
    if (!task_.nodes.empty() && !proof_user.empty() && findings.errors.empty()) {
        const auto proof = run_proof_job(client, config, {proof_user, task_.conf_path, sorted_unique(task_.nodes)});
        std::ranges::for_each(proof.faults, [&](const Diagnostic& fault) { findings.add(fault); });
        proven = proof.words;
    }
    for (const auto& warning : findings.warnings) {
        spdlog::warn("{}", warning);
    }
    findings.throw_errors();
    says.push_back(std::string(trim(describe_cluster(client, config, client.nodes()) + " " + proven)));
}

void Restorer::finish(const std::string& by, const std::string& failure) {
    const auto lock = lock_host(system_, true);
    transfer_.clear();
    const auto stage = load_progress(system_, task_.daemon).stage;
    const bool is_done = stage == Stage::placed && daemon().unit.running();
    if (is_controller()) {
        note_in_history(system_, {.by = by,
                                  .playbook = "restore",
                                  .changes = {"restore " + backup_.title()},
                                  .ending = failure.empty() ? Ending::succeeded : Ending::failed,
                                  .detail = failure});
        says.push_back(is_done
                           ? fmt::format("Restored {}. {} the role to bring the cluster to what is declared now.",
                                         backup_.title(), failure.empty() ? "Run" : "Mend the fault, and run")
                           : "The restore is not finished. Mend the fault, and run it again: it goes on from here.");
    }
    if (is_done) {
        remove_progress(system_, task_.daemon);
    }
}

} // namespace slurmwright::recovery
