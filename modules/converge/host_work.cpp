#include "converge/host_work.hpp"

#include "base/encoding.hpp"
#include "host/layout.hpp"
#include "host/state_folder.hpp"
#include "host/this_host.hpp"

#include <spdlog/spdlog.h>

namespace slurmwright {
namespace {

constexpr int group_write = 0020;
constexpr int others_write = 0022;

void check_shared(const Step& step) {
    // NFS may cache the absence of a file for some seconds.
    for (const Stopwatch clock{this_host()}; read_file(shared_mark_path(step.subject)) != step.content; clock.pause()) {
        if (clock.past(Seconds(5))) {
            throw Failure(
                Diagnostic{.summary = "Refused: slurmctld was not started on the backup {hosts}.",
                           .cause = fmt::format("its {} is not the folder that the primary writes to", step.subject),
                           .remedy = "Put StateSaveLocation on storage that every controller mounts.",
                           .kind = "state_not_shared"});
        }
    }
}

} // namespace

void HostWork::take(const Step& step) {
    spdlog::info("{}: {}", step.text(), step.reason);
    bool changed = true;
    switch (step.action) {
    case Action::make_folder:
        make_folder(step.subject, step.owner, step.mode);
        break;
    case Action::write:
        write_file(step.subject, from_base64(step.content).value_or(""), step.owner, step.mode);
        break;
    case Action::create_empty:
        if (!path_state(step.subject, false).exists) {
            write_file(step.subject, "", step.owner, step.mode);
        }
        break;
    case Action::set_aside:
        set_aside(step.subject);
        break;
    case Action::close_to_group:
        set_mode(step.subject, path_state(step.subject).mode & ~group_write);
        break;
    case Action::set_conf_server:
        set_conf_server(read_unit(step.subject), step.content);
        break;
    case Action::allow_configless:
        allow_configless(read_unit(step.subject));
        break;
    case Action::write_facts:
        changed = result_.wrote_facts = context_.facts.is_object() && write_facts(context_.facts);
        break;
    case Action::mark_shared:
        write_file(shared_mark_path(step.subject), step.content, "", 0644);
        break;
    case Action::check_shared:
        check_shared(step);
        changed = false;
        break;
    default:
        result_.changed = result_.changed || step.action != Action::await;
        take_daemon_step(step);
        return;
    }
    result_.changed = result_.changed || changed;
}

Daemon HostWork::daemon(const std::string& name, bool pushed) const {
    Expectation expected{run_.conf_path,
                         context_.host,
                         name == sackd ? run_.client_meaning : run_.node_meaning,
                         0,
                         Seconds(run_.start_timeout),
                         Seconds(run_.conversion_timeout)};
    if (pushed && name == slurmd) {
        const auto version = Version::find_in(program_version(this_host(), read_unit(slurmd).program));
        expected.replaces_pid = version.value_or(newest_known) >= reconfigure_by_exec ? context_.slurmd_pid : 0;
    }
    return {name, expected};
}

void HostWork::take_daemon_step(const Step& step) {
    auto target = daemon(step.subject, step.action == Action::await && !step.content.empty());
    std::string ignored;
    auto& verdict = step.subject == slurmd ? result_.outcome.slurmd : ignored;
    switch (step.action) {
    case Action::enable:
    case Action::disable:
        enable_unit(step.subject, step.action == Action::enable);
        return;
    case Action::stop:
        target.stop();
        verdict = "stopped";
        return;
    case Action::record:
        target.record();
        return;
    case Action::reconfigure:
        target.reload();
        return;
    case Action::start:
        verdict = "failed";
        target.start();
        break;
    case Action::restart:
        verdict = "broken";
        target.restart();
        break;
    case Action::await:
        verdict = "broken";
        target.await(context_.observed_at > 0 ? context_.observed_at : epoch_now());
        break;
    default:
        throw Failure(
            Diagnostic{.summary = fmt::format("{{hosts}} cannot take the step \"{}\" in this wave.", step.text())});
    }
    verdict = "working";
    if (step.subject == slurmd && step.action != Action::await) {
        result_.outcome.slurmd_started = target.started_at();
    }
}

void accept_generation(std::int64_t generation) {
    auto record = load_host_record();
    if (generation < record.generation) {
        throw Failure(Diagnostic{.summary = "Refused: a newer run has already changed {hosts}.",
                                 .remedy = "Let that run end, then run this play again.",
                                 .kind = "refused"});
    }
    record.generation = generation;
    save_host_record(record);
}

bool write_facts(const Json& facts, bool check_only) {
    // Fact gathering runs what it finds in this folder, as root.
    const auto folder = path_state(facts_folder);
    const bool open = (folder.mode & others_write) != 0;
    const auto old = Json::parse(read_file(facts_path).value_or(""), nullptr, false);
    const bool current = old.is_object() && facts_digest(old) == facts_digest(facts) &&
                         path_state(facts_path, false).owner.starts_with("root:");
    if (open && !check_only) {
        set_mode(facts_folder, folder.mode & ~others_write);
    }
    if (!current && !check_only) {
        write_file(facts_path, json_text(facts, 2) + "\n", "root:root", 0644);
    }
    return open || !current;
}

std::string shared_mark_path(const std::string& state_folder) {
    return state_folder + "/slurmwright_shared";
}

} // namespace slurmwright
