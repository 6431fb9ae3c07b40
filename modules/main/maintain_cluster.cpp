#include "base/coerce.hpp"
#include "cluster/history.hpp"
#include "daemons/config_files.hpp"
#include "diagnose/report.hpp"
#include "health/local_client.hpp"
#include "health/needs.hpp"
#include "main/modules.hpp"
#include "slurm/hostlist.hpp"
#include "upkeep/maintain/plan_report.hpp"
#include "upkeep/maintain/run.hpp"

namespace slurmwright {
namespace {

maintain::Request maintenance_request(const Call& call) {
    return {.owner = member(call.options, "owner").get<maintain::Owner>(),
            .other_plays = call.options.value("other_plays", Strings{}),
            .takes_over = call.flag("take_over"),
            .bounds = {member(call.options, "max_out"), member(call.options, "max_working"),
                       member(call.options, "max_failures"), call.number("timeout")},
            .resume_days = call.number("resume_days"),
            .hosts = call.options.value("hosts", std::vector<maintain::SeenHost>{})};
}

maintain::Outcomes maintenance_outcomes(const Call& call) {
    maintain::Outcomes outcomes;
    for (const auto& outcome : member(call.options, "outcomes")) {
        auto& faults = outcomes[outcome.at("host").get<std::string>()];
        faults = outcome.value("diagnostics", Diagnostics{});
        if (outcome.contains("task")) {
            faults.push_back(maintain::explain_task_failure(outcome["task"].get<maintain::TaskFailure>()));
        }
    }
    return outcomes;
}

void return_maintenance_verdict(Call& call, const maintain::Verdict& verdict) {
    call.result["summary"] = verdict.summary;
    auto left = verdict.run.names(maintain::Stage::todo);
    append(left, verdict.run.names(maintain::Stage::unreachable));
    call.result["nodes"] = {{"done", fold_hostlist(verdict.run.names(maintain::Stage::done))},
                            {"failed", fold_hostlist(verdict.run.names(maintain::Stage::failed))},
                            {"left", fold_hostlist(left)}};
    for (const auto& fault : fold_diagnostics(verdict.diagnostics)) {
        fault.severity == Severity::error ? call.findings.add(fault) : call.findings.warn(warning_text(fault));
    }
    if (const auto changes = maintain::changes_of(verdict.run); !changes.empty()) {
        const auto& errors = call.findings.errors;
        note_in_history(call.system,
                        {.by = call.by,
                         .playbook = "maintain",
                         .changes = changes,
                         .ending = errors.empty() ? Ending::succeeded : Ending::failed,
                         .detail = errors.empty() ? maintain::count_done(verdict.run) : errors[0].summary});
    }
    call.findings.throw_errors();
}

void take_maintenance_step(Call& call) {
    const auto conf_path = call.text("slurm_conf_path");
    const auto config = local_config(call.system, conf_path);
    const auto client = local_client(call.system, config, conf_path);
    const maintain::Controller controller{client, config, conf_path, call.text("proof_user"), call.flag("proof_job")};
    const auto request = maintenance_request(call);
    if (call.text("step") == "end") {
        return_maintenance_verdict(call, maintain::end_run(controller, request.owner.id, maintenance_outcomes(call)));
        return;
    }
    const auto round =
        call.text("step") == "begin"
            ? maintain::begin_run(controller, request, call.check_mode)
            : maintain::next_round(controller, request.owner.id, maintenance_outcomes(call),
                                   call.options.value("gone", Strings{}), Seconds(call.number("waited")));
    call.result.update(
        {{"changed", round.changed}, {"lines", round.lines}, {"turn", round.turn}, {"is_over", round.is_over}});
}

void run_maintain_cluster(Call& call) {
    call.system.prefer_program_folder(call.text("bin_dir"));
    // A run can last for days, and must outlive a restart of slurmctld.
    constexpr Seconds longest_outage(180);
    for (const Stopwatch clock(call.system);; clock.pause(Seconds(5))) {
        try {
            take_maintenance_step(call);
            return;
        } catch (const Failure& failure) {
            const bool may_pass = contains(Strings{"command", "controller_unreachable"}, failure.diagnostics[0].kind);
            if (call.text("step") != "next" || !may_pass || clock.past(longest_outage)) {
                throw;
            }
        }
    }
}

} // namespace

Module maintain_cluster_module() {
    return {"maintain_cluster",
            "Drain nodes in turn and return them to service, for the playbook maintain",
            {"Runs on the controller. It is not meant for playbooks, and its options may change between releases."},
            {{.name = "step",
              .description = "Begin the run, name the next nodes, or end the run.",
              .required = true,
              .choices = {"begin", "next", "end"}},
             {"max_out", Type::raw, "How many nodes the run may have drained at once, or a percentage."},
             {"max_working", Type::raw, "How many of those are worked on at once, or a percentage."},
             {"max_failures", Type::raw, "How many may fail before the run stops, or a percentage."},
             {"timeout", Type::integer, "Seconds after which the run waits for no more jobs.", 86400},
             {"resume_days", Type::integer, "For how long a node that an unfinished run has done counts as done.", 14},
             {"take_over", Type::boolean, "Go on although another run seems to be under way.", false},
             {"proof_job", Type::boolean, "Run a job on each node before users get it back.", true},
             {"proof_user", Type::str, "Who stands for every ordinary user.", default_proof_user},
             {.name = "owner", .type = Type::dict, .description = "The play that asks.", .required = true},
             {"other_plays", Type::list, "The other plays on its machine."},
             {"hosts", Type::raw, "What the hosts have said of themselves."},
             {"outcomes", Type::raw, "How the last round went on each of its hosts."},
             {"gone", Type::list, "The hosts that have left the play."},
             {"waited", Type::integer, "Seconds for which the play has been asking for the next nodes.", 0},
             conf_path_option(),
             bin_dir_option()},
            {{"nodes", "dict", "The hostlists C(done), C(failed) and C(left).", "for the step end"}},
            R"(- name: Use the playbook, which calls this module
  ansible.builtin.import_playbook: slurmwright.hpc.maintain
)",
            run_maintain_cluster};
}

} // namespace slurmwright
