#include "survey/settings.hpp"

#include "survey/logs.hpp"

#include <set>

namespace slurmwright::survey {
namespace {

constexpr std::size_t most_items = 1000;

// The items of a list in which a plain value is short for {`main_key`: value}. A lone string is cut at `separators`.
std::vector<Entry> items_of(const Entry& options, const std::string& key, const Strings& keys,
                            std::string_view separators) {
    const auto& given = options[key];
    auto list = given.is_array() ? given : Json::array();
    if (given.is_object()) {
        list.push_back(given);
    } else if (const auto text = as_text(given)) {
        list = words(*text, separators);
    }
    if (list.size() > most_items) {
        options.error(key, fmt::format("has more than {} items.", most_items));
        return {};
    }
    std::vector<Entry> items;
    for (std::size_t index = 0; index < list.size(); ++index) {
        const auto& item = list[index];
        if (item.is_null() || trim(as_text(item).value_or("a map")).empty()) {
            continue;
        }
        const Entry entry(item.is_object() ? item : Json{{keys[0], item}},
                          fmt::format("{}[{}].", options.subject(key), index), options.findings());
        // A misspelt key would silently weaken a check.
        for (const auto& [name, value] : entry.map().items()) {
            if (!contains(keys, lower(name))) {
                entry.error(shortened(name, 60), fmt::format("is unknown. The keys are {}.", prose_list(keys)),
                            contains(name, " ") ? "Quote text that holds a colon." : "");
            }
        }
        if (entry.text(keys[0]).empty() && !entry[keys[0]].is_structured()) {
            entry.error(keys[0], "is required.");
        }
        items.push_back(entry);
    }
    return items;
}

std::string shell_text(const Entry& entry, std::string_view key) {
    constexpr std::size_t longest = 100'000; // the kernel's limit for one argument is a little higher
    auto text = replace_all(entry.text(key), "\r\n", "\n");
    if (text.size() > longest || text.find('\0') != std::string::npos) {
        entry.error(key, "must be text of at most 100,000 bytes.", "Put a longer script into a file.");
    }
    return text;
}

std::int64_t whole_number(const Entry& entry, std::string_view key, std::int64_t most, std::int64_t fallback = 1) {
    const auto number = entry.has(key) ? as_integer(entry[key]) : fallback;
    if (!number || *number < 1 || *number > most) {
        entry.error(key, fmt::format("must be a whole number from 1 to {}, not {}.", most, describe(entry[key])));
        return fallback;
    }
    return *number;
}

// Values of Slurm's options hold commas, so only blanks part a lone string.
Strings slurm_options(const Entry& entry, std::string_view key) {
    static const Strings ours{"--job-name", "--nodelist", "--nodes", "--partition", "--reservation", "--wrap"};
    auto options = entry[key].is_array() ? entry.list(key) : words(entry.text(key));
    for (const auto& option : options) {
        if (!option.starts_with("--") || option == "--") {
            entry.error(key, fmt::format("{} is no long option.", describe(option)), "Write --name=value.");
        } else if (contains(ours, split(option, '=')[0])) {
            entry.error(key, fmt::format("verify sets {} itself.", split(option, '=')[0]));
        }
    }
    return options;
}

std::vector<SiteCommand> site_commands(const Entry& options, const std::string& key, const Strings& keys) {
    constexpr std::int64_t most_nodes = 100'000;
    std::vector<SiteCommand> commands;
    std::set<std::string> names;
    for (const auto& item : items_of(options, key, keys, "")) {
        const auto text = shell_text(item, "command");
        commands.push_back({.name = printable(item.text("name").empty() ? text : item.text("name")),
                            .text = text,
                            .compare = !item.has("compare") || item.flag("compare"),
                            .nodes = static_cast<std::size_t>(whole_number(item, "nodes", most_nodes)),
                            .partition = item.name("partition", false),
                            .options = slurm_options(item, "options")});
        if (!names.insert(commands.back().name).second && !text.empty()) {
            item.error("name", fmt::format("{} is there twice.", describe(commands.back().name)));
        }
    }
    return commands;
}

std::string absolute_path(const Entry& item) {
    auto path = item.text("path");
    if (!path.empty() && !path.starts_with('/')) {
        item.error("path", fmt::format("must be absolute, not {}.", describe(path)));
    }
    while (path.size() > 1 && path.ends_with('/')) {
        path.pop_back();
    }
    return path;
}

Strings log_patterns(const Entry& options, const std::string& key) {
    Strings patterns;
    for (const auto& item : items_of(options, key, {"pattern"}, "\n")) {
        patterns.push_back(item.text("pattern"));
        if (const Pattern pattern(patterns.back()); !pattern.fault().empty()) {
            options.error(key, fmt::format("{} is no pattern: {}.", describe(patterns.back()), pattern.fault()),
                          "Write it as for grep -E.");
        }
    }
    return patterns;
}

Url read_url(const Entry& item) {
    Url url{.address = item.text("url"),
            .text = item.text("contains"),
            .validate_certs = !item.has("validate_certs") || item.flag("validate_certs")};
    if (!lower(url.address).starts_with("http://") && !lower(url.address).starts_with("https://")) {
        item.error("url", "must begin with http:// or https://.");
    }
    for (const auto& status : item.list("status")) {
        url.statuses.push_back(parse_integer(status).value_or(0));
        if (url.statuses.back() < 100 || url.statuses.back() > 599) {
            item.error("status", fmt::format("{} is no HTTP status.", describe(status)));
        }
    }
    return url;
}

} // namespace

Settings read_settings(const Entry& options, bool check_mode) {
    constexpr std::int64_t seconds_a_day = 86400;
    constexpr std::int64_t most_days = 10'000;
    constexpr std::int64_t minutes_a_year = 525'600;
    Settings settings{
        .verifying = options.text("purpose") == "verify",
        .check_mode = check_mode,
        .conf_path = options.text("slurm_conf_path"),
        .user = options.name("user", false),
        .timeout = whole_number(options, "timeout", seconds_a_day),
        .strict = options.flag("strict"),
        .commands = site_commands(options, "commands", {"command", "name", "compare"}),
        .log_patterns = log_patterns(options, "log_patterns"),
        .log_ignore = log_patterns(options, "log_ignore"),
        .log_minutes = whole_number(options, "log_minutes", minutes_a_year),
        .jobs = site_commands(options, "jobs", {"command", "name", "compare", "nodes", "partition", "options"}),
        .partitions = options.list("partitions"),
        .reservation = options.name("reservation", false),
        .job_options = slurm_options(options, "job_options"),
        .mpi_command = shell_text(options, "mpi_command"),
        .mpi_max_latency = options.positive("mpi_max_latency"),
        .mpi_min_bandwidth = options.positive("mpi_min_bandwidth"),
        .history_days = whole_number(options, "history_days", most_days)};
    for (const auto& item : items_of(options, "binaries", {"path", "modules"}, ",\n")) {
        settings.binaries.push_back({absolute_path(item), words(join(item.list("modules"), " "))});
    }
    for (const auto& item : items_of(options, "mounts", {"path"}, ",\n")) {
        settings.mounts.push_back(absolute_path(item));
    }
    for (const auto& item : items_of(options, "urls", {"url", "status", "contains", "validate_certs"}, ", \n")) {
        settings.urls.push_back(read_url(item));
    }
    options.findings().throw_errors();
    return settings;
}

} // namespace slurmwright::survey
