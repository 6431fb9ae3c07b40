#include "converge/conf_file.hpp"

#include "converge/observe.hpp"
#include "converge/service.hpp"
#include "host/layout.hpp"
#include "plan/changes.hpp"
#include "plan/target.hpp"
#include "plan/transition.hpp"

namespace slurmwright {
namespace {

// Returns what `change.after` describes, its includes read.
Config judge(ConfChange& change, const Rendering& rendering, bool force, Findings& findings) {
    read_includes(this_host(), change.after, change.conf_path);
    const auto version = Version::find_in(program_version(this_host(), "scontrol"));
    const Config before(change.before);
    Config after(change.after);
    if (!version) {
        findings.warn("Slurm is not installed here, so its own parser has not seen the file.");
    }
    const auto release = version.value_or(newest_known);
    if (change.after.contains(slurm_conf)) {
        validate_config(after, rendering, release, version ? parser_complaint_here : SlurmParser(), findings);
    } else {
        validate_side_files(after, rendering, release, findings);
    }
    findings.throw_errors();

    ControllerState blank;
    blank.host.daemons[slurmctld].version = release.text();
    const Transition transition(blank, before, after);
    change.changes = describe_changes(before, after);
    change.restart_nodes = transition.nodes_to_restart();
    if (!transition.changes_meaning()) {
        change.needs = "nothing";
        return after;
    }
    const bool restarts =
        !restart_reasons(Holdings(before, release).controller(), transition.wanted().controller()).empty();
    change.needs = before.empty() || !change.restart_nodes.empty() ? "restart_all"
                   : restarts                                      ? "restart_controller"
                                                                   : "reconfigure";
    // The next start of slurmctld would read the file, whoever causes it.
    if (!force && has_systemd() && !find_hazards(before, after, blank).empty()) {
        if (const auto unit = read_unit(slurmctld);
            unit.running() && conf_path_of(unit, default_conf_path) == change.conf_path) {
            guard_files(observe_controller(change.conf_path), after, "force");
        }
    }
    return after;
}

} // namespace

ConfChange change_to_text(const std::string& dest, const std::string& text, bool force, Findings& findings) {
    const std::string name(split(dest, '/').back());
    const auto beside = folder_of(dest) + "/" + slurm_conf;
    const auto neighbours = read_config_files(this_host(), beside, {name});
    const auto lines = parse_text(name, text).lines;
    const bool is_main =
        name == slurm_conf ||
        (name != slurmdbd_conf && !contains(parse_document(neighbours, slurm_conf).includes, name) &&
         std::ranges::any_of(lines, [](const Line& line) { return !line.value("ClusterName").empty(); }));
    ConfChange change{.conf_path = is_main ? dest : beside};
    change.after = change.before = is_main ? read_config_files(this_host(), dest) : neighbours;
    change.after[is_main ? slurm_conf : name] = text;
    if (name != slurmdbd_conf) {
        judge(change, {}, force, findings);
        return change;
    }
    for (const auto& line : lines) {
        if (!line.error.empty()) {
            findings.error(Rendering().subject(name, line.number), line.error);
        }
    }
    findings.throw_errors();
    change.needs = plain_meaning(text) == plain_meaning(lookup(change.before, name)) ? "nothing" : "restart_slurmdbd";
    return change;
}

ConfChange change_to_declared(const std::string& dest, const Declaration& declaration, const HostFacts& facts,
                              bool force, Findings& findings) {
    ConfChange change{.conf_path = dest, .before = read_config_files(this_host(), dest)};
    const auto rendering = render(declaration, facts, Config(change.before), findings);
    auto files = change.before;
    for (const auto& [name, body] : rendering.files) {
        files[name] = body;
    }
    validate_against_hosts(Config(files), rendering, declaration, facts, findings);
    change.after = files;
    const auto declared = judge(change, rendering, force, findings);
    change.after = keep_equivalent(declared, change.before, declaration.texts);
    return change;
}

} // namespace slurmwright
