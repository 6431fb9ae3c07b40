#include "cluster/history.hpp"
#include "cluster/service.hpp"
#include "main/modules.hpp"

namespace slurmwright {
namespace {

void run_slurm_service(Call& call) {
    const auto given = replace_all(lower(trim(call.text("name"))), ".service", "");
    const auto* spec = find_daemon(given);
    if (spec == nullptr) {
        call.findings.error(
            "name", fmt::format("must be one of {}, not \"{}\".", join(daemon_units(), ", "), shortened(given, 80)),
            suggestion(closest_word(given, daemon_units())));
    }
    if (!call.has("state") && !call.has("enabled")) {
        call.findings.error("state", "is required, unless enabled is given.");
    }
    if (spec == nullptr || !call.findings.errors.empty()) {
        throw Failure(call.findings.errors);
    }
    call.system.prefer_program_folder(call.text("bin_dir"));
    const auto& name = spec->unit;
    const auto unit = read_unit(call.system, name);
    if (!unit.loaded && !call.check_mode) {
        throw Failure(
            Diagnostic{.summary = name + " is not installed on {hosts}.", .remedy = "Install it.", .kind = "no_unit"});
    }
    const ServiceRequest request{spec->id,
                                 Json(call.text("state")).get<ServiceState>(),
                                 call.has("enabled") ? call.flag("enabled") : unit.enabled,
                                 {.conf_path = call.text("slurm_conf_path"),
                                  .start_timeout = call.number("timeout"),
                                  .conversion_timeout = call.number("conversion_timeout")},
                                 call.flag("force"),
                                 call.check_mode};
    Strings actions;
    for (const auto& step : converge_service(call.system, request)) {
        actions.push_back(fmt::format("{} ({})", step.text(), step.reason));
    }
    if (!actions.empty() && !call.check_mode && spec->id == DaemonId::slurmctld) {
        note_in_history(call.system,
                        {.by = call.by, .playbook = "slurm_service", .changes = actions, .ending = Ending::succeeded});
    }
    const bool running = call.has("state") ? request.state != ServiceState::stopped : unit.running();
    call.result.update({{"changed", !actions.empty()},
                        {"name", name},
                        {"state", running ? "started" : "stopped"},
                        {"enabled", request.enabled},
                        {"actions", actions}});
    if (!actions.empty()) {
        call.add_diff(name, fmt::format("running: {}\nenabled: {}\n", unit.running(), unit.enabled),
                      fmt::format("running: {}\nenabled: {}\n{}\n", running, request.enabled, join(actions, "\n")));
    }
}

} // namespace

Module slurm_service_module() {
    return {"slurm_service",
            "Start, stop or reload a Slurm daemon, and prove that it works",
            {"Takes the place of ansible.builtin.service. It succeeds only when the daemon answers and holds the "
             "configuration on disk, and for slurmd, has registered. Otherwise it says why, as soon as it knows.",
             "A daemon that works is never stopped for a file that Slurm rejects, or that would lose jobs."},
            {{.name = "name",
              .description = fmt::format("One of {}.", prose_list(daemon_units())),
              .required = true,
              .aliases = {"service", "unit"}},
             {.name = "state",
              .description = "C(started) also reloads or restarts a daemon that holds an older configuration, key or "
                             "program, whichever is the mildest that works.",
              .choices = {"started", "stopped", "restarted", "reloaded"}},
             {"enabled", Type::boolean, "Whether it starts at boot."},
             {"timeout", Type::integer, "Seconds for a daemon that makes progress to come up.", 300},
             {"conversion_timeout", Type::integer,
              "Seconds for slurmdbd to convert its database. It is never stopped meanwhile.", 2700},
             {"force", Type::boolean,
              "Let slurmctld read a configuration that loses jobs, or start without its saved state.", false},
             conf_path_option(),
             bin_dir_option()},
            {{"name", "str", "The daemon."},
             {"state", "str", "Either started or stopped."},
             {"enabled", "bool", "Whether it starts at boot."},
             {"actions", "list", "What was done, each with its reason."}},
            R"(- name: Run the controller on the slurm.conf that is on disk
  slurmwright.hpc.slurm_service:
    name: slurmctld
    state: started
    enabled: true
)",
            run_slurm_service};
}

} // namespace slurmwright
