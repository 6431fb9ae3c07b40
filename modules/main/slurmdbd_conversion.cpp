#include "cluster/apply/backup.hpp"
#include "main/modules.hpp"

namespace slurmwright {

Module slurmdbd_conversion_module() {
    return {"slurmdbd_conversion",
            "Tell whether slurmdbd's next start will convert the accounting database",
            {"A conversion cannot be undone, so this is the moment for a backup. It reads the login from "
             "slurmdbd.conf, and changes nothing.",
             "A database that cannot be read counts as due. It fails for one that the installed slurmdbd cannot take "
             "over."},
            {conf_path_option()},
            {{"due", "bool", "Whether it will."}, {"reason", "str", "Why, or empty."}},
            R"(- name: Find out whether the database needs a backup first
  slurmwright.hpc.slurmdbd_conversion:
  register: conversion
)",
            [](Call& call) {
                const auto reason =
                    conversion_due({call.system, DaemonId::slurmdbd, {.conf_path = call.text("slurm_conf_path")}});
                call.result.update({{"due", !reason.empty()}, {"reason", reason}});
            }};
}

} // namespace slurmwright
