// What Slurm's commands print, its daemons log and slurmctld saves.
#include "accounts/database.hpp"
#include "diagnose/log.hpp"
#include "diagnose/report.hpp"
#include "slurm/hostlist.hpp"
#include "slurm/queue.hpp"
#include "target.hpp"

namespace {

void read_or_refuse(auto parse, std::string_view input) {
    try {
        std::ignore = parse(input);
    } catch (const slurmwright::Failure& failure) {
        slurmwright::require(!failure.diagnostics[0].evidence.empty(), "a refusal shows the row");
    }
}

} // namespace

void slurmwright::try_input(std::string_view input) {
    const auto live = LiveConfig::parse(input);
    std::ignore = facts_digest(live.facts());
    std::ignore = live.hash(1);
    for (const auto& [name, node] : parse_nodes(input)) {
        std::ignore = explain_node(name, &node);
    }
    std::ignore = parse_partitions(input);
    std::ignore = parse_reservations(input);
    read_or_refuse([](std::string_view text) { return parse_jobs(text, "|#"); }, input);
    std::ignore = resource_counts(input);
    std::ignore = saved_name_lists(input);
    std::ignore = Hardware::parse(input).geometry();
    std::ignore = gpu_gres(parse_gpu_models(input));
    std::ignore = Version::find_in(input);

    static const DeclaredAccounts declared{.associations = {{{"a"}, {.limits = {{"GrpTRES", ""}}}}}};
    const auto accounts =
        query_accounts(declared, "hpc", newest_known, [&](const Strings&) { return std::string(input); });
    for (const auto& [key, fields] : accounts.associations) {
        std::ignore = accounts.allowed_qos(key);
    }
    read_or_refuse(parse_charged_jobs, input);
    std::ignore = parse_partition_qos(input);
    std::ignore = parse_spending(input);

    Log log;
    log.add("journal", input);
    std::ignore = log.shows_stuck() || log.shows_long_work();
    Diagnostic diagnostic{.summary = "slurmd on {hosts} failed.", .hosts = {"c0"}};
    log.explain(diagnostic, "c0");
    add_controller_evidence(diagnostic, log.about({"c0"}), "ctl");
    require(!report_lines(fold_diagnostics({diagnostic})).empty(), "a failure has a report");
}
