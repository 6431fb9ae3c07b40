#include "converge/service.hpp"

#include "converge/controller_work.hpp"
#include "host/layout.hpp"
#include "host/this_host.hpp"
#include "plan/host_steps.hpp"
#include "plan/transition.hpp"
#include "slurm/validate.hpp"

namespace slurmwright {
namespace {

// A daemon that works is not stopped for files that it could not start on.
void refuse_bad_files(const Config& config, Version version) {
    Findings findings;
    validate_config(config, {}, version, has_slurm_parser(this_host()) ? parser_complaint_here : SlurmParser(),
                    findings);
    if (!findings.errors.empty()) {
        findings.errors[0].now = "The daemon was left running on the configuration that it had.";
    }
    findings.throw_errors();
}

void take_service_steps(const ServiceRequest& request, Order order, bool as_controller) {
    order.run.conf_path = request.expected.conf_path;
    order.run.start_timeout = static_cast<std::int64_t>(request.expected.timeout.count());
    order.run.conversion_timeout = static_cast<std::int64_t>(request.expected.conversion_timeout.count());
    order.run.generation = load_host_record().generation;
    const OrderContext context{.host = short_hostname()};
    OrderResult result;
    if (as_controller) {
        ControllerWork(order, context, result).converge();
        return;
    }
    for (const auto& step : order.steps) {
        HostWork(order.run, context, result).take(step);
    }
}

Steps converge_controller(ServiceRequest request, const Unit& unit) {
    request.expected.conf_path = conf_path_of(unit, request.expected.conf_path);
    const auto state = observe_controller(request.expected.conf_path);
    const Config before(state.previous());
    const Config after(state.disk);
    const auto version = state.host.daemon(slurmctld).release();
    auto steps = Transition(state, before, after)
                     .daemon_steps(request.state == "reloaded" ? "it was asked for" : state.unloaded);
    if (request.state == "restarted" && steps.size() < 2) {
        steps = {{unit.running() ? Action::restart : Action::start, slurmctld, "it was asked for"}};
    }
    if (request.state == "reloaded" && unit.running() && !has_step(steps, Action::reconfigure)) {
        if (!steps.empty() && steps[0].action != Action::await) {
            refuse_bad_files(after, version);
            throw Failure(Diagnostic{.summary = "Refused: a reload cannot make the configuration on {hosts} live.",
                                     .cause = steps[0].reason,
                                     .remedy = "Use state: started, which takes the mildest action that works.",
                                     .kind = "refused"});
        }
        steps = {{Action::reconfigure, slurmctld, "it was asked for"}};
    }
    if (!steps.empty() && unit.running()) {
        refuse_bad_files(after, version);
    }
    if (!steps.empty() && !request.force && after.faults.empty()) {
        guard_files(state, after, "force");
    }
    if (!steps.empty() && !request.check_only) {
        Order order{.steps = steps};
        order.brief.basis = files_digest(state.disk);
        order.brief.owned = state.record.owned;
        order.brief.may_roll_back = false;
        take_service_steps(request, order, true);
    }
    std::erase_if(steps, [](const Step& step) { return step.action == Action::await; });
    return steps;
}

// A restart of slurmctld tells a configless slurmd nothing.
bool lags_behind_controller(const Config& served) {
    const SlurmClient client(this_host(), served);
    const auto live = client.reaches_controller() ? client.live_config() : std::nullopt;
    return live && client.controller_hash(*live).value_or(served.document.hash) != served.document.hash;
}

Step step_for_running(const ServiceRequest& request, const Unit& unit) {
    const auto record = load_host_record();
    Observation host;
    host.has_slurm_key = !slurm_key_on_disk(unit, request.expected).empty();
    host.daemons[munge] = observe_daemon(read_unit(munge), request.expected, record);
    const auto& state = host.daemons[unit.name] = observe_daemon(unit, request.expected, record);
    const auto wanted = holding_on_disk(unit, request.expected, state.release());
    const bool fetches = unit.name == slurmd || unit.name == sackd;
    auto reason = request.state == "restarted" ? "it was asked for" : restart_need(host, unit.name);
    if (fetches && !same_conf_server(state.conf_server, configured_conf_server(unit))) {
        reason = "it runs with other options";
    } else if (reason.empty() &&
               (!restart_reasons(state.holds, wanted).empty() ||
                (state.holds.meaning != wanted.meaning && (!fetches || state.unrecorded_since > 0)))) {
        reason = "it holds an older configuration";
    }
    const bool served = fetches && conf_path_of(unit, request.expected.conf_path) == served_conf_path;
    if (reason.empty() && served && lags_behind_controller(config_of(unit, request.expected))) {
        reason = "the controller serves a newer configuration";
    }
    const bool reloads = request.state == "reloaded" || state.holds.meaning != wanted.meaning;
    if (fetches && !served && (reloads || !reason.empty())) {
        refuse_bad_files(config_of(unit, request.expected), state.release());
    }
    if (!reason.empty()) {
        return {Action::restart, unit.name, reason};
    }
    return reloads ? Step{Action::reconfigure, unit.name, "to read its files again"} : Step{Action::await, unit.name};
}

} // namespace

void guard_files(const ControllerState& state, const Config& after, const std::string& option) {
    constexpr std::size_t empty_job_state = 100; // a header, and no job
    const Config before(state.previous());
    const auto hazards = find_hazards(before, after, state);
    Diagnostics refused;
    for (const auto& risk :
         state.serving && !hazards.empty() ? find_risks(hazards, read_queue(state, hazards)) : std::vector<Risk>{}) {
        refused.push_back(
            {.summary = "Refused: " + risk.text(),
             .remedy = fmt::format("Wait for the jobs (slurm_node drains), or set {} to lose them.", option),
             .kind = "refused"});
    }
    if (!state.serving && !hazards.empty() &&
        file_size(saved_state_paths(before.value("StateSaveLocation"))[0]) > empty_job_state) {
        refused.push_back(
            {.summary = fmt::format("Refused: {} may lose jobs, and slurmctld is down, so none can be checked.",
                                    hazards[0].change),
             .remedy = fmt::format("Start it on its previous configuration first, or set {}.", option),
             .kind = "refused"});
    }
    if (!refused.empty()) {
        throw Failure(refused);
    }
}

Steps converge_service(const ServiceRequest& request) {
    const HostLock lock(request.check_only ? HostLock::Purpose::read : HostLock::Purpose::write);
    const auto unit = read_unit(request.name);
    Step step{Action::start, request.name, "it is not running"};
    if (request.state == "stopped") {
        step = {unit.running() || unit.sub_state == "auto-restart" ? Action::stop : Action::none, request.name,
                "it was asked for"};
    } else if (const auto controllers =
                   request.name == slurmctld ? config_of(unit, request.expected).controllers : Strings{};
               request.name == slurmctld && (controllers.size() < 2 || controllers[0] == short_hostname())) {
        return converge_controller(request, unit);
    } else if (unit.running()) {
        step = step_for_running(request, unit);
        // No reconfigure reaches a standby.
        step.action = request.name == slurmctld && step.action == Action::reconfigure ? Action::restart : step.action;
    }
    if (!request.check_only && step.action != Action::none) {
        take_service_steps(request, {.steps = {step}}, false);
    }
    return step.action == Action::none || step.action == Action::await ? Steps{} : Steps{step};
}

} // namespace slurmwright
