#include "converge/observe.hpp"
#include "plan/transition.hpp"
#include "slurm/entry.hpp"
#include "slurm/validate.hpp"

namespace slurmwright {

ObserveRequest read_observe_request(const Json& options, const std::string& name, const std::string& prefix) {
    Findings findings;
    const Entry entry(options, prefix, findings);
    const Entry enable(options.value("enable", Json()), prefix + "enable.", findings);
    enable.warn_of_misspellings({"control", "batch", "database", "rest", "runtime", "drain", "resume"});
    const auto groups = entry.list("group_names");
    const bool login = contains(groups, entry.text("login_only_nodes"));
    const bool through_sackd = login && entry.flag("login_sackd");
    ObserveRequest request{.name = name, .conf_path = entry.text("slurm_conf_path")};
    request.duties = {.control = enable.flag("control"),
                      .batch = (enable.flag("batch") || login) && !through_sackd,
                      .database = enable.flag("database"),
                      .login = through_sackd,
                      .rest = enable.flag("rest"),
                      .enabled = entry.flag("slurm_service_enabled"),
                      .started = entry.flag("slurm_service_started"),
                      .control_host = entry.text("slurm_control_host")};
    findings.throw_errors();

    auto own = options;
    own["groups"] = Json::array();
    for (const auto& group : groups) {
        own["groups"].push_back(Json::array({group, Json::array({name})}));
    }
    auto declaration = read_declaration(own, prefix, findings);
    std::erase_if(declaration.groups, [](const NodeGroup& group) { return group.members.empty(); });
    request.watch = {declaration.settings.value("JobCompLoc")};
    for (const auto& [file, body] : declaration.texts) {
        if (file.starts_with('/') || request.duties.control) {
            request.watch.push_back(config_path(request.conf_path, file));
        }
    }
    if (request.duties.batch) {
        const auto spool = declaration.settings.value("SlurmdSpoolDir");
        request.watch.push_back(spool.empty() ? Config().value("SlurmdSpoolDir") : spool);
        request.probe = paths_to_probe(declaration.settings, declaration.groups);
        request.detect_gpus =
            entry.flag("detect_gpus") || std::ranges::any_of(declaration.groups, [&](const auto& group) {
                return group.autodetect.value_or(declaration.gres_autodetect) == "nvml";
            });
    }
    return request;
}

} // namespace slurmwright
