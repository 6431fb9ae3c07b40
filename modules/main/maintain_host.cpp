#include "base/encoding.hpp"
#include "main/modules.hpp"
#include "upkeep/maintain/on_node.hpp"

namespace slurmwright {
namespace {

void observe_for_maintenance(Call& call, const HostCheck& check) {
    const auto file = call.options.value("tasks", Json::object()).get<maintain::TaskFile>();
    auto seen = maintain::see_host(call.system, check);
    seen.recipe = digest(file.digest + (call.flag("reboot") ? " and a reboot" : ""));
    Findings findings{.errors = maintain::check_task_file(file)};
    for (const auto& [name, least] : {std::pair("task_timeout", 0), std::pair("reboot_timeout", 1)}) {
        if (call.number(name) < least) {
            findings.error(call.prefix + name, fmt::format("must be a number of seconds from {} up.", least));
        }
    }
    seen.faults = findings.errors;
    call.result.update({{"tasks", seen.faults.empty() ? file.path : ""},
                        {"task_timeout", call.number("task_timeout")},
                        {"gather_facts", call.flag("gather_facts")},
                        {"carry", {{"seen", seen}, {"primary", maintain::primary_of(call.system, check)}}}});
}

void decide_on_reboot(Call& call, const HostCheck& check, const Strings& daemons) {
    const bool is_spared =
        (contains(daemons, "slurmctld") || contains(daemons, "slurmdbd")) && !call.flag("reboot_controller");
    Diagnostics faults;
    if (call.flag("reboot") && is_spared) {
        faults.push_back({.summary = "{hosts} was not rebooted.",
                          .cause = "it also runs slurmctld or slurmdbd",
                          .remedy = "Reboot it yourself, or set maintain_reboot_controller=true.",
                          .severity = Severity::warning});
    } else if (call.flag("reboot")) {
        maintain::refuse_reboot_under_jobs(call.system, check);
    }
    call.result.update({{"reboot", call.flag("reboot") && !is_spared},
                        {"timeout", call.number("reboot_timeout")},
                        {"carry", {{"diagnostics", faults}}}});
}

void run_maintain_host(Call& call) {
    call.system.prefer_program_folder(call.text("bin_dir"));
    const HostCheck check{call.text("slurm_conf_path"), call.has("node") ? call.text("node") : call.host,
                          call.text("proof_user")};
    const auto daemons = call.options.value("daemons", Strings{});
    if (call.text("step") == "observe") {
        observe_for_maintenance(call, check);
    } else if (call.text("step") == "reboot") {
        decide_on_reboot(call, check, daemons);
    } else {
        call.result["carry"]["diagnostics"] =
            maintain::check_after_tasks(call.system, check, daemons, call.flag("rebooted"));
    }
}

} // namespace

Module maintain_host_module() {
    return {"maintain_host",
            "Read or check one host, for the playbook maintain",
            {"It is not meant for playbooks, and its options may change between releases."},
            {{.name = "step",
              .description = "Read the host, decide on its reboot, or check it after its turn.",
              .required = true,
              .choices = {"observe", "reboot", "check"}},
             {"tasks", Type::dict, "What the Ansible host has read of the site's task file."},
             {"task_timeout", Type::integer, "Seconds that one of the site's tasks may take; 0 for no limit.", 3600},
             {"gather_facts", Type::boolean, "Whether facts are gathered for the site's tasks.", true},
             {"reboot", Type::boolean, "Whether the node is rebooted after them.", false},
             {"reboot_controller", Type::boolean, "Whether that goes for a host of slurmctld or slurmdbd.", false},
             {"reboot_timeout", Type::integer, "Seconds that the reboot may take.", 1800},
             {"proof_user", Type::str, "Who stands for every ordinary user.", default_proof_user},
             {"node", Type::str, "The host's name in Slurm."},
             {"daemons", Type::list, "Those that ran before its turn."},
             {"rebooted", Type::boolean, "Whether it has just been rebooted.", false},
             conf_path_option(),
             bin_dir_option()},
            {{"reboot", "bool", "Whether to reboot the host.", "for the step reboot"}},
            R"(- name: Use the playbook, which calls this module
  ansible.builtin.import_playbook: slurmwright.hpc.maintain
)",
            run_maintain_host};
}

} // namespace slurmwright
