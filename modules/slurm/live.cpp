#include "slurm/live.hpp"

#include "base/encoding.hpp"

#include <array>

namespace slurmwright {
namespace {

std::string record_value(std::string_view line, std::string_view key) {
    return unless_null(text_after(line, fmt::format(" {}=", key)));
}

// Calls `visit` with the name and the line of each record of a one-line listing.
template <class Visit>
void each_record(std::string_view output, std::string_view opening, Visit visit) {
    for (const auto line : split(output, '\n')) {
        if (line.starts_with(opening)) {
            visit(std::string(text_after(line, opening)), line);
        }
    }
}

struct NodeReason {
    std::string text;
    std::string user = {};
    std::int64_t time = 0;
};

// Free text that ends in " [user@time]", where Slurm knows who set it. The text may quote an earlier such ending.
NodeReason node_reason(std::string_view line) {
    const auto reason = text_after(line, " Reason=", "\n");
    NodeReason found{std::string(trim(reason))};
    for (auto open = reason.find(" ["); open != std::string_view::npos; open = reason.find(" [", open + 1)) {
        const auto stamp = text_after(reason.substr(open), " [", "]");
        if (const auto at = stamp.rfind('@'); at != std::string_view::npos && parse_integer(stamp.substr(at + 1))) {
            found = {std::string(reason.substr(0, open)), std::string(stamp.substr(0, at)),
                     parse_integer(stamp.substr(at + 1)).value_or(0)};
        }
    }
    return found;
}

bool is_other_user(const std::string& user, const std::string& slurm_user) {
    // SlurmUser may be a number, and root's is the only one that is known here.
    if (const auto number = parse_integer(slurm_user)) {
        return !user.empty() && (user == "root") != (*number == 0);
    }
    return !user.empty() && !slurm_user.empty() && user != slurm_user;
}

// What slurmctld gives as the reason when it rejects a registration, in the releases from 20.11 to 26.05.
// "#" stands for a number, and "*" for a name or a list without blanks.
constexpr auto registration_reasons = std::to_array<std::string_view>({
    "Low RealMemory (reported:# < #% of configured:#)",
    "Low RealMemory",
    "Low socket\\*core\\*thread count",
    "Low CPUs",
    "Low TmpDisk",
    "CoreSpec differ",
    "Could not unpack gres data",
    "* count reported lower than configured (# < #)",
    "* count too low (# < #)",
    "* count changed and jobs are using them (# != #)",
    "* type (*) reported but not configured",
    "* type changed and jobs are using them",
    "* GRES core specification * for node * doesn't match socket boundaries. (Socket # is cores #-#)",
    "* GRES autodetected core affinity * on node * doesn't match socket boundaries. (Socket # is cores #-#). "
    "Consider setting *=l3cache_as_socket (recommended) or override this by manually specifying core affinity in "
    "gres.conf.",
    "* GRES autodetected core affinity * on node * doesn't match socket boundaries. (Socket # is cores #-#). "
    "See Socket Affinity section of gres.html for more information.",
});

// The length of the start of `text` that fits the pattern, or 0.
std::size_t fitting_length(std::string_view text, std::string_view pattern) {
    std::size_t at = 0;
    for (std::size_t i = 0; i < pattern.size(); ++i) {
        auto end = at;
        if (pattern[i] == '#') {
            end = text.find_first_not_of("0123456789.", at);
        } else if (pattern[i] == '*') {
            end = text.find_first_of(" )=", at);
        } else {
            i += pattern[i] == '\\' ? 1 : 0;
            end += text.substr(at).starts_with(pattern[i]) ? 1 : 0;
        }
        if (end == at || end == std::string_view::npos) {
            return 0;
        }
        at = end;
    }
    return at;
}

// Slurm joins several with commas, or for GRES with nothing. Any other word is an admin's.
bool is_registration_reason(std::string_view reason) {
    for (;;) {
        std::size_t length = 0;
        for (const auto pattern : registration_reasons) {
            length = std::max(length, fitting_length(reason, pattern));
        }
        if (length == 0 || length == reason.size()) {
            return length > 0;
        }
        reason.remove_prefix(length + (reason.substr(length).starts_with(", ") ? 2 : 0));
    }
}

} // namespace

std::string unless_null(std::string_view value) {
    return value == "(null)" || value == "N/A" || value == "None" ? "" : std::string(value);
}

LiveConfig LiveConfig::parse(std::string_view output) {
    LiveConfig config;
    for (const auto line : split(output, '\n')) {
        if (const auto equals = line.find('='); equals != std::string_view::npos) {
            config.entries.push_back(
                {std::string(trim(line.substr(0, equals))), std::string(trim(line.substr(equals + 1)))});
        }
    }
    config.booted_at = parse_integer(config.value("BOOT_TIME")).value_or(0);
    return config;
}

std::string LiveConfig::value(std::string_view key) const {
    const auto found = std::ranges::find_if(entries, [&](const Pair& entry) { return same_word(entry.key, key); });
    return found == entries.end() ? "" : unless_null(found->value);
}

std::optional<std::uint32_t> LiveConfig::hash(std::uint32_t client_hash) const {
    const auto line = value("HASH_VAL");
    if (line == "Match") {
        return client_hash;
    }
    const auto theirs = parse_integer(text_after(line, "Slurmctld=0x"), 16);
    return theirs ? std::optional(static_cast<std::uint32_t>(*theirs)) : std::nullopt;
}

Json LiveConfig::facts() const {
    Json facts = Json::object();
    for (const auto& [key, text] : entries) {
        const auto word = lower(text);
        if (word == "(null)" || word == "n/a") {
            facts[key] = nullptr;
        } else if (word == "yes" || word == "no") {
            facts[key] = word == "yes";
        } else {
            facts[key] = text;
        }
    }
    return facts;
}

std::string facts_digest(const Json& facts) {
    Fields stable;
    for (const auto& [key, value] : facts.items()) {
        if (key != "NEXT_JOB_ID" && key != "BOOT_TIME" && key != "HASH_VAL") {
            stable[key] = json_text(value);
        }
    }
    return digest(fields_text(stable));
}

bool LiveNode::is(std::string_view flag) const {
    return contains(words(state, "+*~#%!$@^-"), flag);
}

bool LiveNode::dormant() const {
    return is("FUTURE") || is("POWERED_DOWN") || is("POWERING_DOWN") || is("POWERING_UP") || is("POWER") ||
           contains(state, "~");
}

bool LiveNode::missed_ping() const {
    return is("NOT_RESPONDING") || contains(state, "*");
}

bool LiveNode::responds() const {
    return slurmd_started > 0 && !is("UNKNOWN") && !missed_ping();
}

std::int64_t earliest_registration(std::int64_t boot_time, std::int64_t unit_started) {
    return unit_started < boot_time ? boot_time - 1 : boot_time;
}

bool LiveNode::out_over_registration() const {
    return out_of_service() && !reason_by_admin && is_registration_reason(reason);
}

bool LiveNode::out_over_absence() const {
    return is("DOWN") && !is("DRAIN") && !reason_by_admin &&
           (reason == "Not responding" || reason == "Node unexpectedly rebooted");
}

bool LiveNode::out_over_job() const {
    // Some releases add the job's id to these.
    static constexpr std::array openings{"Prolog error",     "Epilog error",
                                         "Kill task failed", "batch job complete failure",
                                         "Duplicate jobid",  "SlurmdSpoolDir is full"};
    return std::ranges::any_of(openings, [&](const char* text) { return reason.starts_with(text); });
}

LiveNodes parse_nodes(std::string_view output, const std::string& slurm_user) {
    LiveNodes nodes;
    each_record(output, "NodeName=", [&](const std::string& name, std::string_view line) {
        auto reason = node_reason(line);
        nodes[name] = {.name = name,
                       .state = record_value(line, "State"),
                       .reason = std::move(reason.text),
                       .address = record_value(line, "NodeAddr"),
                       .version = record_value(line, "Version"),
                       .slurmd_started = parse_integer(record_value(line, "SlurmdStartTime")).value_or(0),
                       .reason_by_admin = is_other_user(reason.user, slurm_user),
                       .features = record_value(line, "AvailableFeatures"),
                       .gres = record_value(line, "Gres"),
                       .cpus = parse_integer(record_value(line, "CPUTot")).value_or(0),
                       .memory_mb = parse_integer(record_value(line, "RealMemory")).value_or(0),
                       .reason_time = reason.time};
    });
    return nodes;
}

LivePartitions parse_partitions(std::string_view output) {
    LivePartitions partitions;
    each_record(output, "PartitionName=", [&](const std::string& name, std::string_view line) {
        auto& fields = partitions[name];
        for (const auto& pair : words(line)) {
            fields.emplace(lower(pair.substr(0, pair.find('='))), unless_null(text_after(pair, "=")));
        }
    });
    return partitions;
}

PartitionStates states_of(const LivePartitions& partitions) {
    PartitionStates states;
    for (const auto& [name, fields] : partitions) {
        states[name] = lookup(fields, "state");
    }
    return states;
}

std::vector<Reservation> parse_reservations(std::string_view output) {
    std::vector<Reservation> reservations;
    each_record(output, "ReservationName=", [&](const std::string& name, std::string_view line) {
        const auto flags = words(record_value(line, "Flags"), ",");
        const auto nodes = record_value(line, "Nodes");
        reservations.push_back({name, nodes, record_value(line, "PartitionName"), record_value(line, "Licenses"),
                                !nodes.empty() && !contains(flags, "FLEX") && !contains(flags, "ANY_NODES")});
    });
    return reservations;
}

Hardware Hardware::parse(std::string_view output) {
    for (const auto& line : parse_text("slurmd -C", std::string(output)).lines) {
        if (line.starts("NodeName")) {
            Fields fields;
            for (const auto& [key, value] : line.pairs) {
                fields[lower(key)] = value;
            }
            const auto geometry = Geometry::of(fields);
            return {geometry.sockets, geometry.cores, geometry.threads,
                    parse_integer(fields["realmemory"]).value_or(0)};
        }
    }
    return {};
}

std::map<std::string, int> parse_gpu_models(std::string_view output) {
    std::map<std::string, int> models;
    for (const auto& name : words(output, "\n")) {
        // "NVIDIA RTX A6000" is an A6000: the model is the first word with a digit.
        const auto parts = words(name);
        const auto model = std::ranges::find_if(
            parts, [](const std::string& part) { return part.find_first_of("0123456789") != std::string::npos; });
        ++models[model != parts.end() ? *model : parts.back()];
    }
    return models;
}

std::string gpu_gres(const std::map<std::string, int>& models) {
    Strings items;
    for (const auto& [model, count] : models) {
        items.push_back(fmt::format("gpu:{}:{}", model, count));
    }
    return join(items, ",");
}

} // namespace slurmwright
