#include "cluster/conf_file.hpp"
#include "main/modules.hpp"
#include "slurm/entry.hpp"
#include "slurm/hostlist.hpp"
#include "system/files.hpp"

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

// YAML reads an unquoted 0644 as the number 420, and a quoted one stays text.
int read_mode(Call& call) {
    const auto& mode = member(call.options, "mode");
    const auto bits = mode.is_string() ? parse_integer(trim(mode.get<std::string>()), 8) : as_integer(mode);
    if (!mode.is_null() && (!bits || *bits <= 0 || *bits > 07777)) {
        call.findings.error("mode", fmt::format("must be octal, such as \"0644\", not {}.", describe(mode)));
    }
    return static_cast<int>(bits.value_or(0));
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
    const int mode = read_mode(call);
    const auto change = wanted_change(call);
    std::vector<StagedFile> staged;
    Strings written;
    for (const auto& [name, body] : change.after) {
        const auto path = config_path(change.conf_path, name);
        const auto old = call.system.stat(path);
        const bool is_dest = path == call.text("dest");
        const auto had = split(old.exists ? old.owner : "root:root", ':');
        const auto owner = fmt::format("{}:{}", call.has("owner") ? call.text("owner") : std::string(had[0]),
                                       call.has("group") ? call.text("group") : std::string(had[1]));
        const bool sets_owner = is_dest && (call.has("owner") || call.has("group"));
        const int bits = is_dest && mode != 0 ? mode : !old.exists && name == slurmdbd_conf ? 0600 : 0;
        if (read_file(call.system, path) == body && (!sets_owner || owner == old.owner) &&
            (bits == 0 || bits == old.mode)) {
            continue;
        }
        call.add_diff(path, mask_secret_values(lookup(change.before, name)), mask_secret_values(body));
        written.push_back(path);
        if (!call.check_mode) {
            staged.emplace_back(call.system, path, body, Access{sets_owner ? owner : "", bits});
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
        {"force", Type::boolean, "Write a file that would lose the running controller's jobs.", false},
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
