#pragma once

#include "survey/record.hpp"
#include "survey/settings.hpp"
#include "survey/table.hpp"

// Puts together what every host found, and decides how the play ends.
namespace slurmwright::survey {

// Hosts that gave no survey.
struct Loss {
    Strings hosts;
    std::string error;
    bool unreachable = false;
};
SLURMWRIGHT_JSON(Loss, hosts, error, unreachable)

struct Gathered {
    Survey cluster = {};
    Facts facts = {}; // of the hosts
    Rows rows = {};
    std::vector<Loss> lost = {};
    Json answers = Json::array(); // one for each URL
};
SLURMWRIGHT_JSON(Gathered, cluster, facts, rows, lost, answers)

struct Outcome {
    Table table;
    std::optional<Record> record = {}; // to save
    std::string failure = {};          // why the play fails, if it does
};

Outcome conclude_verify(const Gathered& gathered, const Settings& settings, const std::optional<Record>& record,
                        const std::string& now);
// The record is left out if it would say what `previous` does, or if the controller gave nothing.
Outcome conclude_snapshot(const Gathered& gathered, const std::optional<Record>& previous, const std::string& now);

} // namespace slurmwright::survey
