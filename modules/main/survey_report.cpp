#include "main/survey_options.hpp"
#include "survey/outcome.hpp"

#include <fmt/chrono.h>

namespace slurmwright {
namespace {

void run_survey_report(Call& call) {
    const auto settings = survey::settings_of(call);
    const auto record = survey::record_of(call);
    const auto gathered = call.options.at("gathered").get<survey::Gathered>();
    const auto now = fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", fmt::gmtime(static_cast<std::time_t>(call.system.now())));
    const auto outcome = settings.verifying ? survey::conclude_verify(gathered, settings, record, now)
                                            : survey::conclude_snapshot(gathered, record, now);
    const auto& table = outcome.table;
    auto lines = table.lines();
    Json files = Json::array();
    Strings paths;
    const auto save = [&](const std::string& path, const std::string& text) {
        files.push_back({{"path", path}, {"text", text}});
        paths.push_back(path);
    };
    const auto* saved = call.check_mode ? "Would save" : "Saved";
    if (settings.verifying) {
        if (const auto report = call.text("report"); !report.empty()) {
            const auto stem = report_stem(report);
            save(stem + ".md", table.markdown());
            save(stem + ".json", json_text(table.json(), 1) + "\n");
        }
        lines.insert(lines.begin(), table.title());
        lines.push_back(fmt::format("Result: {} ({}).", table.result(), table.counts()));
        call.result["result"] = table.result();
    } else if (outcome.record) {
        // A snapshot taken by mistake after the upgrade must not cost the one from before.
        if (record) {
            save(fmt::format("{}.{}", call.text("record"), join(words(record->taken, "-:/"), "")),
                 call.text("record_text"));
        }
        save(call.text("record"), survey::record_text(*outcome.record));
        call.add_diff(call.text("record"), call.text("record_text"), survey::record_text(*outcome.record));
        call.result["changed"] = true;
    } else if (record && !gathered.cluster.cluster.empty()) {
        lines.push_back(fmt::format("{} already says all this.", call.text("record")));
    }
    if (settings.verifying && contains(paths, call.text("record"))) {
        call.findings.error(call.prefix + "report", "would overwrite the record.", "Give it another name.");
        call.findings.throw_errors();
    }
    survey::bulk_of(call).update({{"table", lines}, {"files", files}});
    if (!paths.empty()) {
        survey::bulk_of(call)["saved"] = fmt::format("{} {}.", saved, prose_list(paths));
    }
    if (!outcome.failure.empty()) {
        call.result.update({{"failed", true}, {"msg", outcome.failure}});
    }
}

} // namespace

Module survey_report_module() {
    auto own = survey::record_options();
    append(own, {{"report", Type::str, "The name of the report's two files, less their endings."},
                 {.name = "gathered", .type = Type::dict, .description = "What the surveys found.", .required = true}});
    return {"survey_report",
            "Turn surveys into a record, or compare them with one",
            {"Folds the hosts' and the cluster's surveys into a table, and fails if a check did. It writes nothing "
             "itself.",
             survey::belongs_to_playbooks},
            survey::survey_options(own),
            {{"result", "str", "passed, incomplete or failed.", "when verifying"},
             {"table", "list", "The lines that a person reads.", "always"},
             {"files", "list", "The path and text of each file to save.", "always"},
             {"saved", "str", "What to say once they are saved.", "with files"}},
            R"(- name: Judge the cluster's survey
  slurmwright.hpc.survey_report:
    gathered:
      cluster: "{{ surveyed.survey }}"
)",
            run_survey_report};
}

} // namespace slurmwright
