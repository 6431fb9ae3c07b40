#include "upkeep/maintain/plan_report.hpp"

#include "health/node_service.hpp"
#include "slurm/hostlist.hpp"

namespace slurmwright::maintain {
namespace {

std::string span_text(std::int64_t seconds) {
    constexpr std::int64_t minute = 60;
    constexpr std::int64_t hour = 3600;
    constexpr std::int64_t day = 86400;
    if (seconds >= 4 * day) {
        return fmt::format("{} days", seconds / day);
    }
    if (seconds < 2 * minute) {
        return fmt::format("{} s", seconds);
    }
    return seconds < 2 * hour ? fmt::format("{} min", seconds / minute) : fmt::format("{} h", seconds / hour);
}

// "c0 waits for job 12 of ada, for up to 3 h more"
std::string obstacle_of(const std::string& name, const Look& look) {
    Strings jobs;
    for (const auto& job : lookup(look.jobs_on, name)) {
        jobs.push_back(fmt::format("{}{}{}", job.id, job.asks ? " of " + job.asks->user : "",
                                   job.state == "RUNNING" ? "" : fmt::format(" ({})", lower(job.state))));
    }
    if (jobs.empty()) {
        const auto& node = lookup(look.nodes, name);
        return fmt::format("{} waits while it is {}{}", name, node.state,
                           node.reason.empty() ? "" : ": " + node.reason);
    }
    const auto end = look.empty_by(name);
    // To the minute, so that the line does not change with every look.
    const auto rest = end == Look::never ? "with no end in sight"
                                         : "for up to " + span_text(((end - look.now) / 60 + 1) * 60) + " more";
    return fmt::format("{} waits for {} {}, {}", name, jobs.size() == 1 ? "job" : "jobs", prose_list(jobs), rest);
}

// The nodes that have yet to have their turn.
struct Remainder {
    Remainder(const Run& run, const Look& look) {
        for (const auto& name : run.names(Stage::todo)) {
            const auto standing = look.standing(name);
            if (standing != Standing::away) {
                (look.is_empty(name) && standing != Standing::in_transit ? empty : busy).push_back(name);
            }
        }
        std::ranges::stable_sort(busy, {}, [&](const std::string& name) {
            return std::pair(!is_ours(look.standing(name)), look.empty_by(name));
        });
    }

    [[nodiscard]] Strings obstacles(const Look& look, std::size_t most) const {
        Strings lines;
        for (std::size_t at = 0; at < std::min(most, busy.size()); ++at) {
            lines.push_back(obstacle_of(busy[at], look));
        }
        if (busy.size() > most) {
            lines.push_back(fold_hostlist({busy.begin() + static_cast<std::ptrdiff_t>(most), busy.end()}) +
                            " must wait too");
        }
        return lines;
    }

