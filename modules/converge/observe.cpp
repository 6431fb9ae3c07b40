#include "converge/observe.hpp"

#include "base/encoding.hpp"
#include "converge/daemon.hpp"
#include "host/layout.hpp"
#include "host/this_host.hpp"
#include "plan/rest_steps.hpp"
#include "plan/transition.hpp"
#include "slurm/accounting.hpp"

#include <filesystem>

namespace slurmwright {
namespace {

constexpr Seconds answer_limit(4);

// The files whose age tells whether a daemon with no record can hold them.
Strings files_read_at_start(const Unit& unit, const Expectation& expected) {
    if (unit.name == munge) {
        return {munge_key_path};
    }
    if (unit.name == slurmrestd) {
        return {rest_drop_in};
    }
    if (unit.name == slurmdbd) {
        return {config_path(expected.conf_path, slurmdbd_conf)};
    }
    const auto path = conf_path_of(unit, expected.conf_path);
    return path == served_conf_path ? Strings{} : Strings{path};
}

// A job's slurmstepd outlives slurmd, and is in this host's own process table.
bool has_job_steps() {
    std::error_code ignored;
    for (const auto& entry : std::filesystem::directory_iterator("/proc", ignored)) {
        const auto pid = parse_integer(entry.path().filename().string());
        const auto arguments = pid ? process_arguments(static_cast<int>(*pid)) : Strings{};
        if (!arguments.empty() && arguments[0].starts_with("slurmstepd: [")) {
            return true;
        }
    }
    return false;
}

std::string facts_on_disk() {
    const auto facts = Json::parse(read_file(facts_path).value_or(""), nullptr, false);
    return facts.is_object() ? facts_digest(facts) : "";
}

} // namespace

DaemonState observe_daemon(const Unit& unit, const Expectation& expected, const HostRecord& record) {
    DaemonState state{.installed = unit.loaded, .enabled = unit.enabled, .running = unit.running()};
    state.version = unit.name == munge ? "" : program_version(this_host(), unit.program);
    if (!state.running) {
        return state;
    }
    state.answers = probe_answers(unit, expected, answer_limit).ready;
    state.converting = !state.answers && is_converting(unit, expected);
    state.binary_replaced = program_was_replaced(unit.pid);
    state.conf_server = option_value(process_arguments(unit.pid), "--conf-server");
    const auto& recorded = lookup(record.daemons, unit.name);
    const auto key = slurm_key_on_disk(unit, expected);
    if (recorded.invocation != unit.invocation) {
        state.stale_key = !key.empty() && modified_at(config_path(expected.conf_path, slurm_key)) > unit.started_at;
        state.unrecorded_since = static_cast<std::int64_t>(unit.started_at);
        state.holds = holding_on_disk(unit, expected, state.release());
        for (const auto& path : files_read_at_start(unit, expected)) {
            state.holds.meaning = modified_at(path) > unit.started_at ? "an older file" : state.holds.meaning;
        }
        return state;
    }
    state.holds = recorded.holds;
    state.stale_key = recorded.slurm_key != key;
    // A reconfigure needs no help from us. From 23.11 on, one that worked leaves a new process.
    const bool fetches = conf_path_of(unit, expected.conf_path) == served_conf_path;
    if (fetches && (unit.name == sackd || state.release() < reconfigure_by_exec || unit.pid != recorded.pid)) {
        state.holds.meaning = holding_on_disk(unit, expected, state.release()).meaning;
    }
    return state;
}

Observation observe_host(const ObserveRequest& request) {
    const auto& duties = request.duties;
    const Expectation expected{.conf_path = request.conf_path, .node = request.name};
    const auto record = load_host_record();
    const auto units = read_units({munge, slurmdbd, slurmctld, slurmd, sackd, slurmrestd});
    Observation seen{.duties = duties, .probed = request.probe, .generation = record.generation};
    seen.hostname = short_hostname() == request.name ? "" : short_hostname();
    for (const auto& [name, wanted] :
         std::map<std::string, bool>{{munge, true},
                                     {slurmdbd, duties.database},
                                     {slurmctld, duties.control},
                                     {slurmd, duties.batch || duties.login},
                                     {sackd, duties.login || (duties.batch && units.at(sackd).running())},
                                     {slurmrestd, duties.rest}}) {
        if (wanted) {
            seen.daemons[name] = observe_daemon(units.at(name), expected, record);
        }
    }
    seen.hardware = read_hardware(this_host(), duties.batch ? units.at(slurmd).program : "");
    seen.hardware.gpus = request.detect_gpus ? gpu_gres(read_gpu_models(this_host())) : "";
    for (const auto& path : request.probe) {
        seen.paths[path].exists = path_state(path, false).exists;
    }
    auto watched = request.watch;
    const auto key_path = config_path(request.conf_path, slurm_key);
    append(watched, {"/etc", munge_key_path, key_path, facts_folder, duties.rest ? rest_drop_in : ""});
    seen.rest_program = duties.rest ? units.at(slurmrestd).program : "";
    if (duties.batch || duties.login) {
        const auto& unit = units.at(duties.batch ? slurmd : sackd);
        seen.conf_server = configured_conf_server(unit);
        seen.needs_local_conf = demands_local_conf(unit);
        seen.runs_jobs = has_job_steps();
        seen.slurmd_pid = unit.pid;
        const Config local(duties.control ? Files{} : read_config_files(this_host(), request.conf_path));
        seen.local_conf = local.empty() ? "" : Holdings(local, newest_known).node("").meaning;
    }
    for (const auto& [name, body] : duties.control ? read_config_files(this_host(), request.conf_path) : Files{}) {
        watched.push_back(config_path(request.conf_path, name));
    }
    if (duties.database && request.with_secrets) {
        watched.push_back(config_path(request.conf_path, slurmdbd_conf));
        const auto text = read_file(watched.back()).value_or("");
        seen.slurmdbd_text = to_base64(text);
        watched.emplace_back(text_after(lookup(plain_settings(text), "authaltparameters"), "jwt_key=", ","));
    }
    for (const auto& path : watched) {
        if (path.starts_with('/')) {
            // A log can be large, and only its being there matters.
            seen.paths[path] = path_state(path, !path.ends_with(".log"));
        }
    }
    seen.has_slurm_key = seen.path(key_path).exists;
    seen.paths[facts_path] = path_state(facts_path, false);
    seen.facts = facts_on_disk();
    return seen;
}

} // namespace slurmwright
