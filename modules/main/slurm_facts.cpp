#include "cluster/observe/facts_file.hpp"
#include "health/local_client.hpp"
#include "main/modules.hpp"

namespace slurmwright {
namespace {

void run_slurm_facts(Call& call) {
    call.system.prefer_program_folder(call.text("bin_dir"));
    const auto path = call.text("slurm_conf_path");
    const auto config = local_config(call.system, path);
    const auto client = local_client(call.system, config, path);
    const auto facts = client.facts(LiveConfig::parse(client.ask({"scontrol", "show", "config"})), config);
    call.result["changed"] = write_facts(call.system, facts, call.check_mode);
    call.result["slurm"] = facts;
}

} // namespace

Module slurm_facts_module() {
    return {"slurm_facts",
            "Keep the running configuration as the local fact slurm",
            {"Writes what C(scontrol show config) prints to /etc/ansible/facts.d/slurm.fact, which fact gathering "
             "reads as C(ansible_local.slurm). Values that move by themselves, such as NEXT_JOB_ID, are no change."},
            {conf_path_option(), bin_dir_option()},
            {{"slurm", "dict", "The configuration, in Slurm's own spelling."}},
            R"(- name: Refresh the local fact
  slurmwright.hpc.slurm_facts:
)",
            run_slurm_facts};
}

} // namespace slurmwright