    Strings empty;
    Strings busy;
};

constexpr std::size_t most_obstacles = 50;

Diagnostic explain_remainder(const Run& run, const Look& look, const Remainder& left) {
    Diagnostic fault{.summary = "Maintenance has not come to {hosts}.",
                     .now = count_done(run) + ". No node is left drained to wait for its turn.",
                     .hosts = left.empty,
                     .kind = "unfinished",
                     .symptom = true};
    append(fault.hosts, left.busy);
    const auto failed = count_of(run.names(Stage::failed).size(), "node");
    const std::string mend = "Mend the cause and run again, which goes on with the failed nodes.";
    switch (plan_turn(run, look).stop) {
    case Stop::too_many_failures:
        fault.cause = fmt::format("{} failed, and maintain_max_failures is {}", failed, run.limits.failures);
        fault.remedy = mend;
        break;
    case Stop::no_room:
        fault.cause = fmt::format("{} failed, and maintain_max_out lets only {} be drained", failed, run.limits.out);
        fault.remedy = mend;
        break;
    default:
        fault.cause = run.is_overdue(look.now) ? fmt::format("maintain_timeout, {} s, has passed", run.limits.timeout)
                                               : "the play ended early";
        fault.evidence = left.obstacles(look, most_obstacles);
        fault.remedy = "Run again, which goes on with these nodes.";
    }
    return fault;
}

Diagnostic explain_excuse(const NodeRecord& node, const Look& look) {
    const auto& live = lookup(look.nodes, node.name);
    const auto state = live.name.empty() ? "unknown to Slurm" : why_not_idle(live);
    return {.summary = fmt::format("Left out: {{hosts}}, {}{}.",
                                   node.stage == Stage::unreachable ? "unreachable and " : "", state),
            .remedy = "Once it is back, run again with --limit.",
            .hosts = {node.name},
            .severity = Severity::warning};
}

} // namespace

std::string count_done(const Run& run) {
    return fmt::format("{} of {} done", run.names(Stage::done).size(), count_of(run.size(), "node"));
}

Strings changes_of(const Run& run) {
    Strings changes;
    for (const auto& [stage, words] :
         {std::pair(Stage::done, "maintained"), std::pair(Stage::failed, "failed in maintenance, and left drained")}) {
        Strings names;
        for (const auto& node : run.nodes) {
            if (node.stage == stage && node.has_had_turn) {
                names.push_back(node.name);
            }
        }
        if (!names.empty()) {
            changes.push_back(fmt::format("{}: {}", fold_hostlist(names), words));
        }
    }
    return changes;
}

Strings outline(const Run& run, const Look& look) {
    Strings lines{fmt::format("Maintenance of {}: {} worked on and {} out of service at most. It waits up to {}.",
                              count_of(run.size(), "node"), run.limits.working, run.limits.out,
                              span_text(run.limits.timeout))};
    const auto add = [&](std::string_view label, const Strings& names, std::string_view remark = "") {
        if (!names.empty()) {
            lines.push_back(fmt::format("  {}: {}{}", label, fold_hostlist(names), remark));
        }
    };
    add("done by an unfinished run", run.names(Stage::done), " (maintain_resume_days=0 starts afresh)");
    const auto turn = plan_turn(run, look);
    auto first = turn.start;
    std::ranges::copy_if(turn.drain, std::back_inserter(first), [&](const auto& name) { return look.is_empty(name); });
    Remainder left(run, look);
    std::erase_if(left.empty, [&](const std::string& name) { return contains(first, name); });
    add("first", first);
    add("then, if still empty", left.empty);
    for (const auto& line : left.obstacles(look, most_obstacles)) {
        lines.push_back("  " + line);
    }
    Strings others;
    Strings away;
    for (const auto& name : run.names(Stage::todo)) {
        if (const auto standing = look.standing(name); standing == Standing::drained_by_others) {
            others.push_back(name);
        } else if (standing == Standing::away) {
            away.push_back(name);
        }
    }
    add("drained by others, and left so", others);
    add("down or powered down, and left out", away);
    add("unreachable, and left out", run.names(Stage::unreachable));
    return lines;
}

Strings progress(const Run& run, const Look& look) {
    constexpr std::size_t most = 5;
    const auto drained = waiting_nodes(look);
    Strings lines{fmt::format("{}; {} draining", count_done(run), drained.empty() ? "none" : fold_hostlist(drained))};
    for (const auto& line : Remainder(run, look).obstacles(look, most)) {
        lines.push_back("  " + line);
    }
    return lines;
}

Diagnostic explain_task_failure(const TaskFailure& failure) {
    Diagnostic fault{.summary = fmt::format("The task '{}' failed on {{hosts}}.",
                                            failure.name.empty() ? failure.action : failure.name),
                     .kind = task_failed};
    auto said = shortened(join(words(failure.said), " "));
    // These two say what the site wrote for people to read. Any other may quote a secret.
    if (contains(Strings{"fail", "assert"}, split(failure.action, '.').back())) {
        fault.cause = said.ends_with('.') ? said.substr(0, said.size() - 1) : said;
    } else if (!said.empty()) {
        fault.evidence = {std::move(said)};
    }
    return fault;
}

std::string reason_for(const Diagnostic& fault) {
    constexpr std::size_t longest = 200;
    // Every user can read a reason, so it leaves out the evidence, where a task's own output is.
    const auto text = replace_all(fault.summary, "{hosts}", "the node") +
                      (fault.cause.empty() ? "" : fmt::format(" Cause: {}.", fault.cause));
    return failed_reason + shortened(join(words(replace_all(text, "\"", "'")), " "), longest);
}

Diagnostics judge_run(const Run& run, const Look& look) {
    auto found = run.remarks;
    for (const auto& node : run.nodes) {
        const auto standing = look.standing(node.name);
        if (node.stage == Stage::todo && standing == Standing::touched) {
            found.push_back({.summary = "An earlier run of maintain has left {hosts} drained.",
                             .remedy = "A run that comes to the node does its tasks again, and resumes it.",
                             .hosts = {node.name},
                             .severity = Severity::warning});
        }
        if (node.host.empty()) {
            continue;
        }
        if (is_excused(node, look)) {
            found.push_back(explain_excuse(node, look));
            continue;
        }
        for (auto fault : node.faults) {
            fault.hosts = {node.name};
            if (fault.severity == Severity::error) {
                fault.now = node.stage == Stage::unreachable ? "This run has not touched the node."
                            : standing == Standing::drained_by_others
                                ? "The node keeps the drain and the reason that someone else gave it."
                                : "The node stays drained. The next run tries it again.";
            }
            found.push_back(std::move(fault));
        }
    }
    if (const Remainder left(run, look); !left.empty.empty() || !left.busy.empty()) {
        found.push_back(explain_remainder(run, look, left));
    }
    return found;
}

} // namespace slurmwright::maintain
