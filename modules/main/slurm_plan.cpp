#include "accounts/converge.hpp"
#include "base/coerce.hpp"
#include "converge/observe.hpp"
#include "host/layout.hpp"
#include "host/this_host.hpp"
#include "main/modules.hpp"
#include "plan/planner.hpp"

namespace slurmwright {
namespace {

World observe_world(Call& call, const Request& request) {
    auto& options = call.options;
    World world{.hosts = options.value("observations", Json::array()).get<std::vector<Observation>>(),
                .unreachable = as_strings(member(options, "unreachable")).value_or(Strings{}),
                .look_at = look_at,
                .fresh_key = random_bytes(new_key_size),
                .now = epoch_seconds(),
                .checking = call.check_mode};
    for (const auto* large : {"observations", "groups", "play_hosts"}) {
        options.erase(large);
    }
    if (!call.has("enable")) {
        options["enable"] = {{"control", !call.for_role}};
    }
    // The controller looks at itself again, now that it holds the lock.
    auto own = read_observe_request(options, request.acting_host, call.prefix);
    for (const auto& seen : request.stands_in() ? world.hosts : std::vector<Observation>{}) {
        own.duties = contains(seen.hosts, request.acting_host) ? seen.duties : own.duties;
    }
    own.with_secrets = true;
    const bool managed = std::exchange(own.duties.control, true);
    Strings declared;
    for (const auto& [name, body] : request.declaration.texts) {
        declared.push_back(name);
    }
    world.controller = observe_controller(observe_host(own), request.run.conf_path, declared);
    world.controller.host.duties.control = managed;
    world.parser = has_slurm_parser(this_host()) ? parser_complaint_here : SlurmParser();
    world.read_includes = [path = request.run.conf_path](Files& files) { read_includes(this_host(), files, path); };
    return world;
}

void run_slurm_plan(Call& call) {
    prefer_program_folder(call.text("bin_dir"));
    auto request = read_request(call.options, call.prefix, call.findings);
    const auto& declaration = request.declaration;
    if (call.for_role && contains(declaration.backup_hosts, call.host)) {
        request.acting_host = call.host;
    }
    // Without these there is no file to find further faults in.
    if (call.flag("inventory_only") || declaration.cluster_name.empty() || declaration.control_host.empty() ||
        !request.run.conf_path.starts_with('/')) {
        call.findings.throw_errors();
        return;
    }
    const HostLock lock(HostLock::Purpose::read);
    auto world = observe_world(call, request);
    world.read_queue = [&](const std::vector<Hazard>& hazards) { return read_queue(world.controller, hazards); };
    world.compare_accounts = [&](const DeclaredAccounts& declared) {
        return converge_accounts(declared, declaration.cluster_name, client_for(world.controller), true);
    };
    const auto plan = make_plan(request, world, call.findings);

    call.result["plan"] = plan_lines(plan.assignments);
    call.result["steps"] = plan_steps(plan.assignments);
    call.result["at_risk"] = plan.at_risk;
    Strings written;
    for (const auto& diff : plan.diffs) {
        call.add_diff(diff.path, diff.before, diff.after);
        written.push_back(diff.name);
    }
    call.findings.throw_errors();
    const bool changes = std::ranges::any_of(
        call.result["steps"], [](const Json& step) { return step["action"] != "verify" && step["action"] != "await"; });
    call.result["changes"] = changes;
    call.result["changed"] = call.for_role && changes;
    if (call.for_role) {
        call.result["waves"] = call.check_mode ? Json::array() : plan_waves(plan.assignments);
        call.result["carry"] = {{"assignments", plan.assignments}, {"facts", plan.facts}, {"asleep", plan.asleep}};
        for (const auto& [variable, file] : Fields{{"ohpc_slurm_conf", slurm_conf},
                                                   {"ohpc_gres_conf", gres_conf},
                                                   {"ohpc_cgroup_conf", cgroup_conf},
                                                   {"ohpc_mpi_conf", mpi_conf}}) {
            call.result["ansible_facts"][variable] = {{"changed", contains(written, file)}};
        }
    }
}

} // namespace

Module slurm_plan_module() {
    auto options = declaration_options();
    append(options, duty_options());
    append(
        options,
        {{"observations", Type::list, "The C(observation) that slurm_info returned for each host of the play."},
         {"unreachable", Type::list, "Hosts of the play that gave none."},
         {"play_hosts", Type::list, "Every host of the play, in all its batches."},
         {.name = "databases",
          .type = Type::dict,
          .description = "By database host, its slurmdbd variables.",
          .secret = true},
         {.name = "munge_key_b64", .description = "The munge key. Unset, it is the controller's.", .secret = true},
         {.name = "munge_key", .description = "The deprecated variable's value, in base64.", .secret = true},
         {.name = "slurm_key_b64",
          .description = "The key of auth/slurm. Unset, it is the controller's.",
          .secret = true},
         {"qos", Type::raw, "As for slurm_accounts."},
         {"accounts", Type::raw, "As for slurm_accounts."},
         {"slurmrestd_listen", Type::str, "Where slurmrestd listens, as HOST:PORT."},
         {.name = "jwt_key_b64", .description = "The JWT key.", .secret = true},
         {.name = "on_busy",
          .description = "What to do about a change that would lose jobs.",
          .fallback = "refuse",
          .choices = {"refuse", "drain", "force"}},
         {"drain_timeout", Type::integer, "Seconds to wait for jobs under C(drain).", 86400},
         {"start_timeout", Type::integer, "Seconds for a daemon that makes progress to come up.", 300},
         {"slurm_accounting_storage_backup_timeout", Type::integer, "Seconds for a conversion of the database.", 2700},
         {"force_slurmdspooldir_change", Type::boolean, "Move SlurmdSpoolDir even under running jobs."},
         {"inventory_only", Type::boolean, "Only check the variables, and look at no host."}});
    return {"slurm_plan",
            "Work out the steps from the running cluster to the declared one",
            {"Runs on the controller. It validates the declaration, compares it by meaning with what runs, guards the "
             "jobs, and returns the ordered steps, each with its reason, or every refusal at once.",
             "It changes nothing. The role C(openhpc) carries the steps out."},
            options,
            {{"plan", "list", "A line for each step."},
             {"steps", "list", "The same as data, with wave, hosts, action, subject and reason."},
             {"changes", "bool", "Whether any step would change something."},
             {"at_risk", "list", "The jobs that the change would lose, in words.", "always"}},
            R"(- name: See what a longer KillWait would take
  slurmwright.hpc.slurm_plan:
    cluster_name: hpc
    control_host: ctl
    groups: "{{ groups }}"
    nodegroups: [{name: compute}]
    config: {KillWait: 60}
  register: planned
)",
            run_slurm_plan};
}

} // namespace slurmwright
