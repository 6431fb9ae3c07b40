#include "plan/rest_steps.hpp"

#include "base/encoding.hpp"
#include "plan/host_steps.hpp"

namespace slurmwright {
namespace {

std::string drop_in_text(const Request& request, const Observation& seen, const Config& config) {
    std::string reach;
    for (const auto* key : {"ClusterName", "SlurmctldHost", "SlurmctldPort", "AuthType", "AuthAltTypes",
                            "AccountingStorageType", "AccountingStorageHost", "AccountingStoragePort"}) {
        reach += canonical_value(Scope::slurm, key, config.value(key)) + "\n";
    }
    const auto quoted = [](const std::string& word) {
        return json_text(replace_all(replace_all(word, "%", "%%"), "$", "$$"));
    };
    // It refuses to run as root or as SlurmUser, and each package's unit has another idea of where to listen.
    return fmt::format("{}# Changes with the settings that slurmrestd reads at its start: {}\n"
                       "[Unit]\nConditionPathExists=\nAfter=slurmd.service sackd.service\n"
                       "[Service]\nUser=slurmrestd\nDynamicUser=yes\nEnvironment=SLURM_JWT=daemon\n"
                       "UnsetEnvironment=SLURMRESTD_LISTEN\n"
                       "ExecStart=\nExecStart={} -a rest_auth/jwt{} $SLURMRESTD_OPTIONS {}\n",
                       managed_header, digest(reach), quoted(seen.rest_program),
                       seen.duties.control ? " -f " + quoted(request.run.conf_path) : "", quoted(request.rest_listen));
}

} // namespace

Steps rest_steps(const Request& request, const Observation& seen, const Config& after) {
    const auto text = drop_in_text(request, seen, after);
    auto steps = want_file(seen, rest_drop_in, text, "root:root", 0644);
    append(steps, want_enabled(seen, slurmrestd));
    const bool current = seen.daemon(slurmrestd).holds.meaning == digest(text);
    append(steps, want_running(seen, slurmrestd, current ? "" : "it runs with other settings"));
    return steps;
}

Steps undo_rest(const Request& request, const Observation& seen, const Config& before, const Config& after) {
    const auto text = drop_in_text(request, seen, before);
    if (!seen.daemon(slurmrestd).running || text == drop_in_text(request, seen, after)) {
        return {};
    }
    auto steps = want_file({}, rest_drop_in, text, "root:root", 0644);
    steps.push_back({Action::restart, slurmrestd, "to hold the previous configuration"});
    return steps;
}

} // namespace slurmwright
