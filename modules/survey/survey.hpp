#pragma once

#include "base/json.hpp"
#include "base/text.hpp"

// What the playbooks snapshot and verify find out about a cluster.
namespace slurmwright::survey {

// In the order of the table. `noted` is something seen that nothing was compared with.
enum class Result { failed, not_run, changed, passed, noted };
std::string result_name(Result result);
void to_json(Json& json, Result result);
void from_json(const Json& json, Result& result);

// The outcome of one check.
struct Row {
    Result result = Result::not_run;
    std::string check = {};
    std::string detail = {}; // equal on hosts that fared alike, so that they fold
    Strings evidence = {};
    Strings hosts = {}; // none for the cluster as a whole
};
SLURMWRIGHT_JSON(Row, result, check, detail, evidence, hosts)
using Rows = std::vector<Row>;
// Opens the detail of a fact that equals the record.
inline const std::string unchanged = "as before: ";

// Something to record and compare. Records hold the topics' names, so those can never change.
struct Fact {
    std::string topic;
    Strings values = {};
    bool known = true;  // if not, a row says why
    Strings hosts = {}; // none for the cluster as a whole
};
SLURMWRIGHT_JSON(Fact, topic, values, known, hosts)
using Facts = std::vector<Fact>;

// Slurm reuses ids, so it takes both to name a job.
struct PastJob {
    std::int64_t id = 0;
    std::int64_t submitted = 0;
    auto operator<=>(const PastJob&) const = default;
};
SLURMWRIGHT_JSON(PastJob, id, submitted)
using PastJobs = std::vector<PastJob>;

struct Survey {
    std::string cluster = {}; // empty unless the controller answered
    Facts facts = {};
    Rows rows = {};
    PastJobs jobs = {};

    // For a fact that could not be read.
    void unknown(const std::string& topic, std::string why, Result result = Result::not_run, Strings evidence = {}) {
        facts.push_back({.topic = topic, .known = false});
        rows.push_back({result, topic, std::move(why), std::move(evidence)});
    }
};
SLURMWRIGHT_JSON(Survey, cluster, facts, rows, jobs)

// Joins the rows that differ only in hosts and evidence, and puts them in the order of the table.
Rows fold_rows(const Rows& rows);
// Joins the facts that differ only in hosts, in an order that does not depend on the input's.
Facts fold_facts(const Facts& facts);

// One line, without the control characters that would steer a terminal.
std::string printable(std::string_view text);
// The last few lines of a program's output.
Strings last_lines(std::string_view output, std::size_t most = 5);
// Without the user, password and query, which can be secrets.
std::string public_url(std::string_view url);

} // namespace slurmwright::survey
