#include "plan/rest_steps.hpp"

#include "base/encoding.hpp"
#include "plan/host_steps.hpp"

namespace slurmwright {

Steps rest_steps(const Request& request, const Observation& seen, const Config& after) {
    std::string reach;
    for (const auto* key : {"ClusterName", "SlurmctldHost", "SlurmctldPort", "AuthType", "AuthAltTypes",
                            "AccountingStorageType", "AccountingStorageHost", "AccountingStoragePort"}) {
        reach += canonical_value(Scope::slurm, key, after.value(key)) + "\n";
    }
    const auto quoted = [](const std::string& word) {
        return json_text(replace_all(replace_all(word, "%", "%%"), "$", "$$"));
    };
    // It refuses to run as root or as SlurmUser, and each package's unit has another idea of where to listen.
    const auto text =
        fmt::format("{}# Changes with the settings that slurmrestd reads at its start: {}\n"
                    "[Unit]\nConditionPathExists=\nAfter=slurmd.service sackd.service\n"
                    "[Service]\nUser=slurmrestd\nDynamicUser=yes\nEnvironment=SLURM_JWT=daemon\n"
                    "UnsetEnvironment=SLURMRESTD_LISTEN\n"
                    "ExecStart=\nExecStart={} -a rest_auth/jwt{} $SLURMRESTD_OPTIONS {}\n",
                    managed_header, digest(reach), quoted(seen.rest_program),
                    seen.duties.control ? " -f " + quoted(request.run.conf_path) : "", quoted(request.rest_listen));
    auto steps = want_file(seen, rest_drop_in, text, "root:root", 0644);
    append(steps, want_enabled(seen, slurmrestd));
    const bool current = seen.daemon(slurmrestd).holds.meaning == digest(text);
    append(steps, want_running(seen, slurmrestd, current ? "" : "it runs with other settings"));
    return steps;
}

} // namespace slurmwright
