#include "adopt/inventory.hpp"
#include "adopt/read_cluster.hpp"
#include "main/modules.hpp"

namespace slurmwright {
namespace {

void run_adopt_cluster(Call& call) {
    call.system.prefer_program_folder(call.text("bin_dir"));
    FoundCluster found{call.host, call.options.value("found", std::vector<FoundHost>{}),
                       call.options.value("lost", Fields{}), read_inventory(call.options["groups"], call.findings)};
    call.findings.throw_errors();
    call.system.read_units(daemon_units()); // shows where a site keeps its own Slurm's commands
    read_found_cluster(call.system, found);
    const auto inventory = write_inventory(found);
    call.result.update(
        {{"summary", inventory.summary}, {"differences", inventory.differences}, {"notes", inventory.notes}});
    if (call.for_role) {
        call.result["carry"] = {{"files", inventory.files}};
    }
}

} // namespace

Module adopt_cluster_module() {
    return {"adopt_cluster",
            "Describe a running cluster as an inventory, for the playbook adopt",
            {"Runs on the controller, and changes nothing. It is not meant for playbooks, and its options may change "
             "between releases."},
            {{"found", Type::list, "What adopt_host read on each set of like hosts."},
             {"lost", Type::dict, "By host, why it could not be read."},
             {"groups", Type::raw, "The inventory's groups with their hosts."},
             bin_dir_option()},
            {{"summary", "str", "The cluster, in one line."},
             {"differences", "list", "What differs between hosts, and between files and running daemons."},
             {"notes", "list", "What was kept as a file, or left on the hosts."}},
            R"(- name: Use the playbook, which calls this module
  ansible.builtin.import_playbook: slurmwright.hpc.adopt
)",
            run_adopt_cluster};
}

} // namespace slurmwright
