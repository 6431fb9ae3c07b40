#include "survey/outcome.hpp"

#include "survey/probes.hpp"

namespace slurmwright::survey {
namespace {

Facts all_facts(const Gathered& gathered) {
    auto facts = gathered.facts;
    append(facts, gathered.cluster.facts);
    return fold_facts(facts);
}

Rows all_rows(const Gathered& gathered, const std::optional<Record>& record) {
    auto rows = gathered.cluster.rows;
    append(rows, gathered.rows);
    for (const auto& loss : gathered.lost) {
        // ssh's words name the host, so they are evidence, and hosts still fold.
        rows.push_back({Result::failed, "host", loss.unreachable ? "Ansible cannot reach it" : shortened(loss.error),
                        loss.unreachable ? last_lines(loss.error, 1) : Strings{}, loss.hosts});
        rows.push_back({Result::not_run, "host", unseen_host, {}, loss.hosts});
    }
    append(rows, compare_facts(record, all_facts(gathered)));
    return rows;
}

} // namespace

Outcome conclude_verify(const Gathered& gathered, const Settings& settings, const std::optional<Record>& record,
                        const std::string& now) {
    auto rows = all_rows(gathered, record);
    if (gathered.cluster.cluster.empty()) {
        Strings checks{"nodes", "jobs", "mpi", "accounting", "history"};
        for (const auto& job : settings.jobs) {
            checks.push_back("job " + job.name);
        }
        for (const auto& check : checks) {
            rows.push_back({Result::not_run, check, "the controller did not answer"});
        }
    }
    for (std::size_t at = 0; at < settings.urls.size(); ++at) {
        rows.push_back(judge_url(settings.urls[at], at < gathered.answers.size() ? gathered.answers[at] : Json()));
    }
    Outcome outcome{{gathered.cluster.cluster, now, record ? record->taken : "", fold_rows(rows)}};
    if (const auto failed = outcome.table.checks(Result::failed); !failed.empty()) {
        outcome.failure = fmt::format("Failed: {}.", prose_list(failed, 20));
    } else if (const auto left = outcome.table.checks(Result::not_run); settings.strict && !left.empty()) {
        outcome.failure = fmt::format("verify_strict is set, and these could not run: {}.", prose_list(left, 20));
    }
    return outcome;
}

Outcome conclude_snapshot(const Gathered& gathered, const std::optional<Record>& previous, const std::string& now) {
    const auto& cluster = gathered.cluster;
    Outcome outcome{{cluster.cluster, now, "", fold_rows(all_rows(gathered, std::nullopt))}};
    if (cluster.cluster.empty()) {
        outcome.failure = "No record was saved, because the controller did not answer.";
        return outcome;
    }
    Record record{previous ? previous->taken : now, cluster.cluster, all_facts(gathered), cluster.jobs};
    if (!previous || record_text(record) != record_text(*previous)) {
        record.taken = now;
        outcome.record = std::move(record);
    }
    if (const auto failed = outcome.table.checks(Result::failed); !failed.empty()) {
        outcome.failure = fmt::format("The record was saved without what failed: {}.", prose_list(failed, 20));
    }
    return outcome;
}

} // namespace slurmwright::survey
