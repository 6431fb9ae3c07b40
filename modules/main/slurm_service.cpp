#include "converge/daemon.hpp"
#include "converge/service.hpp"
#include "main/modules.hpp"

namespace slurmwright {
namespace {

void run_slurm_service(Call& call) {
    const Strings daemons{munge, slurmdbd, slurmctld, slurmd, sackd, slurmrestd};
    auto name = replace_all(lower(trim(call.text("name"))), ".service", "");
    name = name == "munged" ? munge : name;
    if (!contains(daemons, name)) {
        call.findings.error("name",
                            fmt::format("must be one of {}, not \"{}\".", join(daemons, ", "), shortened(name, 80)),
                            suggestion(closest_word(name, daemons)));
    }
    if (!call.has("state") && !call.has("enabled")) {
        call.findings.error("state", "is required, unless enabled is given.");
    }
    call.findings.throw_errors();
    prefer_program_folder(call.text("bin_dir"));
    const ServiceRequest request{name,
                                 call.text("state"),
                                 {.conf_path = call.text("slurm_conf_path"),
                                  .timeout = Seconds(call.number("timeout")),
                                  .conversion_timeout = Seconds(call.number("conversion_timeout"))},
                                 call.flag("force"),
                                 call.check_mode};
    const auto unit = read_unit(name);
    if (!unit.loaded && !call.check_mode) {
        throw Failure(
            Diagnostic{.summary = name + " is not installed on {hosts}.", .remedy = "Install it.", .kind = "no_unit"});
    }
    auto steps = call.has("state") ? converge_service(request) : Steps{};
    if (call.has("enabled") && call.flag("enabled") != unit.enabled) {
        steps.push_back({call.flag("enabled") ? Action::enable : Action::disable, name, "at boot"});
        if (!call.check_mode) {
            enable_unit(name, call.flag("enabled"));
        }
    }
    Strings actions;
    for (const auto& step : steps) {
        actions.push_back(fmt::format("{} ({})", step.text(), step.reason));
    }
    const bool running = call.has("state") ? request.state != "stopped" : unit.running();
    const bool enabled = call.has("enabled") ? call.flag("enabled") : unit.enabled;
    call.result.update({{"changed", !steps.empty()},
                        {"name", name},
                        {"state", running ? "started" : "stopped"},
                        {"enabled", enabled},
                        {"actions", actions}});
    if (!steps.empty()) {
        call.add_diff(name, fmt::format("running: {}\nenabled: {}\n", unit.running(), unit.enabled),
                      fmt::format("running: {}\nenabled: {}\n{}\n", running, enabled, join(actions, "\n")));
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
              .description = "One of munge, slurmdbd, slurmctld, slurmd, sackd and slurmrestd.",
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
             {"force", Type::boolean, "Let slurmctld read a configuration that loses jobs.", false},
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
