#pragma once

#include "survey/survey.hpp"

namespace slurmwright::survey {

// What snapshot saves.
struct Record {
    static constexpr int format = 1;

    std::string taken; // in UTC, as 2025-01-31T09:00:00Z
    std::string cluster;
    Facts facts;
    PastJobs jobs;
};
SLURMWRIGHT_JSON(Record, taken, cluster, facts, jobs)

std::string record_text(const Record& record);
// Throws a Failure, which names `subject`, for anything but a record that this release can read.
Record parse_record(std::string_view text, const std::string& subject);

inline const std::string unseen_host = "nothing on it was checked or compared";

// A row for each fact: passed or changed. Without a record, each is only noted.
Rows compare_facts(const std::optional<Record>& record, const Facts& now);

} // namespace slurmwright::survey
