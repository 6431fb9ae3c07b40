#include "slurm/queue.hpp"

#include "base/diagnostic.hpp"
#include "slurm/values.hpp"

#include <array>
#include <set>

namespace slurmwright {
namespace {

// Those from UserName on are the request.
constexpr auto job_fields = std::to_array<std::string_view>(
    {"JobArrayID",    "Reason",        "StartTime",       "EndTime",       "PriorityLong", "JobID",    "State",
     "NodeList",      "SubmitTime",    "RestartCnt",      "UserName",      "Account",      "QOS",      "AllocNodes",
     "Partition",     "Reservation",   "ReqNodes",        "ExcNodes",      "Feature",      "Licenses", "tres-alloc",
     "tres-per-node", "tres-per-job",  "tres-per-socket", "tres-per-task", "mem-per-tres", "MaxNodes", "NumTasks",
     "MinCPUs",       "MinMemory",     "MinTmpDisk",      "TimeLimit",     "MinTime",      "Sockets",  "Cores",
     "Threads",       "OverSubscribe", "BatchFlag"});

// The name of a field, which the compiler turns into its place.
struct JobField {
    consteval JobField(const char* name) // NOLINT(google-explicit-constructor)
        : place(static_cast<std::size_t>(std::ranges::find(job_fields, name) - job_fields.begin())) {
        std::ignore = job_fields.at(place);
    }
    std::size_t place;
};

std::int64_t megabytes(std::string_view size) {
    return size.empty() || std::isdigit(static_cast<unsigned char>(size.back())) != 0
               ? parse_integer(size).value_or(0)
               : slurm_count(size).value_or(0) >> 20;
}

struct JobRow {
    std::array<std::string_view, job_fields.size()> cells;

