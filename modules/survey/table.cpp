#include "survey/table.hpp"

#include "slurm/hostlist.hpp"

#include <array>
#include <map>

namespace slurmwright::survey {
namespace {

constexpr std::array all_results{Result::failed, Result::not_run, Result::changed, Result::passed, Result::noted};

// Where hosts differ in many ways, the rest of one check's rows become one.
Rows abridged(const Rows& rows) {
    Rows kept;
    std::map<std::pair<Result, std::string>, std::size_t> counts;
    for (const auto& row : rows) {
        const std::size_t most = row.result == Result::failed ? 10 : 4;
        const auto count = ++counts[{row.result, row.check}];
        if (count <= most + 1) {
            kept.push_back(row);
        } else {
            append(kept.back().hosts, row.hosts);
            kept.back().detail = fmt::format("and {} more, which the report lists", count - most);
            kept.back().evidence.clear();
        }
    }
    return kept;
}

// The facts that equal the record, in one row for each set of hosts.
Rows with_unchanged_joined(Rows rows) {
    std::map<std::string, Strings> by_topic;
    std::erase_if(rows, [&](const Row& row) {
        const bool same = row.result == Result::passed && row.detail.starts_with(unchanged);
        if (same) {
            append(by_topic[row.check], row.hosts);
        }
        return same;
    });
    std::map<Strings, Strings> by_hosts;
    for (const auto& [topic, hosts] : by_topic) {
        by_hosts[sorted_unique(hosts)].push_back(shortened(topic, 30));
    }
    Rows joined;
    for (const auto& [hosts, topics] : by_hosts) {
        joined.push_back({Result::passed, "as recorded", prose_list(topics, 12), {}, hosts});
    }
    rows.insert(std::ranges::find(rows, Result::noted, &Row::result), joined.begin(), joined.end());
    return rows;
}

std::string markdown_text(std::string_view text) {
    std::string escaped;
    for (const char letter : printable(text)) {
        escaped += contains("\\`*_[]<|&~$", {&letter, 1}) ? std::string{'\\', letter} : std::string{letter};
    }
    return escaped;
}

} // namespace

std::string Table::result() const {
    return !checks(Result::failed).empty() ? "failed" : !checks(Result::not_run).empty() ? "incomplete" : "passed";
}

std::string Table::counts() const {
    Strings parts;
    for (const auto result : all_results) {
        if (const auto count = std::ranges::count(rows, result, &Row::result); count > 0) {
            parts.push_back(fmt::format("{} {}", count, result_name(result)));
        }
    }
    return join(parts, ", ");
}

Strings Table::checks(Result result) const {
    Strings names;
    for (const auto& row : rows) {
        if (row.result == result) {
            names.push_back(shortened(row.check, 40));
        }
    }
    return sorted_unique(names);
}

std::string Table::title() const {
    return fmt::format("{} at {}, {}", cluster.empty() ? "The cluster" : "Cluster " + cluster, taken,
                       recorded.empty() ? "with no record to compare with" : "against the record of " + recorded);
}

Strings Table::lines() const {
    constexpr std::size_t widest_column = 28;
    constexpr std::size_t most_evidence = 5;
    const auto shown = abridged(with_unchanged_joined(rows));
    std::vector<std::array<std::string, 4>> cells{{"RESULT", "CHECK", "HOSTS", "DETAIL"}};
    for (const auto& row : shown) {
        cells.push_back({row.result == Result::failed ? "FAILED" : result_name(row.result),
                         shortened(printable(row.check), widest_column - 3),
                         row.hosts.empty() ? "-" : shortened(fold_hostlist(row.hosts)), printable(row.detail)});
        for (std::size_t at = 0; row.result <= Result::not_run && at < std::min(row.evidence.size(), most_evidence);
             ++at) {
            cells.push_back({"", "", "", "  " + printable(row.evidence[at])});
        }
    }
    std::array<std::size_t, 3> widths{};
    for (const auto& line : cells) {
        for (std::size_t at = 0; at < widths.size(); ++at) {
            widths.at(at) = std::max(widths.at(at), std::min(line.at(at).size(), widest_column));
        }
    }
    Strings lines;
    for (const auto& line : cells) {
        auto& text = lines.emplace_back();
        for (std::size_t at = 0; at < widths.size(); ++at) {
            text += line.at(at) + std::string(widths.at(at) + 2 - std::min(line.at(at).size(), widths.at(at)), ' ');
        }
        text += line[3];
    }
    return lines;
}

std::string Table::markdown() const {
    auto text = fmt::format("# Verification: {}\n\n{}: {}.\n\n| Result | Check | Hosts | Detail |\n|---|---|---|---|\n",
                            result(), markdown_text(title()), counts());
    std::string details;
    for (const auto& row : rows) {
        const auto check = markdown_text(row.check);
        const auto hosts = markdown_text(fold_hostlist(row.hosts));
        text += fmt::format("| {} | {} | {} | {} |\n",
                            row.result == Result::failed ? "**failed**" : result_name(row.result), check, hosts,
                            markdown_text(row.detail));
        if (!row.evidence.empty()) {
            details +=
                fmt::format("\n## {}{}: {}\n\n", check, hosts.empty() ? "" : " on " + hosts, result_name(row.result));
        }
        for (const auto& line : row.evidence) {
            details += "    " + printable(line) + "\n";
        }
    }
    return text + details;
}

Json Table::json() const {
    Json checks = Json::array();
    for (const auto& row : rows) {
        checks.push_back(row);
        checks.back()["hosts"] = fold_hostlist(row.hosts);
    }
    return {{"kind", "slurmwright verification"},
            {"format", 1},
            {"result", result()},
            {"cluster", cluster},
            {"taken", taken},
            {"recorded", recorded.empty() ? Json() : Json(recorded)},
            {"checks", checks}};
}

} // namespace slurmwright::survey
