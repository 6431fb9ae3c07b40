#include "accounts/converge.hpp"
#include "base/coerce.hpp"
#include "daemons/config_files.hpp"
#include "main/modules.hpp"

namespace slurmwright {
namespace {

void run_sacct_cluster(Call& call) {
    const std::string name(trim(call.text("name")));
    if (!is_accounting_name(name)) {
        call.findings.error("name", fmt::format("{} cannot name a cluster.", describe(name)), accounting_name_rule);
    }
    call.findings.throw_errors();
    call.system.prefer_program_folder(call.text("bin_dir"));
    const auto config = local_config(call.system, call.text("slurm_conf_path"));
    const auto changes = converge_cluster(name, call.text("state") == "present", config.value("ClusterName"),
                                          SlurmClient(call.system, config), call.check_mode);
    if (!changes.empty()) {
        call.result["changed"] = true;
        call.add_diff("accounting", accounts_listing(changes, false), accounts_listing(changes, true));
    }
}

} // namespace

Module sacct_cluster_module() {
    return {"sacct_cluster",
            "Add a cluster to Slurm's accounting, or remove it",
            {"Removing a cluster removes its associations too. It is refused while the cluster has jobs."},
            {{.name = "name", .description = "The cluster.", .required = true},
             {.name = "state", .description = "The state.", .required = true, .choices = {"present", "absent"}},
             conf_path_option(),
             bin_dir_option()},
            {},
            R"(- name: Register the cluster
  slurmwright.hpc.sacct_cluster:
    name: hpc
    state: present
)",
            run_sacct_cluster};
}

} // namespace slurmwright