    [[nodiscard]] std::string text(JobField field) const { return unless_null(trim(cells.at(field.place))); }
    [[nodiscard]] std::int64_t number(JobField field) const {
        return parse_integer(trim(cells.at(field.place))).value_or(0);
    }
    [[nodiscard]] std::int64_t minutes(JobField field) const {
        const auto time = text(field); // without hours it reads M:S, and so does Slurm's own notation
        return time.empty() ? 0 : std::max<std::int64_t>(slurm_seconds(time).value_or(0), 0) / 60;
    }
    // From the start of one field to the end of the row.
    [[nodiscard]] std::string_view from(JobField field) const {
        return {cells.at(field.place).begin(), cells.back().end()};
    }
};

void read_gres(const JobRow& row, JobRequest& asks) {
    const auto add = [&](JobField field, std::int64_t on_each_node, std::int64_t in_all) {
        for (const auto& [name, count] : resource_counts(row.text(field))) {
            // The CPUs of --cpus-per-task stand in the same list.
            if (name != "cpu") {
                asks.gres_on_each_node[name] = std::max(
                    {lookup(asks.gres_on_each_node, name), capped_product(count, on_each_node), std::int64_t{1}});
                asks.gres_in_all[name] = std::max(lookup(asks.gres_in_all, name), capped_product(count, in_all));
            }
        }
    };
    const auto sockets = std::max<std::int64_t>(asks.sockets, 1);
    add("tres-per-node", 1, asks.nodes);
    add("tres-per-socket", sockets, capped_product(sockets, asks.nodes));
    add("tres-per-task", 1, asks.tasks);
    add("tres-per-job", 0, 1);
}

JobRequest read_job_request(const JobRow& row) {
    JobRequest asks{.user = row.text("UserName"),
                    .account = row.text("Account"),
                    .qos = row.text("QOS"),
                    .origin = row.text("AllocNodes"),
                    .partitions = row.text("Partition"),
                    .reservation = row.text("Reservation"),
                    .required_nodes = row.text("ReqNodes"),
                    .excluded_nodes = row.text("ExcNodes"),
                    .features = row.text("Feature"),
                    .licenses = row.text("Licenses"),
                    .tres = row.text("tres-alloc"),
                    .most_nodes = row.number("MaxNodes"),
                    .tasks = std::max<std::int64_t>(row.number("NumTasks"), 1),
                    .cpus_on_each_node = row.number("MinCPUs"),
                    .memory_mb = megabytes(row.text("MinMemory")),
                    .disk_mb = megabytes(row.text("MinTmpDisk")),
                    .minutes = row.minutes("MinTime") > 0 ? row.minutes("MinTime") : row.minutes("TimeLimit"),
                    .sockets = row.number("Sockets"),
                    .cores = row.number("Cores"),
                    .threads = row.number("Threads"),
                    .exclusive = row.text("OverSubscribe") == "NO",
                    .interactive = row.text("BatchFlag") == "0"};
    const auto tres = "," + asks.tres;
    asks.nodes = parse_integer(text_after(tres, ",node=", ",")).value_or(1);
    asks.cpus = parse_integer(text_after(tres, ",cpu=", ",")).value_or(1);
    // Only the sum tells what the memory is asked for.
    const auto all_memory = megabytes(text_after(tres, ",mem=", ","));
    if (!row.text("mem-per-tres").empty()) {
        asks.memory_mb = all_memory / std::max<std::int64_t>(asks.nodes, 1);
    } else {
        asks.memory_is_per_cpu = asks.memory_mb > 0 && all_memory > capped_product(asks.memory_mb, asks.nodes);
    }
    read_gres(row, asks);
    return asks;
}

} // namespace

Counts resource_counts(std::string_view list) {
    Counts counts;
    if (list.empty()) {
        return counts;
    }
    std::string plain;
    for (const auto part : split(list, '(')) { // what is in brackets can hold commas
        plain += part.substr(part.find(')') + 1);
    }
    for (const auto& item : words(replace_all(replace_all(lower(plain), "gres/", ""), "gres:", ""), ",;|")) {
        auto parts = words(item, ":=*");
        std::erase(parts, "no_consume");
        const auto count = parts.size() > 1 ? slurm_count(parts.back()) : std::nullopt;
        parts.resize(parts.size() - (count ? 1 : 0));
        for (std::size_t length = 1; length <= std::min<std::size_t>(parts.size(), 2); ++length) {
            auto& sum = counts[length == 1 ? parts[0] : parts[0] + ":" + parts[1]];
            sum = capped_product(sum + capped_product(count.value_or(1), 1), 1);
        }
    }
    return counts;
}

std::string job_format(const std::string& separator) {
    Strings columns;
    for (const auto field : job_fields) {
        columns.push_back(fmt::format("{}:0{}", field, separator));
    }
    return join(columns, ",");
}

std::vector<Job> parse_jobs(std::string_view output, std::string_view separator) {
    std::vector<Job> jobs;
    jobs.reserve(static_cast<std::size_t>(std::ranges::count(output, '\n')));
    // With a hash of its text, which is the same whatever the separator.
    std::unordered_map<std::string_view, std::pair<std::shared_ptr<const JobRequest>, std::size_t>> requests;
    while (output.find_first_not_of(blanks) != std::string_view::npos) {
        JobRow row;
        const auto rest = output;
        bool is_whole = true;
        for (auto& cell : row.cells) {
            const auto end = output.find(separator);
            is_whole = is_whole && end != std::string_view::npos;
            cell = output.substr(0, end);
            output.remove_prefix(is_whole ? end + separator.size() : output.size());
        }
        if (!is_whole || row.number("JobID") == 0 || row.text("State").empty()) {
            throw Failure(
                Diagnostic{.summary = "The queue is unknown: squeue on {hosts} printed a row that cannot be read.",
                           .evidence = {replace_all(shortened(trim(rest)), separator, "|")},
                           .kind = "command"});
        }
        auto& [asks, asks_hash] = requests[row.from("UserName")];
        if (!asks) {
            asks = std::make_shared<const JobRequest>(read_job_request(row));
            asks_hash = std::hash<std::string>()(replace_all(std::string(row.from("UserName")), separator, "\n"));
        }
        const auto identity = fmt::format("{} {} {} {} {}", row.number("JobID"), row.text("State"),
                                          row.text("NodeList"), row.number("RestartCnt"), asks_hash);
        jobs.push_back({.id = row.text("JobArrayID"),
                        .state = row.text("State"),
                        .nodes = row.text("NodeList"),
                        .asks = asks,
                        .number = row.number("JobID"),
                        .reason = row.text("Reason"),
                        .submitted = row.number("SubmitTime"),
                        .started = row.number("StartTime"),
                        .ends = row.number("EndTime"),
                        .restarts = row.number("RestartCnt"),
                        .held = row.text("PriorityLong") == "0",
                        .fingerprint = std::hash<std::string>()(identity)});
    }
    return jobs;
}

void add_gpus_by_tasks(std::vector<Job>& jobs, std::string_view output) {
    std::map<std::int64_t, std::int64_t> tasks_per_gpu;
    std::int64_t number = 0;
    for (const auto line : split(output, '\n')) { // a job's name can hold a line break
        number = line.starts_with("JobId=") ? parse_integer(text_after(line, "JobId=")).value_or(0) : number;
        if (const auto tasks = parse_integer(text_after(line, " NtasksPerTRES="))) {
            tasks_per_gpu[number] = *tasks;
        }
    }
    for (auto& job : jobs) {
        if (const auto tasks = lookup(tasks_per_gpu, job.number); tasks > 0) {
            auto asks = std::make_shared<JobRequest>(*job.asks);
            asks->gres_on_each_node.emplace("gpu", 1);
            asks->gres_in_all.emplace("gpu", divided_up(asks->tasks, tasks));
            job.asks = std::move(asks);
        }
    }
}

void correct_exclusive(std::vector<Job>& jobs, std::string_view output) {
    std::map<std::int64_t, bool> holds_nodes;
    for (const auto line : split(output, '\n')) {
        if (const auto cells = words(line); cells.size() == 2) {
            holds_nodes[parse_integer(cells[0]).value_or(0)] = cells[1] == "NODE" || cells[1] == "TOPO";
        }
    }
    std::map<std::shared_ptr<const JobRequest>, std::shared_ptr<const JobRequest>> corrected; // like jobs share one
    for (auto& job : jobs) {
        const auto found = holds_nodes.find(job.number);
        if (found == holds_nodes.end() || found->second == job.asks->exclusive) {
            continue;
        }
        auto& asks = corrected[job.asks];
        if (!asks) {
            auto request = *job.asks;
            request.exclusive = found->second;
            asks = std::make_shared<const JobRequest>(std::move(request));
        }
        job.asks = asks;
    }
}

const Reservation* Queue::reservation(const std::string& name) const {
    const auto found = std::ranges::find(reservations, name, &Reservation::name);
    return found == reservations.end() ? nullptr : &*found;
}

std::vector<Strings> saved_name_lists(std::string_view job_state) {
    std::set<std::string_view> lists;
    const auto byte = [&](std::size_t place) {
        return static_cast<std::size_t>(static_cast<unsigned char>(job_state[place]));
    };
    // A string is packed as its length in four bytes, the most significant first, and then its bytes with a NUL.
    for (auto comma = job_state.find(','); comma != std::string_view::npos;) {
        const auto before = job_state.rfind('\0', comma);
        const auto end = job_state.find('\0', comma);
        for (const std::size_t start : {before + 2, before + 3}) {
            if (before != std::string_view::npos && end != std::string_view::npos && start < end &&
                (byte(start - 2) << 8U) + byte(start - 1) == end - start + 1) {
                lists.insert(job_state.substr(start, end - start));
            }
        }
        comma = job_state.find(',', end);
    }
    std::vector<Strings> names;
    names.reserve(lists.size());
    for (const auto list : lists) {
        names.push_back(words(list, ","));
    }
    return names;
}

} // namespace slurmwright
