#pragma once

#include "main/modules.hpp"
#include "survey/record.hpp"
#include "survey/settings.hpp"

// What the three modules of the playbooks snapshot and verify share.
namespace slurmwright::survey {

// Each but the first has the name of a variable of the playbooks, less its prefix. `own` follow them.
inline Options survey_options(const Options& own) {
    Options options{
        {.name = "purpose",
         .description = "A snapshot only reads facts.",
         .fallback = "verify",
         .choices = {"snapshot", "verify"}},
        {"user", Type::str, "Who runs the jobs and the login shells. Unset, the user of the task."},
        {"timeout", Type::integer, "Seconds for each command, job and URL.", 120},
        {"strict", Type::boolean, "Whether a check that could not run fails the play.", false},
        {"commands", Type::raw, "Shell text for each host, or maps of C(command), C(name) and C(compare)."},
        {"binaries", Type::raw, "Programs that must link: paths, or maps of C(path) and C(modules)."},
        {"mounts", Type::raw, "Paths that must be mounted."},
        {"log_patterns", Type::raw, "What no line of a log may match, as for C(grep -E -i)."},
        {"log_ignore", Type::raw, "Patterns of lines that do not count."},
        {"log_minutes", Type::integer, "How far back the logs are read.", 1440},
        {"jobs", Type::raw, "As O(commands), run as jobs. Maps may also have C(nodes), C(partition) and C(options)."},
        {"partitions", Type::list, "The only partitions that get jobs."},
        {"reservation", Type::str, "The reservation that the jobs run in."},
        {"job_options", Type::raw, "Further long options for every job."},
        {"mpi_command", Type::str, "Shell text that runs a ping-pong inside a job of two nodes."},
        {"mpi_max_latency", Type::raw, "In microseconds."},
        {"mpi_min_bandwidth", Type::raw, "In MB/s."},
        {"history_days", Type::integer, "How far back a snapshot records the jobs in accounting.", 30},
        {"urls", Type::raw, "URLs, or maps of C(url), C(status), C(contains) and C(validate_certs)."},
        conf_path_option(),
        bin_dir_option()};
    append(options, own);
    return options;
}

inline Options record_options() {
    return {{"record", Type::str, "The name of the record's file, for messages."},
            {"record_text", Type::str, "Its content, if it exists."},
            {"record_required", Type::boolean, "Whether verify refuses to go on without it.", false}};
}

inline Settings settings_of(Call& call) {
    call.system.prefer_program_folder(call.text("bin_dir"));
    return read_settings(Entry(call.options, call.prefix, call.findings), call.check_mode);
}

inline std::optional<Record> record_of(Call& call) {
    const auto subject = fmt::format("{}record ({})", call.prefix, call.text("record"));
    if (call.has("record_text")) {
        return parse_record(call.text("record_text"), subject);
    }
    if (call.text("purpose") == "snapshot" && call.text("record").empty()) {
        call.findings.error(call.prefix + "record", "must name the file to save.");
    } else if (call.text("purpose") == "verify" && call.flag("record_required")) {
        call.findings.error(subject, "there is no such file.",
                            "Correct the path, or set it empty to verify without a record.");
    }
    call.findings.throw_errors();
    return std::nullopt;
}

// Under the playbooks, the bulk of a result is for the action plugin alone.
inline Json& bulk_of(Call& call) {
    return call.for_role ? call.result["carry"] : call.result;
}

inline const std::string belongs_to_playbooks =
    "It belongs to the playbooks snapshot and verify, and may change between releases.";

} // namespace slurmwright::survey
