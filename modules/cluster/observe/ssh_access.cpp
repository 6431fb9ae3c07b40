#include "cluster/observe/ssh_access.hpp"

#include "cluster/observe/host.hpp"
#include "cluster/state/pam_stack.hpp"
#include "daemons/unit_options.hpp"
#include "health/adoption_policy.hpp"
#include "slurm/entry.hpp"
#include "system/files.hpp"

namespace slurmwright {
namespace {

Diagnostic ssh_obstacle(std::string cause, std::string remedy, std::string kind = "refused") {
    return {.summary = "pam_slurm_adopt cannot work on {hosts}.",
            .cause = std::move(cause),
            .remedy = std::move(remedy),
            .kind = std::move(kind)};
}

// Whatever chose the user, and whoever it has become since, sshd's processes above this one bear its name:
// "sshd: ada [priv]" and "sshd-session: ada@notty".
Strings users_of_this_login(System& system) {
    constexpr int most_ancestors = 64;
    Strings users;
    std::string pid = "self";
    for (int count = 0; count < most_ancestors; ++count) {
        const auto status = read_file(system, fmt::format("/proc/{}/status", pid)).value_or("");
        pid = trim(text_after(status, "\nPPid:", "\n"));
        const auto parent = parse_integer(pid).value_or(0);
        if (parent <= 1) {
            break;
        }
        const std::string title(trim(join(system.arguments_of(static_cast<int>(parent)), " ")));
        const auto end = title.ends_with(" [priv]") ? title.rfind(' ') : title.rfind('@');
        if ((title.starts_with("sshd: ") || title.starts_with("sshd-session: ")) && end != std::string::npos &&
            !contains(title, "[listener]")) {
            users.emplace_back(text_after(std::string_view(title).substr(0, end), ": ", "\n"));
        }
    }
    return users;
}

bool has_adopt_module(System& system) {
    Strings folders{"/lib", "/lib64", "/usr/lib", "/usr/lib64"};
    for (const auto* machine : {"x86_64", "aarch64"}) {
        append(folders, {fmt::format("/lib/{}-linux-gnu", machine), fmt::format("/usr/lib/{}-linux-gnu", machine)});
    }
    return std::ranges::any_of(folders, [&](const std::string& folder) {
        return system.stat(folder + "/security/pam_slurm_adopt.so").exists;
    });
}

// Turning UsePAM on changes how everyone is authenticated, so that is left to the site.
void check_sshd_settings(System& system, Diagnostics& obstacles) {
    const auto output = system.run({{"sshd", "-T", "-C", "user=root,host=localhost,addr=127.0.0.1"}});
    const auto settings = "\n" + lower(output.out);
    const auto service = text_after(settings, "\npamservicename ");
    if (!output.ok()) {
        obstacles.push_back(ssh_obstacle("`sshd -T` does not show its settings: " + output.complaint(),
                                         "Install sshd, and mend what keeps it from starting."));
    } else if (text_after(settings, "\nusepam ") != "yes") {
        obstacles.push_back(ssh_obstacle("sshd has UsePAM no", "Set UsePAM yes in /etc/ssh/sshd_config."));
    } else if (!service.empty() && service != "sshd") {
        obstacles.push_back(
            ssh_obstacle(fmt::format("sshd has PAMServiceName {}", service), "Remove that from /etc/ssh/sshd_config."));
    }
}

std::string read_sshd_pam_file(System& system) {
    auto text = read_file(system, sshd_pam_path);
    if (!text) {
        throw Failure(ssh_obstacle(sshd_pam_path + " does not exist", "Restore the file from the package of sshd."));
    }
    return std::move(*text);
}

} // namespace

std::string restricted_pam_text(System& system, const Admins& admins) {
    const auto read = [&](const std::string& name) {
        const auto text = read_file(system, name.starts_with('/') ? name : "/etc/pam.d/" + name);
        return text ? text : read_file(system, "/usr/lib/pam.d/" + name);
    };
    const auto node = option_value(next_arguments(system, read_unit(system, "slurmd")), "-N");
    return with_our_pam_lines(read_sshd_pam_file(system), admins,
                              is_plain_name(node) && !contains(node, "%") ? node : "", read);
}

std::string unrestricted_pam_text(System& system) {
    return without_our_pam_lines(read_sshd_pam_file(system));
}

std::optional<Strings> uncontained_jobs(const Daemon& slurmd) {
    auto& system = slurmd.system;
    const auto& config = slurmd.config();
    const auto* node = config.node(option_value(slurmd.arguments(), "-N"));
    node = node != nullptr ? node : config.node_on_host(system.hostname());
    node = node != nullptr ? node : config.node(slurmd.expected.node);
    const SlurmClient client(system, config);
    if (node == nullptr || !client.reaches_controller()) {
        return std::nullopt;
    }
    // A job that has only been given the node has no process here yet, and may be about to use ssh.
    const auto output = client.run(
        {"squeue", "--all", "--noheader", "--states=R,S", "--format=%A", "--nodelist=" + node->name}, Seconds(10));
    if (!output.ok()) {
        return std::nullopt;
    }
    auto jobs = words(output.out);
    for (const auto& step : job_steps(system)) {
        if (contains(step, ".extern")) {
            std::erase(jobs, step.substr(0, step.find('.')));
        }
    }
    return sorted_unique(std::move(jobs));
}

SshAccess observe_ssh_access(const Daemon& slurmd, const SshRules& rules, bool is_node) {
    auto& system = slurmd.system;
    SshAccess access{rules};
    try {
        const auto text = read_file(system, sshd_pam_path).value_or("");
        access.has_our_lines = has_our_pam_lines(text);
        if (!rules.restricted || !is_node || !rules.mistakes.empty()) {
            return access;
        }
        auto& users = access.admins.of_ansible;
        append(users, users_of_this_login(system));
        users = sorted_unique(std::move(users));
        if (users.empty() && rules.over_ssh) {
            access.obstacles.push_back(
                ssh_obstacle("it could lock out Ansible, whose user is unknown", "Set ansible_user for the host."));
        }
        if (!has_adopt_module(system)) {
            access.obstacles.push_back(
                ssh_obstacle("pam_slurm_adopt.so is not installed",
                             "Install libpam-slurm-adopt or slurm-pam_slurm-ohpc, as the role's main.yml does.",
                             pam_module_missing));
        }
        check_sshd_settings(system, access.obstacles);
        if (auto forbidden = selinux_forbids_adoption(slurmd)) {
            access.obstacles.push_back(std::move(*forbidden));
        }
        access.is_as_declared = restricted_pam_text(system, access.admins) == text;
        if (!access.has_our_lines && slurmd.unit.running()) {
            access.uncontained_jobs = uncontained_jobs(slurmd).value_or(Strings{});
        }
    } catch (const Failure& failure) {
        append(access.obstacles, failure.diagnostics);
    }
    return access;
}

} // namespace slurmwright
