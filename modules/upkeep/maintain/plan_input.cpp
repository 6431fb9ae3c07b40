#include "upkeep/maintain/plan_input.hpp"

#include "base/coerce.hpp"

namespace slurmwright::maintain {
namespace {

// A percentage above zero comes to at least one node.
std::optional<std::size_t> count_of_nodes(const Json& given, const std::string& variable, std::size_t nodes,
                                          std::int64_t least, Findings& findings) {
    if (given.is_null()) {
        return std::nullopt;
    }
    const std::string text(trim(as_text(given).value_or("")));
    if (text.ends_with('%')) {
        const auto share = as_number(std::string(trim(text.substr(0, text.size() - 1)))).value_or(-1);
        if ((share > 0 && share <= 100) || (share == 0 && least == 0)) {
            const auto count = static_cast<std::size_t>(share * static_cast<double>(nodes) / 100);
            return std::max<std::size_t>(count, share > 0 ? 1 : 0);
        }
    } else if (const auto count = as_integer(given); count && *count >= least && !given.is_boolean()) {
        return static_cast<std::size_t>(*count);
    }
    findings.error(variable, fmt::format("must be a number of nodes from {} up, or a percentage such as 10%, not {}.",
                                         least, describe(given)));
    return std::nullopt;
}

} // namespace

Diagnostics check_task_file(const TaskFile& file) {
    const auto has = [&](std::string_view keyword) {
        return std::ranges::any_of(file.keywords, [&](const auto& each) { return split(each, '.').back() == keyword; });
    };
    Findings findings;
    const auto error = [&](std::string_view problem, std::string remedy) {
        findings.error("maintain_tasks", problem, std::move(remedy));
    };
    if (file.path.empty()) {
        error("is required.", "Name the file of tasks to run on each node: -e maintain_tasks=patch.yml");
    } else if (!file.error.empty()) {
        error(fmt::format("{} cannot be read: {}", file.path, file.error),
              "Name a YAML file on the Ansible host. A relative path starts at the working directory.");
    } else if (!file.is_list) {
        error(fmt::format("{} is not a list of tasks.", file.path), "Begin each task with `- name:`.");
    } else if (has("hosts") || has("import_playbook")) {
        error(fmt::format("{} is a playbook.", file.path), "Keep only the list of its tasks.");
    } else if (has("notify") && !has("include_role") && !has("import_role")) {
        error(fmt::format("{} notifies a handler, and a file of tasks has none.", file.path),
              "Put the tasks and their handlers in a role, and name it in the file with include_role.");
    }
    return findings.errors;
}

Limits limits_for(const Bounds& bounds, std::size_t nodes) {
    Findings findings;
    const auto out = count_of_nodes(bounds.out, "maintain_max_out", nodes, 1, findings);
    const auto working = count_of_nodes(bounds.working, "maintain_max_working", nodes, 1, findings);
    const auto failures = count_of_nodes(bounds.failures, "maintain_max_failures", nodes, 0, findings);
    if (bounds.timeout < 0) {
        findings.error("maintain_timeout", "must be a number of seconds from 0 up.");
    }
    findings.throw_errors();

    Limits limits{.timeout = bounds.timeout};
    limits.working = working.value_or(out.value_or(std::max<std::size_t>(nodes / 10, 1)));
    // As many nodes again may wait for their jobs, so that a long job does not take the only place.
    limits.out = out.value_or(std::max(limits.working, std::min(2 * limits.working, nodes > 0 ? nodes - 1 : 0)));
    limits.working = std::min(limits.working, limits.out);
    limits.failures = failures.value_or(std::max<std::size_t>(nodes / 20, 1));
    return limits;
}

} // namespace slurmwright::maintain
