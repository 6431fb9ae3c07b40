#include "accounts/converge.hpp"
#include "daemons/config_files.hpp"
#include "main/modules.hpp"

namespace slurmwright {
namespace {

void run_slurm_accounts(Call& call) {
    auto& findings = call.findings;
    const auto declared = read_declared_accounts(call.options["qos"], call.options["accounts"], call.prefix, findings);
    call.system.prefer_program_folder(call.text("bin_dir"));
    AccountChanges changes;
    try {
        // Despite a mistake it is compared with the database, so that one run shows every problem.
        const auto config = local_config(call.system, call.text("slurm_conf_path"));
        changes = converge_accounts(declared, config.value("ClusterName"), SlurmClient(call.system, config),
                                    call.check_mode || !findings.errors.empty());
    } catch (const Failure& failure) {
        append(findings.errors, failure.diagnostics);
    }
    findings.throw_errors();
    Strings lines;
    std::ranges::transform(changes, std::back_inserter(lines), &AccountChange::text);
    call.result.update({{"changed", !changes.empty()}, {"changes", lines}});
    if (!changes.empty()) {
        call.add_diff("accounting", accounts_listing(changes, false), accounts_listing(changes, true));
    }
}

} // namespace

Module slurm_accounts_module() {
    return {"slurm_accounts",
            "Declare the QOS, accounts and users of Slurm's accounting",
            {"Runs on any host of the cluster. Values compare by meaning, and what is not declared is left alone.",
             "Only an entry with the state C(absent) is removed. A change that would end or strand a job is refused."},
            {{"qos", Type::list, "Each has C(name), and may have C(params) as sacctmgr names them, and C(state)."},
             {"accounts", Type::list,
              "Each has C(name), and may have C(parent), C(params), C(state) and C(users). A user has C(name), and may "
              "have C(partition), C(params) and C(state)."},
             conf_path_option(),
             bin_dir_option()},
            {{"changes", "list", "A line for each thing that was added, changed or removed."}},
            R"(- name: Declare the accounts
  slurmwright.hpc.slurm_accounts:
    qos:
      - {name: short, params: {MaxWall: "01:00:00"}}
    accounts:
      - name: physics
        params: {QOS: short}
        users:
          - {name: ada, params: {MaxJobs: 10}}
          - {name: bob, state: absent}
)",
            run_slurm_accounts};
}

} // namespace slurmwright
