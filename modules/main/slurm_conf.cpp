#include "base/encoding.hpp"
#include "cluster/conf_file.hpp"
#include "cluster/plan/diff.hpp"
#include "main/modules.hpp"
#include "slurm/entry.hpp"
#include "slurm/hostlist.hpp"
#include "system/files.hpp"
#include "system/local_time.hpp"

namespace slurmwright {
namespace {

HostFacts read_given_hardware(Call& call) {
    HostFacts facts;
    for (const auto& [hosts, given] : member(call.options, "hardware").items()) {
        const Entry entry(given, "hardware." + hosts + ".", call.findings);
        const auto count = [&](const char* key) {
            return static_cast<std::int64_t>(std::min(entry.positive(key).value_or(1), 65535.0));
        };
        const Hardware hardware{count("sockets"), count("cores"), count("threads"),
                                static_cast<std::int64_t>(entry.positive("memory_mb").value_or(0)),
                                entry.name("gpus", false)};
        if (!entry.has("memory_mb")) {
            entry.error("memory_mb", "is required.");
        }
        for (const auto& host : listed_hosts(hosts)) {
            facts.hardware[host] = hardware;
        }
    }
    return facts;
}

// As ansible.builtin.template names it.
std::string backup_path(System& system, const std::string& path) {
    constexpr std::size_t id_size = 4;
    const auto id = parse_integer(digest(system.random_bytes(id_size)).substr(0, id_size), 16).value_or(0);
    return fmt::format("{}.{}.{:%Y-%m-%d@%H:%M:%S}~", path, id, local_time(system.now()));
}

FileEdit wanted_change(Call& call) {
    const auto dest = call.text("dest");
    if (!dest.starts_with('/') || dest.ends_with('/') ||
        (call.system.stat(dest).exists && !read_file(call.system, dest))) {
        call.findings.error("dest", "must be the absolute path of a file.");
    }
    if (call.has("content") == (call.has("cluster_name") || call.has("config") || call.has("nodegroups"))) {
        call.findings.error("content", "give either this, or cluster_name and the options that declare a cluster.");
    }
    call.findings.throw_errors();
    if (call.has("content")) {
        return change_to_text(call.system, dest, call.text("content"), call.flag("force"), call.findings);
    }
    const auto declaration = read_declaration(call.options, "", call.findings);
    return change_to_declared(call.system, dest, declaration, read_given_hardware(call), call.flag("force"),
                              call.findings);
}

void run_slurm_conf(Call& call) {
    call.system.prefer_program_folder(call.text("bin_dir"));
    const auto of_dest = read_file_access({call.options, "", call.findings});
    const auto declared = read_site_files({call.options, "", call.findings}, "files");
    const auto change = wanted_change(call);
    std::vector<StagedFile> staged;
    Strings written;
    for (const auto& [name, body] : change.after) {
        const auto path = config_path(change.conf_path, name);
        const auto old = call.system.stat(path);
        const auto old_text = read_file(call.system, path);
        auto access = path == call.text("dest") ? of_dest : lookup(declared, name).access;
        access.mode = access.mode == 0 && !old.exists && name == slurmdbd_conf ? 0600 : access.mode;
        const auto [owner, mode] = access_for(declared.contains(name) ? body : "", access, old);
        if (old_text == body && owner.empty() && mode == 0) {
            continue;
        }
        call.add_diff(path, mask_secret_values(lookup(change.before, name)), mask_secret_values(body));
        written.push_back(path);
        if (!call.check_mode && call.flag("backup") && old_text && old_text != body) {
            const auto copy = backup_path(call.system, path);
            write_file(call.system, copy, *old_text, {old.owner, old.mode});
            call.result["backup_files"].push_back(copy);
            if (path == call.text("dest")) {
                call.result["backup_file"] = copy;
            }
        }
        if (!call.check_mode) {
            staged.emplace_back(call.system, path, body, Access{owner, mode});
        }
    }
    for (auto& file : staged) {
        file.commit();
    }
    call.result.update({{"changed", !written.empty()},
                        {"dest", call.text("dest")},
                        {"files", written},
                        {"needs", change.needs},
                        {"changes", change.changes},
                        {"restart_nodes", fold_hostlist(change.restart_nodes)}});
}

} // namespace

Module slurm_conf_module() {
    Options options{
        {.name = "dest",
         .type = Type::path,
         .description = "The file to write.",
         .required = true,
         .aliases = {"path"}},
        {.name = "content", .description = "Its text, written as given. Excludes the options that declare a cluster."},
        {"hardware", Type::dict, "By host or hostlist, the C(hardware) that slurm_info returns."},
        {"owner", Type::str, "The owner of O(dest). Unset, an existing file keeps its own."},
        {"group", Type::str, "Its group."},
        {"mode", Type::raw, "Its mode, in octal."},
        {"backup", Type::boolean, "Keep each file that is replaced, under a name with the time in it.", false},
        {"force", Type::boolean,
         "Write a file that would lose the running controller's jobs, or names a missing plugin.", false},
        bin_dir_option()};
    append(options, declaration_options());
    return {"slurm_conf",
            "Validate and write Slurm's configuration, and say what the change needs",
            {"Takes the place of ansible.builtin.template. Nothing is written unless the installed Slurm's own parser "
             "and the checks that it lacks all pass.",
             "With O(content) it writes one file, and validates it together with those beside it. Otherwise it renders "
             "slurm.conf, cgroup.conf and gres.conf, and leaves them alone while their meaning is the same."},
            options,
            {{"dest", "str", "The file."},
             {"files", "list", "Every file that changed."},
             {"backup_file", "str", "The copy of O(dest).", "if O(backup) made one"},
             {"backup_files", "list", "The copies of all files.", "if O(backup) made any"},
             {"needs", "str", "One of nothing, reconfigure, restart_controller, restart_all and restart_slurmdbd."},
             {"changes", "list", "The differences in meaning, in words."},
             {"restart_nodes", "str", "The hostlist of the nodes whose slurmd must restart."}},
            R"(- name: Write slurm.conf from a template of our own
  slurmwright.hpc.slurm_conf:
    dest: /etc/slurm/slurm.conf
    content: "{{ lookup('ansible.builtin.template', 'slurm.conf.j2') }}"

- name: Render it instead
  slurmwright.hpc.slurm_conf:
    dest: /etc/slurm/slurm.conf
    cluster_name: hpc
    control_host: ctl
    groups: {hpc_compute: [c0, c1]}
    nodegroups: [{name: compute}]
    hardware: {"c[0-1]": {sockets: 2, cores: 16, threads: 1, memory_mb: 256000}}
    config: {KillWait: 60}
)",
            run_slurm_conf};
}

} // namespace slurmwright
