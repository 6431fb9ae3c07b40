#include "daemons/config_files.hpp"
#include "health/local_client.hpp"
#include "health/nodes.hpp"
#include "main/modules.hpp"
#include "slurm/entry.hpp"
#include "slurm/hostlist.hpp"
#include "upkeep/node_state.hpp"

namespace slurmwright {
namespace {

void run_slurm_node(Call& call) {
    const auto nodes = sorted_unique(Entry(call.options, "", call.findings).hostlist("name"));
    const auto reason = join(words(call.text("reason")), " ");
    if (nodes.empty() && call.findings.errors.empty()) {
        call.findings.error("name", "names no node.");
    }
    call.findings.throw_errors();
    call.system.prefer_program_folder(call.text("bin_dir"));
    const auto client = local_client(call.system, local_config(call.system, call.text("slurm_conf_path")),
                                     call.text("slurm_conf_path"));
    const bool drains = call.text("state") == "drained";
    const auto changed =
        drains ? drain_nodes(client, nodes, reason.empty() ? "Drained by Ansible" : reason, call.check_mode)
               : resume_nodes(client, nodes, reason, call.check_mode);
    call.result.update({{"changed", !changed.empty()}, {"nodes", fold_hostlist(changed)}});
    if (!changed.empty()) {
        call.add_diff(fold_hostlist(changed), drains ? "in service\n" : "out of service\n", call.text("state") + "\n");
    }
    if (call.check_mode || !call.flag("wait")) {
        return;
    }
    if (drains) {
        wait_for_jobs(client, nodes, Seconds(call.number("timeout")));
    } else if (const auto report = await_nodes(client, {.required = changed}); !report.diagnostics.empty()) {
        throw Failure(report.diagnostics);
    }
}

} // namespace

Module slurm_node_module() {
    return {"slurm_node",
            "Drain nodes and wait for their jobs, or resume them",
            {"Runs on any host of the cluster. A node that is already drained keeps its reason."},
            {{.name = "name",
              .type = Type::raw,
              .description = "The nodes, as a hostlist or a list.",
              .required = true,
              .aliases = {"nodes"}},
             {.name = "state", .description = "The state.", .required = true, .choices = {"drained", "resumed"}},
             {"reason", Type::str, "Why they are drained. With C(resumed), only nodes with this reason are resumed."},
             {"wait", Type::boolean, "Wait until drained nodes have no job, or resumed ones answer.", true},
             {"timeout", Type::integer, "Seconds to wait for jobs.", 86400},
             conf_path_option(),
             bin_dir_option()},
            {{"nodes", "str", "The hostlist of the nodes whose state changed.", "always"}},
            R"(- name: Empty the node
  slurmwright.hpc.slurm_node:
    name: "{{ inventory_hostname }}"
    state: drained
    reason: kernel update

- name: Bring it back, unless an admin drained it for something else
  slurmwright.hpc.slurm_node:
    name: "{{ inventory_hostname }}"
    state: resumed
    reason: kernel update
)",
            run_slurm_node};
}

} // namespace slurmwright
