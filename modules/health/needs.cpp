#include "health/needs.hpp"

#include <array>
#include <cmath>

namespace slurmwright {
namespace {

enum class Place { controller, slurmd, job_node, anywhere };

struct NeedRow {
    std::string_view key;
    NeedKind kind;
    Place place;
    Actor actor;
    bool vital;
};

// The plugins that a daemon loads are not here: it says at its start that one is missing.
// clang-format off
constexpr auto need_rows = std::to_array<NeedRow>({
    {"Prolog",                  NeedKind::program, Place::job_node,   Actor::root,       true},
    {"Epilog",                  NeedKind::program, Place::job_node,   Actor::root,       true},
    {"TaskProlog",              NeedKind::program, Place::job_node,   Actor::any_user,   true},
    {"TaskEpilog",              NeedKind::program, Place::job_node,   Actor::any_user,   true},
    {"UnkillableStepProgram",   NeedKind::program, Place::job_node,   Actor::root,       false},
    {"HealthCheckProgram",      NeedKind::program, Place::slurmd,     Actor::root,       false},
    {"RebootProgram",           NeedKind::program, Place::job_node,   Actor::root,       false},
    {"SrunProlog",              NeedKind::program, Place::anywhere,   Actor::any_user,   false},
    {"SrunEpilog",              NeedKind::program, Place::anywhere,   Actor::any_user,   false},
    {"PrologSlurmctld",         NeedKind::program, Place::controller, Actor::slurm_user, true},
    {"EpilogSlurmctld",         NeedKind::program, Place::controller, Actor::slurm_user, false},
    {"ResumeProgram",           NeedKind::program, Place::controller, Actor::slurm_user, true},
    {"SuspendProgram",          NeedKind::program, Place::controller, Actor::slurm_user, true},
    {"ResumeFailProgram",       NeedKind::program, Place::controller, Actor::slurm_user, false},
    {"ResvProlog",              NeedKind::program, Place::controller, Actor::slurm_user, false},
    {"ResvEpilog",              NeedKind::program, Place::controller, Actor::slurm_user, false},
    {"MailProg",                NeedKind::program, Place::controller, Actor::slurm_user, false},
    {"SlurmctldPrimaryOnProg",  NeedKind::program, Place::controller, Actor::slurm_user, false},
    {"SlurmctldPrimaryOffProg", NeedKind::program, Place::controller, Actor::slurm_user, false},
    {"MpiDefault",              NeedKind::plugin,  Place::anywhere,   Actor::any_user,   true},
    {"CliFilterPlugins",        NeedKind::plugin,  Place::anywhere,   Actor::any_user,   true},
    {"SlurmdSpoolDir",          NeedKind::spool,   Place::job_node,   Actor::any_user,   true},
    {"TmpFS",                   NeedKind::scratch, Place::job_node,   Actor::any_user,   false},
    {"SlurmctldLogFile",        NeedKind::log,     Place::controller, Actor::slurm_user, false},
    {"SlurmSchedLogFile",       NeedKind::log,     Place::controller, Actor::slurm_user, false},
    {"SlurmdLogFile",           NeedKind::log,     Place::slurmd,     Actor::root,       false},
});
// clang-format on

bool applies(Place place, HostPart part) {
    return place == Place::anywhere || (place == Place::controller && part.controls) ||
           (place == Place::slurmd && part.runs_slurmd) || (place == Place::job_node && part.runs_jobs);
}

Strings values_of(const NeedRow& row, const Pairs& settings) {
    const bool repeats = row.key.starts_with("Prolog") || row.key.starts_with("Epilog");
    Strings values;
    for (const auto& [key, value] : settings) {
        if (same_word(key, row.key)) {
            values.resize(repeats ? values.size() : 0);
            // A program may be followed by its arguments.
            const auto given = row.kind == NeedKind::program ? std::string(split(trim(value), ' ')[0]) : value;
            append(values, words(given, repeats || row.kind == NeedKind::plugin ? "," : ""));
        }
    }
    if (values.empty() && (row.kind == NeedKind::spool || row.kind == NeedKind::scratch)) {
        values = {row.kind == NeedKind::spool ? Config().value(row.key) : "/tmp"};
    }
    std::erase_if(values, [](const std::string& value) { return same_word(split(value, '/').back(), "none"); });
    return values;
}

} // namespace

Diagnostic Need::unmet(std::string cause, std::string remedy) const {
    return {.summary = fmt::format("{} cannot be used on {{hosts}}{}.", text(), vital ? ", so jobs fail" : ""),
            .cause = std::move(cause),
            .remedy = std::move(remedy),
            .kind = "unmet_need",
            .severity = vital ? Severity::error : Severity::warning,
            .subject = key};
}

HostNeeds needs_of(const Pairs& settings, HostPart part) {
    HostNeeds needs;
    for (const auto& row : need_rows) {
        for (auto& value : applies(row.place, part) ? values_of(row, settings) : Strings{}) {
            needs.push_back({row.kind, std::string(row.key), std::move(value), row.actor, row.vital});
        }
    }
    return needs;
}

HostNeeds needs_of(const Config& config, HostPart part) {
    Pairs settings;
    for (const auto& line : config.document.lines) {
        if (!line.pairs.empty() && !is_record_key(line.pairs[0].key)) {
            append(settings, line.pairs);
        }
    }
    return config.empty() ? HostNeeds{} : needs_of(settings, part);
}

NeedContext context_of(const Config& config, const std::string& user) {
    return {config.value("SlurmUser"), user, lookup(config.settings, "plugindir")};
}

bool is_in_a_partition(const Config& config, const std::string& node) {
    return std::ranges::any_of(config.partitions,
                               [&](const auto& entry) { return std::ranges::binary_search(entry.second.nodes, node); });
}

Strings site_programs(const Config& config) {
    Strings paths;
    for (const auto& need : needs_of(config, {true, true, true})) {
        const auto& path = need.value;
        const bool is_systems = path.starts_with("/bin/") || path.starts_with("/sbin/") ||
                                (path.starts_with("/usr/") && !path.starts_with("/usr/local/"));
        if (need.kind == NeedKind::program && path.starts_with('/') && !is_systems &&
            path.find_first_of("*?[") == std::string::npos) {
            paths.push_back(path);
        }
    }
    return sorted_unique(std::move(paths));
}

bool bears_on_job_start(std::string_view key) {
    static const Strings bystanders{"debug",         "logfile",         "logtime",  "priority",  "minjobage",
                                    "killwait",      "completewait",    "mail",     "jobcomp",   "slurmctldtimeout",
                                    "slurmdtimeout", "returntoservice", "overtime", "fairshare", "unkillable"};
    return std::ranges::none_of(bystanders, [&](const std::string& part) { return contains(lower(key), part); });
}

Strings log_folders(const HostNeeds& needs) {
    Strings folders;
    for (const auto& need : needs) {
        // %n and %h are slurmd's to expand.
        if (need.kind == NeedKind::log && need.value.starts_with('/') && !contains(folder_of(need.value), "%")) {
            folders.push_back(folder_of(need.value));
        }
    }
    return folders;
}

std::optional<Diagnostic> judge_opening(const Need& need, std::string_view opening) {
    if (opening.starts_with("\177ELF")) {
        return std::nullopt;
    }
    if (!opening.starts_with("#!")) {
        return need.unmet(fmt::format("{} does not begin with #!, and Slurm runs it without a shell", need.value),
                          "Make its very first line name the interpreter, such as #!/bin/sh.");
    }
    if (split(opening, '\n')[0].ends_with('\r')) {
        return need.unmet(fmt::format("{} has Windows line ends (CRLF), so its interpreter is not found", need.value),
                          "Save it with Unix line ends, as `dos2unix` does.");
    }
    return std::nullopt;
}

std::optional<Diagnostic> judge_uid(const std::string& slurm_user, std::int64_t here, std::int64_t on_controller) {
    if (here == on_controller) {
        return std::nullopt;
    }
    return Diagnostic{
        .summary = "Slurm on {hosts} does not trust the controller's messages.",
        .cause =
            fmt::format("SlurmUser {} has the uid {} there, and {} on the controller", slurm_user, here, on_controller),
        .remedy = fmt::format("Stop Slurm's daemons there, run `usermod -u {} {}`, and give that user its files again.",
                              on_controller, slurm_user),
        .kind = "uid_differs"};
}

std::optional<Diagnostic> judge_clock(const Config& config, std::int64_t minutes_ahead) {
    constexpr std::int64_t usual_life = 300;
    const auto life = parse_integer(text_after(config.value("AuthInfo"), "ttl=", ",")).value_or(usual_life);
    if (std::abs(minutes_ahead) < 2) {
        return std::nullopt;
    }
    return Diagnostic{.summary = fmt::format("The clock of {{hosts}} is about {} minutes {} the controller's.",
                                             std::abs(minutes_ahead), minutes_ahead > 0 ? "ahead of" : "behind"),
                      .cause = fmt::format("a credential counts only for {} s from the time that it carries", life),
                      .remedy = "Synchronise the clocks, as with chrony.",
                      .kind = "clock_skew",
                      .severity = std::abs(minutes_ahead) * 60 > life ? Severity::error : Severity::warning};
}

std::int64_t minutes_between(double reference, double reading) {
    constexpr double on_the_way = 90;
    return std::abs(reading - reference) < on_the_way ? 0 : std::llround((reading - reference) / 60);
}

} // namespace slurmwright
