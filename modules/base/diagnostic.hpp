#pragma once

#include "base/json.hpp"
#include "base/text.hpp"

#include <stdexcept>

namespace slurmwright {

enum class Severity { error, warning };
NLOHMANN_JSON_SERIALIZE_ENUM(Severity, {{Severity::error, "error"}, {Severity::warning, "warning"}})

// One thing that went wrong or was refused, in the parts that its reader is shown.
struct Diagnostic {
    std::string summary = {}; // "{hosts}" stands for the hostlist until equal diagnostics are folded
    std::string cause = {};
    Strings evidence = {};
    std::string remedy = {};
    std::string now = {};
    std::string affected = {};
    Strings hosts = {};
    std::string kind = {}; // a row of the failure table, "invalid_input", "refused" or empty
    bool symptom = false;  // another host's log may hold the real cause
    Severity severity = Severity::error;
    std::string subject = {}; // what is at fault: a variable, a path, or a file and line

    // The summary and the cause, for a task's own message.
    [[nodiscard]] std::string headline() const {
        const auto detail = cause.empty() ? remedy : fmt::format("Cause: {}.", cause);
        return std::string(trim(shortened(summary) + " " + shortened(detail)));
    }
};
SLURMWRIGHT_JSON(Diagnostic, summary, cause, evidence, remedy, now, affected, hosts, kind, symptom, severity, subject)

using Diagnostics = std::vector<Diagnostic>;

class Failure : public std::runtime_error {
public:
    explicit Failure(Diagnostics all) : std::runtime_error(all.at(0).summary), diagnostics(std::move(all)) {}
    explicit Failure(Diagnostic one) : Failure(Diagnostics{std::move(one)}) {}

    Diagnostics diagnostics;
};

// Collects all that is wrong with the input, so that one run shows every mistake.
struct Findings {
    static constexpr std::size_t most = 100;

    Diagnostics errors;
    Strings warnings;

    // `subject` is the user's variable, or a file and line.
    void error(std::string_view subject, std::string_view problem, std::string remedy = {}) {
        add({.summary = fmt::format("{}: {}", subject, problem),
             .remedy = std::move(remedy),
             .kind = "invalid_input",
             .subject = std::string(subject)});
    }
    void add(Diagnostic diagnostic) {
        if (diagnostic.severity == Severity::warning) {
            warn(diagnostic.headline());
        } else if (!full()) {
            errors.push_back(std::move(diagnostic));
        }
    }
    void warn(std::string warning) {
        if (warnings.size() < most && !contains(warnings, warning)) {
            warnings.push_back(std::move(warning));
        }
    }
    [[nodiscard]] bool full() const { return errors.size() >= most; }
    void throw_errors() const {
        if (!errors.empty()) {
            throw Failure(errors);
        }
    }
};

// "Did you mean X?", or nothing.
inline std::string suggestion(const std::optional<std::string>& likely) {
    return likely ? fmt::format("Did you mean {}?", *likely) : "";
}

} // namespace slurmwright
