#include "adopt/read_cluster.hpp"
#include "main/modules.hpp"

namespace slurmwright {
namespace {

void run_adopt_host(Call& call) {
    call.system.prefer_program_folder(call.text("bin_dir"));
    const auto host = read_found_host(call.system, call.host, call.text("slurm_conf_path"));
    call.result["is_primary"] = host.seen.is_primary;
    if (call.for_role) {
        call.result["carry"] = {{"found", host}};
    }
}

} // namespace

Module adopt_host_module() {
    return {"adopt_host",
            "Read one host of a running cluster, for the playbook adopt",
            {"It changes nothing. It is not meant for playbooks, and its options may change between releases."},
            {{"slurm_conf_path", Type::path, "The host's slurm.conf. Unset, it is looked for."}, bin_dir_option()},
            {{"is_primary", "bool", "Whether the primary slurmctld runs here."}},
            R"(- name: Use the playbook, which calls this module
  ansible.builtin.import_playbook: slurmwright.hpc.adopt
)",
            run_adopt_host};
}

} // namespace slurmwright
