#include "health/needs.hpp"
#include "main/backup_options.hpp"
#include "upkeep/backup/restore.hpp"

#include <array>

namespace slurmwright {
namespace recovery {
namespace {

RestoreSettings restore_settings(const Call& call) {
    return {call.text("openhpc_slurm_control_host"), call.flag("restore_overwrite"), call.flag("restore_lose_jobs"),
            call.flag("restore_database")};
}

TaskPlan plan_restore(Call& call, const Backup& backup, Action action) {
    const auto hosts = call.options.value("hosts", PlayHosts{});
    const auto found = call.options.value("inspections", std::vector<Inspection>{});
    if (action == Action::plan) {
        return hand_to_controller(backup, hosts, restore_settings(call));
    }
    const RestorePlanner planner(backup, hosts, restore_settings(call));
    if (action == Action::find_hosts) {
        return planner.inspect();
    }
    if (action == Action::decide_again) {
        return planner.replace(found);
    }
    auto plan = planner.prepare(found);
    if (call.check_mode) {
        call.result["changed"] = true;
        plan.says.emplace_back("This was a check: nothing was changed.");
        return {.says = plan.says};
    }
    return plan;
}

void change_host(Call& call, Restorer& restorer, Action action) {
    switch (action) {
    case Action::check_upload:
        return restorer.check_upload();
    case Action::stop:
        return restorer.stop();
    case Action::keep:
        return restorer.keep();
    case Action::start_again:
        return restorer.start_again();
    case Action::begin:
        return restorer.begin();
    case Action::place:
        return restorer.place();
    case Action::start:
        return restorer.start();
    case Action::greet_nodes:
        return restorer.greet_nodes();
    case Action::verify:
        return restorer.verify(call.flag("openhpc_proof_job") ? call.text("openhpc_proof_user") : "");
    case Action::finish:
        return restorer.finish(call.by, call.text("failure"));
    default:
        call.findings.error("task", "is none of a restore.");
        call.findings.throw_errors();
    }
}

Json take_restore_task(Call& call) {
    const auto task = begin_task(call);
    const auto transfer = transfer_for(call, "restore_work_dir");
    if (task.action == Action::look) {
        return {{"seen", look_at_host(call.system, task)}};
    }
    const bool plans =
        contains(std::array{Action::plan, Action::find_hosts, Action::decide, Action::decide_again}, task.action);
    if (call.check_mode && !plans && task.action != Action::inspect) {
        return Json::object();
    }
    if (task.action == Action::write_part) {
        transfer.write_part(task.upload, static_cast<std::size_t>(call.number("offset")),
                            from_base64(call.text("part")).value_or(""));
        return Json::object();
    }
    if (task.action == Action::clean_up) {
        transfer.clear();
        return Json::object();
    }
    const Backup backup(call.options.value("file", FileReading{}), call.options.value("contents", Fields{}));
    if (plans) {
        return plan_restore(call, backup, task.action);
    }
    Restorer restorer(call.system, backup, task, transfer);
    if (task.action == Action::inspect) {
        return {{"inspection", restorer.inspect(call.options.value("hosts", PlayHosts{}), restore_settings(call))}};
    }
    change_host(call, restorer, task.action);
    call.result["changed"] =
        !contains(std::array{Action::check_upload, Action::greet_nodes, Action::verify}, task.action);
    return {{"says", restorer.says}};
}

} // namespace
} // namespace recovery

Module restore_task_module() {
    return {
        "restore_task",
        "Take one task of the playbook restore",
        {"It is not meant for playbooks, and its options may change between releases."},
        recovery::shared_options(
            "restore",
            {{"restore_overwrite", Type::boolean, "Replace a live cluster, its state or its database.", false},
             {"restore_lose_jobs", Type::boolean, "Go on although running jobs will be killed.", false},
             {"restore_database", Type::boolean, "Whether the accounting database is put back.", true},
             {"openhpc_proof_job", Type::boolean, "Whether a job is tried at the end.", true},
             {"openhpc_proof_user", Type::str, "Who submits it.", default_proof_user},
             {"file", Type::dict, "The backup's manifest, and the digests of its members."},
             {.name = "contents", .type = Type::dict, .description = "Its small members, in base64.", .secret = true},
             {.name = "part", .description = "A part of a large member, in base64.", .secret = true},
             {"inspections", Type::list, "What was found where the backup is to go."},
             {"failure", Type::str, "Why an earlier task has failed."}}),
        {},
        R"(- name: Use the playbook, which calls this module
  ansible.builtin.import_playbook: slurmwright.hpc.restore
)",
        [](Call& call) {
            if (auto carry = recovery::take_restore_task(call); call.for_role) {
                call.result["carry"] = std::move(carry);
            }
        }};
}

} // namespace slurmwright
