#include "cluster/state/ssh_access.hpp"

#include "cluster/state/pam_stack.hpp"
#include "slurm/entry.hpp"

namespace slurmwright {
namespace {

Strings read_admin_names(const Entry& options, const std::string& key) {
    auto names = options.list(key);
    std::erase(names, "");
    for (const auto& name : names) {
        if (!fits_pam_line(name)) {
            options.error(key, fmt::format("{} cannot be a name in a PAM file.", describe(name)),
                          "Give plain names, without line breaks, colons, brackets, # or a leading %.");
        }
    }
    return sorted_unique(std::move(names));
}

} // namespace

SshRules read_ssh_rules(const Json& options, const std::string& prefix) {
    Findings findings;
    const Entry entry(options, prefix, findings);
    SshRules rules{.restricted = !entry.text("pam_slurm_adopt").empty() && entry.flag("pam_slurm_adopt")};
    if (rules.restricted) {
        rules.admins = {read_admin_names(entry, "pam_admin_users"), entry.has("pam_admin_groups")
                                                                        ? read_admin_names(entry, "pam_admin_groups")
                                                                        : sorted_unique(usual_admin_groups)};
        if (const auto user = entry.text("connection_user"); !user.empty()) {
            rules.admins.of_ansible = {user};
        }
        rules.over_ssh = contains(entry.text("connection"), "ssh");
    }
    rules.mistakes = std::move(findings.errors);
    return rules;
}

std::string waits_for_jobs_text(const std::string& hosts, const Strings& jobs) {
    return fmt::format("pam_slurm_adopt is not on yet on {}. It would turn away the owners of jobs that began without "
                       "PrologFlags=Contain: {}. Run again when those have ended.",
                       hosts, prose_list(jobs));
}

} // namespace slurmwright
