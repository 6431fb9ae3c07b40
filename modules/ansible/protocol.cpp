#include "ansible/module.hpp"
#include "base/coerce.hpp"
#include "diagnose/report.hpp"

#include <spdlog/sinks/ringbuffer_sink.h>
#include <spdlog/sinks/syslog_sink.h>
#include <spdlog/spdlog.h>

namespace slurmwright {
namespace {

constexpr std::int64_t verbosity_for_log = 3;

// Nothing may reach stdout or stderr: under a terminal, Ansible reads both as the result.
class Journal {
public:
    explicit Journal(const std::string& name) {
        constexpr std::size_t most_lines = 500;
        const auto syslog = std::make_shared<spdlog::sinks::syslog_sink_st>("slurmwright", LOG_PID, LOG_USER, false);
        syslog->set_level(spdlog::level::info);
        lines_ = std::make_shared<spdlog::sinks::ringbuffer_sink_st>(most_lines);
        lines_->set_formatter(
            std::make_unique<spdlog::pattern_formatter>("%T.%e %v", spdlog::pattern_time_type::local, ""));
        warnings_ = std::make_shared<spdlog::sinks::ringbuffer_sink_st>(Findings::most);
        warnings_->set_formatter(
            std::make_unique<spdlog::pattern_formatter>("%v", spdlog::pattern_time_type::local, ""));
        warnings_->set_level(spdlog::level::warn);
        spdlog::set_default_logger(
            std::make_shared<spdlog::logger>(name, spdlog::sinks_init_list{syslog, lines_, warnings_}));
        spdlog::set_level(spdlog::level::debug);
    }

    [[nodiscard]] Strings lines() const { return lines_->last_formatted(); }
    [[nodiscard]] Strings warnings() const { return warnings_->last_formatted(); }

private:
    std::shared_ptr<spdlog::sinks::ringbuffer_sink_st> lines_;
    std::shared_ptr<spdlog::sinks::ringbuffer_sink_st> warnings_;
};

// No message is built from a secret. This catches one that comes back in a daemon's own words.
class Secrets {
public:
    void collect(const Json& value, const std::string& key) { // NOLINT(misc-no-recursion): nesting is limited
        constexpr std::size_t shortest = 8; // masking a short one would blank out common words, and give it away
        constexpr std::size_t most = 64;
        const bool secret = key.ends_with("pass") || key.ends_with("password") || key.ends_with("key_b64");
        if (secret && value.is_string() && trim(value.get<std::string>()).size() >= shortest && texts_.size() < most) {
            texts_.emplace_back(trim(value.get<std::string>()));
        }
        for (auto item = value.begin(); value.is_object() && item != value.end(); ++item) {
            collect(*item, lower(item.key()));
        }
    }

    void mask(Json& value) const { // NOLINT(misc-no-recursion)
        if (value.is_string()) {
            for (const auto& text : texts_) {
                value = replace_all(value.get<std::string>(), text, "********");
            }
        }
        for (auto item = value.begin(); value.is_structured() && item != value.end(); ++item) {
            mask(*item);
        }
    }

private:
    Strings texts_;
};

void dispatch(const std::vector<Module>& modules, std::string name, const std::string& text, Call& call,
              Secrets& secrets, bool& wants_log) {
    if (text.size() > largest_arguments) {
        call.findings.error("the arguments", fmt::format("they are larger than {} MiB.", largest_arguments >> 20U));
        call.findings.throw_errors();
    }
    auto arguments = parse_json(text, "the arguments");
    if (arguments.is_object() && arguments.contains("ANSIBLE_MODULE_ARGS")) {
        arguments = Json(arguments["ANSIBLE_MODULE_ARGS"]);
    }
    if (!arguments.is_object()) {
        call.findings.error("the arguments", "must be one JSON object.");
        call.findings.throw_errors();
    }
    secrets.collect(arguments, "");
    call.check_mode = as_boolean(member(arguments, "_ansible_check_mode")).value_or(false);
    call.diff = as_boolean(member(arguments, "_ansible_diff")).value_or(false);
    call.by = as_text(member(arguments, "_by")).value_or("");
    wants_log = as_integer(member(arguments, "_ansible_verbosity")).value_or(0) >= verbosity_for_log;
    if (const auto& role = member(arguments, "_role"); role.is_object()) {
        call.for_role = true;
        call.host = as_text(member(role, "host")).value_or(call.host);
        call.prefix = as_text(member(role, "prefix")).value_or("");
    }
    const auto find = [&] { return std::ranges::find(modules, std::string(split(name, '.').back()), &Module::name); };
    if (find() == modules.end()) {
        name = as_text(member(arguments, "_ansible_module_name")).value_or(name);
    }
    if (find() == modules.end()) {
        call.findings.error(shortened(name, 80), "is no module of Slurmwright.",
                            "Run it as `slurmwright MODULE ARGUMENTS_FILE`.");
        call.findings.throw_errors();
    }
    call.options = check_options(find()->options, std::move(arguments), call.prefix, call.findings);
    call.findings.throw_errors();
    find()->run(call);
}

void add_failure(Call& call, Diagnostics diagnostics) {
    for (auto& diagnostic : diagnostics) {
        if (diagnostic.hosts.empty() && contains(diagnostic.summary, "{hosts}")) {
            diagnostic.hosts = {call.host};
        }
    }
    if (call.for_role) {
        call.result["carry"]["diagnostics"] = diagnostics;
    }
    const auto folded = fold_diagnostics(diagnostics);
    const auto more = folded.size() > 1 ? fmt::format(" ({} more)", count_of(folded.size() - 1, "problem")) : "";
    call.result["failed"] = true;
    call.result["msg"] = folded[0].headline() + more;
    call.result["diagnosis"] = folded;
    call.result["report"] = report_lines(folded);
}

} // namespace

void Call::add_diff(const std::string& path, const std::string& before, const std::string& after) {
    if (diff) {
        result["diff"].push_back(
            {{"before_header", path}, {"after_header", path}, {"before", before}, {"after", after}});
    }
}

Json run_module(System& system, const std::vector<Module>& modules, std::string name, const std::string& arguments) {
    const Journal journal(name);
    Call call{.system = system, .host = system.hostname()};
    Secrets secrets;
    bool wants_log = false;
    try {
        dispatch(modules, std::move(name), arguments, call, secrets, wants_log);
    } catch (const Failure& failure) {
        add_failure(call, failure.diagnostics);
    } catch (const std::bad_alloc&) {
        add_failure(call, {{.summary = "The module ran out of memory on {hosts}."}});
    } catch (const Json::exception& error) {
        add_failure(call, {{.summary = "The arguments hold a value of the wrong type.",
                            .cause = std::string(text_after(error.what(), "] ", "\n")),
                            .kind = "invalid_input"}});
    } catch (const std::exception& error) {
        add_failure(call, {{.summary = "The module failed on {hosts}.", .cause = error.what()}});
    }
    for (const auto& warning : journal.warnings()) {
        call.findings.warn(warning);
    }
    if (!call.findings.warnings.empty()) {
        call.result["warnings"] = call.findings.warnings;
    }
    if (wants_log) {
        call.result["log"] = journal.lines();
    }
    for (const auto* key : {"msg", "diagnosis", "report", "warnings", "log", "diff", "review"}) {
        if (call.result.contains(key)) {
            secrets.mask(call.result[key]);
        }
    }
    if (call.result.contains("failed")) {
        spdlog::info("failed: {}", call.result.value("msg", ""));
    }
    return std::move(call.result);
}

} // namespace slurmwright
