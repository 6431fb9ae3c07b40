#include "plan/service_steps.hpp"

#include "base/encoding.hpp"
#include "plan/host_steps.hpp"
#include "slurm/accounting.hpp"

namespace slurmwright {
namespace {

std::string stale_jwt(const Request& request, const DaemonState& daemon) {
    const bool differs =
        !request.jwt_key.empty() && lookup(daemon.holds.at_start, jwt_key_aspect) != digest(request.jwt_key);
    return differs ? "it holds another JWT key" : "";
}

} // namespace

std::string jwt_key_file(const Request& request, const Config& config) {
    return request.jwt_key.empty() ? "" : std::string(text_after(config.value("AuthAltParameters"), "jwt_key=", ","));
}

Steps want_jwt_key(const Request& request, const Observation& seen, const Config& config) {
    const auto path = jwt_key_file(request, config);
    return path.empty() ? Steps{} : want_file(seen, path, request.jwt_key, "root:" + config.value("SlurmUser"), 0640);
}

Steps database_steps(const Request& request, const Observation& seen, const std::string& host, const Config& after,
                     Plan& plan, Findings& findings) {
    const auto path = config_path(request.run.conf_path, slurmdbd_conf);
    const auto old_text = from_base64(seen.slurmdbd_text).value_or("");
    auto text = render_slurmdbd_conf(lookup(request.database_options, host), request.declaration.prefix,
                                     after.value("AuthType"), jwt_key_file(request, after), findings);
    const auto& daemon = seen.daemon(slurmdbd);
    const bool keeps_running = daemon.running && restart_need(seen, slurmdbd).empty();
    if (plain_meaning(text) == plain_meaning((keeps_running ? slurmdbd_journal_key + "=info\n" : "") + old_text)) {
        text = old_text;
    } else {
        plan.diffs.push_back(
            {slurmdbd_conf, host + ":" + path, mask_secret_values(old_text), mask_secret_values(text)});
    }
    auto steps = want_file(seen, path, text, lookup(plain_settings(text), "slurmuser") + ":", 0600);
    append(steps, want_jwt_key(request, seen, after));
    append(steps, want_enabled(seen, slurmdbd));
    const auto why =
        daemon.holds.meaning == plain_meaning(text) ? stale_jwt(request, daemon) : "it holds another slurmdbd.conf";
    append(steps, want_running(seen, slurmdbd, why));
    return steps;
}

Steps undo_database(const Request& request, const Observation& seen) {
    const auto text = from_base64(seen.slurmdbd_text).value_or("");
    if (!seen.daemon(slurmdbd).running || seen.daemon(slurmdbd).binary_replaced) {
        return {};
    }
    auto steps = want_file({}, config_path(request.run.conf_path, slurmdbd_conf), text, "", 0);
    steps.push_back({Action::restart, slurmdbd, "to authenticate as the controller does"});
    return steps;
}

Steps mirror_primary(const Observation& seen, const std::string& conf_path, const Config& primary, bool also_unseen) {
    Steps steps;
    for (const auto& [name, body] : primary.files) {
        const auto path = config_path(conf_path, name);
        if (seen.paths.contains(path) ? seen.path(path).digest != digest(body) : also_unseen) {
            append(steps, want_file(seen, path, body, "root:root", mode_for(body)));
        }
    }
    for (const auto& name : known_files) {
        const auto path = config_path(conf_path, name);
        if (!primary.files.contains(name) && (seen.paths.empty() || seen.path(path).exists)) {
            steps.push_back({Action::set_aside, path, "the primary has no such file"});
        }
    }
    return steps;
}

Steps backup_steps(const Request& request, const Observation& seen, const Config& after, const std::string& mark) {
    const auto& daemon = seen.daemon(slurmctld);
    // A backup has no record of which further files are ours, so it is judged by those that Slurm looks for.
    auto files = after.files;
    std::erase_if(files, [&](const auto& file) {
        return !contains(known_files, file.first) && !contains(after.document.includes, file.first);
    });
    const auto why = daemon.holds.meaning == Holdings(Config(files), daemon.release()).controller().meaning
                         ? stale_jwt(request, daemon)
                         : "a standby reads its files only at a start";
    const auto action = want_running(seen, slurmctld, why);
    Steps steps;
    if (starts_daemon(action, slurmctld)) {
        steps.push_back(
            {Action::check_shared, after.value("StateSaveLocation"), "two controllers need one state", mark});
    }
    append(steps, mirror_primary(seen, request.run.conf_path, after, !action.empty()));
    append(steps, want_enabled(seen, slurmctld));
    append(steps, action);
    return steps;
}

} // namespace slurmwright
