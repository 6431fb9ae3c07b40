#pragma once

#include "ansible/module.hpp"

namespace slurmwright {

Module gpu_info_module();
Module munge_key_module();
Module slurm_apply_module();
Module slurm_conf_module();
Module slurm_facts_module();
Module slurm_health_module();
Module slurm_info_module();
Module slurm_node_module();
Module slurm_plan_module();
Module slurm_service_module();
Module slurmdbd_conversion_module();

std::vector<Module> all_modules();

// Options that several modules share. Each has the name of the role's variable, less its prefix.
Option conf_path_option();
Option bin_dir_option();
Options declaration_options();
Options duty_options();

} // namespace slurmwright
