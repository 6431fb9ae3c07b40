#include "main/backup_options.hpp"
#include "upkeep/backup/save.hpp"

namespace slurmwright {
namespace recovery {
namespace {

void run_backup_task(Call& call) {
    const auto task = begin_task(call);
    const auto transfer = transfer_for(call, "backup_work_dir");
    Json carry = Json::object();
    if (task.action == Action::look) {
        carry["seen"] = look_at_host(call.system, task);
    } else if (task.action == Action::plan) {
        carry = plan_backup(call.options.value("hosts", PlayHosts{}),
                            {call.text("openhpc_slurm_control_host"), call.flag("backup_database")});
    } else if (task.action == Action::save && task.daemon == DaemonId::slurmctld) {
        carry = save_controller(call.system, conf_path_of(task), transfer, call.check_mode);
    } else if (task.action == Action::save) {
        carry = save_database(call.system, conf_path_of(task), transfer, call.options.value("manifest", Manifest{}),
                              call.check_mode);
    } else if (task.action == Action::read_part) {
        carry["part"] =
            to_base64(transfer.read_part(call.text("member"), static_cast<std::size_t>(call.number("offset"))));
    } else if (task.action != Action::clean_up) {
        call.findings.error("task", "is none of a backup.");
        call.findings.throw_errors();
    } else if (!call.check_mode) {
        transfer.clear();
    }
    if (call.for_role) { // it holds keys
        call.result["carry"] = std::move(carry);
    }
}

} // namespace
} // namespace recovery

Module backup_task_module() {
    return {"backup_task",
            "Take one task of the playbook backup",
            {"It is not meant for playbooks, and its options may change between releases."},
            recovery::shared_options(
                "backup", {{"backup_database", Type::boolean, "Whether the accounting database is copied.", true},
                           {"manifest", Type::dict, "What the backup holds so far."},
                           {"member", Type::str, "The member of the backup to read a part of."}}),
            {},
            R"(- name: Use the playbook, which calls this module
  ansible.builtin.import_playbook: slurmwright.hpc.backup
)",
            recovery::run_backup_task};
}

} // namespace slurmwright
