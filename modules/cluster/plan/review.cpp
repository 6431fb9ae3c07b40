#include "cluster/plan/review.hpp"

#include "cluster/plan/drift.hpp"
#include "cluster/plan/preview.hpp"
#include "cluster/plan/waves.hpp"
#include "diagnose/report.hpp"
#include "slurm/hostlist.hpp"

#include <set>

namespace slurmwright {
namespace {

// In the order of `text`. Comments may hold anything, such as an old password.
Strings lines_only_in(const std::string& text, const std::string& other) {
    const auto settings_in = [](const std::string& body) {
        Strings lines;
        for (const auto& line : words(body, "\r\n")) {
            append(lines, words(line.substr(0, line.find('#')), "\n"));
        }
        return lines;
    };
    const auto theirs = settings_in(other);
    const std::set<std::string> known(theirs.begin(), theirs.end());
    auto lines = settings_in(text);
    std::erase_if(lines, [&](const std::string& line) { return known.contains(line); });
    return lines;
}

Json file_in_review(const FileDiff& diff) {
    static const Strings readable{slurm_conf, gres_conf, cgroup_conf, mpi_conf, slurmdbd_conf, "topology.conf", ""};
    const bool shown = contains(readable, diff.name);
    return {{"path", diff.path},
            {"shown", shown},
            {"removed", shown ? lines_only_in(diff.before, diff.after) : Strings{}},
            {"added", shown ? lines_only_in(diff.after, diff.before) : Strings{}}};
}

Json problems_in_review(const Diagnostics& diagnostics) {
    Json problems = Json::array();
    for (const auto& each : diagnostics) {
        problems.push_back({{"summary", each.summary},
                            {"cause", each.cause},
                            {"remedy", each.remedy},
                            {"hosts", fold_hostlist(each.hosts)},
                            {"kind", each.kind}});
    }
    return problems;
}

std::string as_prose(std::string_view text) {
    std::string prose;
    for (const char letter : join(words(text), " ")) {
        prose += contains("\\`*_[]<>|@#&~!$", std::string_view(&letter, 1)) ? "\\" : "";
        prose += letter;
    }
    return prose;
}

// Each line has a prefix, so none can close the block. Merge requests take only some 65,000 characters.
std::string as_block(std::string_view language, const Strings& lines) {
    constexpr std::size_t most_lines = 100;
    std::string block = fmt::format("```{}\n", language);
    for (std::size_t i = 0; i < std::min(lines.size(), most_lines); ++i) {
        block += shortened(join(words(lines[i], "\r\n"), " ")) + "\n";
    }
    block += lines.size() > most_lines ? fmt::format("and {} more, in the JSON file\n", lines.size() - most_lines) : "";
    return block + "```\n";
}

std::string as_section(std::string_view title, const Strings& items) {
    std::string section = items.empty() ? "" : fmt::format("\n### {}\n\n", title);
    for (const auto& item : items) {
        section += "- " + as_prose(item) + "\n";
    }
    return section;
}

std::string file_as_markdown(const Json& file) {
    Strings lines;
    for (const auto& [key, sign] : Pairs{{"removed", "- "}, {"added", "+ "}}) {
        for (const auto& line : file.at(key)) {
            lines.push_back(sign + line.get<std::string>());
        }
    }
    const auto body = !file.at("shown").get<bool>() ? "Its content is not shown, since it may hold a secret.\n"
                      : lines.empty()               ? "Only a secret, a comment, the order or the access differs.\n"
                                                    : as_block("diff", lines);
    return fmt::format("\n### {}\n\n{}", as_prose(file.at("path").get<std::string>()), body);
}

} // namespace

std::string without_logins_in_urls(std::string text) {
    for (auto at = text.find("://"); at != std::string::npos; at = text.find("://", at + 1)) {
        const auto address = std::string_view(text).substr(at + 3, text.find_first_of(" \"/", at + 3) - at - 3);
        if (const auto end = address.rfind('@'); end != std::string_view::npos) {
            text.replace(at + 3, end, "********");
        }
    }
    return text;
}

Json review_of(const Request& request, const Plan& plan, const Round& round, const Findings& findings) {
    auto problems = findings.errors;
    for (auto& problem : problems) {
        if (problem.hosts.empty() && contains(problem.summary, "{hosts}")) {
            problem.hosts = {request.decider.name};
        }
    }
    problems = fold_diagnostics(problems);
    append(problems, round.diagnostics);
    auto warnings = findings.warnings;
    append(warnings, round.warnings);
    Json files = Json::array();
    std::ranges::transform(plan.diffs, std::back_inserter(files), file_in_review);
    const bool has_outline = findings.errors.empty() || !plan.assignments.empty();
    const Json review{{"format", 1},
                      {"cluster", request.declaration.cluster_name},
                      {"result", !findings.errors.empty() ? "refused"
                                 : alters_cluster(plan)   ? "changes"
                                                          : "unchanged"},
                      {"outline", has_outline ? plan_summary(plan) : Strings{}},
                      {"problems", problems_in_review(problems)},
                      {"at_risk", plan.at_risk},
                      {"lasting", plan.lasting},
                      {"warnings", warnings},
                      {"steps", plan_steps(plan.assignments)},
                      {"files", files}};
    return Json::parse(without_logins_in_urls(json_text(review)));
}

std::string review_as_markdown(const Json& review) {
    const auto text_of = [](const Json& from, const char* key) { return from.at(key).get<std::string>(); };
    const auto cluster = text_of(review, "cluster");
    auto page =
        fmt::format("## Plan{}: {}\n", cluster.empty() ? "" : " for " + as_prose(cluster), text_of(review, "result"));
    Strings problems;
    for (const auto& problem : review.at("problems")) {
        const auto cause = text_of(problem, "cause");
        problems.push_back(fmt::format("{} {} {}", text_of(problem, "summary"),
                                       cause.empty() ? "" : "Cause: " + cause + ".", text_of(problem, "remedy")));
    }
    page += as_section("Problems", problems);
    for (const auto& [key, title] : Pairs{{"outline", "Outline"},
                                          {"at_risk", "Jobs at risk"},
                                          {"lasting", "What cannot be undone"},
                                          {"warnings", "Warnings"}}) {
        page += as_section(title, review.at(key).get<Strings>());
    }
    Strings steps;
    for (const auto& step : review.at("steps")) {
        steps.push_back(fmt::format("{}. {}", steps.size() + 1, step_line(step)));
    }
    page += steps.empty() ? "" : "\n### Steps\n\n" + as_block("text", steps);
    for (const auto& file : review.at("files")) {
        page += file_as_markdown(file);
    }
    return page;
}

} // namespace slurmwright
