#pragma once

#include "base/encoding.hpp"
#include "cluster/observe/records.hpp"
#include "main/modules.hpp"
#include "upkeep/backup/look.hpp"
#include "upkeep/backup/transfer.hpp"

// What the modules of the playbooks backup and restore share.
namespace slurmwright::recovery {

// `playbook` is "backup" or "restore". The variables have their full names, since they have several prefixes.
inline Options shared_options(const std::string& playbook, const Options& own) {
    Options options{
        {.name = "task", .type = Type::dict, .description = "What to do, as a plan has returned it.", .required = true},
        {"hosts", Type::dict, "What each host of the play was found to be."},
        {"offset", Type::integer, "Where a part of the state or the database begins."},
        {playbook + "_work_dir", Type::path, "Where copies wait on the hosts.", records_folder},
        {"openhpc_slurm_control_host", Type::str, "The controller, where the play has several."},
        {"openhpc_slurm_conf_path", Type::path, "The host's slurm.conf."},
        {"openhpc_bin_dir", Type::path, bin_dir_option().description}};
    append(options, own);
    return options;
}

inline HostTask begin_task(Call& call) {
    auto task = call.options["task"].get<HostTask>();
    if (task.action == Action::look) {
        task.host = call.host;
        task.conf_path = call.text("openhpc_slurm_conf_path");
        task.bin_dir = call.text("openhpc_bin_dir");
        if (!task.conf_path.empty() && !task.conf_path.starts_with('/')) {
            call.findings.error("openhpc_slurm_conf_path", "must be an absolute path.");
            call.findings.throw_errors();
        }
        task.conf_path = task.conf_path.empty() ? "" : plain_path(task.conf_path);
    }
    call.system.prefer_program_folder(task.bin_dir);
    return task;
}

inline Transfer transfer_for(Call& call, const std::string& variable) {
    if (!call.text(variable).starts_with('/')) {
        call.findings.error(variable, "must be an absolute path, since it names a folder on the hosts.");
        call.findings.throw_errors();
    }
    return {call.system, plain_path(call.text(variable))};
}

} // namespace slurmwright::recovery
