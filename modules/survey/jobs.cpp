#include "survey/jobs.hpp"

#include "base/encoding.hpp"
#include "slurm/hostlist.hpp"

#include <spdlog/spdlog.h>

namespace slurmwright::survey {
namespace {

std::int64_t minutes_for(const Settings& settings) {
    return settings.timeout / 60 + 1;
}

Row job_row(Result result, std::string detail, const std::string& node) {
    return {result, "jobs", std::move(detail), {}, {node}};
}

// squeue gives the status as wait(2) does.
std::string how_it_ended(const std::string& state, const std::string& code, const std::string& reason) {
    const auto status = parse_integer(code).value_or(0);
    const auto how = status == 0         ? ""
                     : status % 256 == 0 ? fmt::format(", exit status {}", status / 256)
                                         : fmt::format(", signal or error {}", status);
    return fmt::format("the job ended as {}{}{}", state, how, reason == "None" ? "" : " (" + reason + ")");
}

} // namespace

TestJobs::TestJobs(const SlurmClient& client, const Settings& settings)
    : client_(client), settings_(settings),
      name_(job_name_prefix + digest(client_.system().random_bytes(16)).substr(0, 8)) {}

TestJobs::~TestJobs() {
    try {
        clear_away();
    } catch (const std::exception& error) {
        spdlog::warn("The jobs named {} could not be cancelled, and end by their limits: {}", name_, error.what());
    }
}

Strings TestJobs::options_for(const std::string& partition, const Strings& nodes) const {
    // The nice value puts every user's job ahead of ours.
    Strings options{"--job-name=" + name_,
                    "--partition=" + partition,
                    "--nodelist=" + fold_hostlist(nodes),
                    fmt::format("--nodes={}", nodes.size()),
                    "--ntasks-per-node=1",
                    fmt::format("--time={}", minutes_for(settings_)),
                    "--time-min=1",
                    "--nice=1000000"};
    if (!settings_.reservation.empty()) {
        options.push_back("--reservation=" + settings_.reservation);
    }
    append(options, settings_.job_options);
    return options;
}

std::map<std::string, Strings> TestJobs::queued(const std::string& states) const {
    std::map<std::string, Strings> jobs;
    for (const auto& line : words(client_.ask({"squeue", "--all", "--noheader", "--name=" + name_, "--states=" + states,
                                               "--Format=JobID:0|,State:0|,exit_code:0|,Reason:0|"}),
                                  "\n")) {
        if (const auto cells = words(line, "|"); cells.size() > 3) {
            jobs[cells[0]] = {cells.begin() + 1, cells.end()};
        }
    }
    return jobs;
}

void TestJobs::submit(const std::string& partition, const std::string& node, Rows& rows) {
    Strings argv{client_.system().find_program("sbatch"),
                 "--parsable",
                 "--no-requeue",
                 "--output=/dev/null",
                 "--chdir=/tmp",
                 fmt::format("--deadline=now+{}minutes", 2 * minutes_for(settings_) + 1)};
    append(argv, options_for(partition, {node}));
    argv.emplace_back(
        R"(--wrap=[ -e "$SLURM_CONF" ] || unset SLURM_CONF; PATH=$PATH:$SLURMWRIGHT_BIN; srun --mpi=none true)");
    clean_ = false;
    const auto output = run_as_user(client_.system(), settings_, argv, Seconds(30));
    if (const auto id = words(output.out, ";\n"); output.ok() && !id.empty()) {
        waiting_.insert_or_assign(id[0], Submitted{node, Stopwatch(client_.system())});
    } else if (output.timed_out || contains(output.err, "Unable to contact")) {
        // Every further node would take as long to say the same.
        throw Failure(Diagnostic{.summary = "slurmctld stopped answering.", .cause = output.complaint()});
    } else {
        rows.push_back(job_row(Result::failed, "the job was refused: " + output.complaint(), node));
    }
}

void TestJobs::collect(Rows& rows) {
    static const Strings under_way{"PENDING", "CONFIGURING", "RUNNING", "SUSPENDED", "COMPLETING"};
    const auto jobs = queued("all");
    Strings late;
    std::erase_if(waiting_, [&](const auto& entry) {
        const auto& [id, job] = entry;
        if (!jobs.contains(id)) {
            rows.push_back(job_row(Result::not_run, "Slurm forgot the job before its end was seen", job.node));
            return true;
        }
        const auto& fields = jobs.at(id);
        const auto& state = fields[0];
        if (contains(under_way, state) && !job.clock.past(Seconds(settings_.timeout))) {
            return false;
        }
        if (state == "COMPLETED") {
            completed_.push_back(id);
            rows.push_back(job_row(Result::passed, "a batch job with one step completed", job.node));
        } else if (contains(under_way, state)) {
            late.push_back(id);
            const bool waits = state == "PENDING" || state == "SUSPENDED";
            rows.push_back(job_row(waits ? Result::not_run : Result::failed,
                                   fmt::format("the job was still {} after {} s{}", state, settings_.timeout,
                                               waits ? " (" + fields[2] + ")" : ""),
                                   job.node));
        } else {
            rows.push_back(job_row(state == "PREEMPTED" ? Result::not_run : Result::failed,
                                   how_it_ended(state, fields[1], fields[2]), job.node));
        }
        return true;
    });
    if (!late.empty()) {
        late.insert(late.begin(), "scancel");
        std::ignore = client_.run(late);
    }
}

Rows TestJobs::run_on_each(const std::map<std::string, Strings>& nodes_by_partition) {
    constexpr std::size_t most_at_once = 200;
    Rows rows;
    const auto wait_for_fewer_than = [&](std::size_t count) {
        for (const Stopwatch clock{client_.system()}; waiting_.size() >= count;) {
            clock.pause(Seconds(1));
            collect(rows);
        }
    };
    for (const auto& [partition, nodes] : nodes_by_partition) {
        for (const auto& node : nodes) {
            submit(partition, node, rows);
            wait_for_fewer_than(most_at_once);
        }
    }
    wait_for_fewer_than(1);
    clear_away();
    return rows;
}

ShellRun TestJobs::run_script(const SiteCommand& command, const std::string& partition, const Strings& nodes) {
    constexpr int status_of_timeout = 124;
    constexpr std::int64_t seconds_to_end = 15;
    Strings job{client_.system().find_program("salloc"), "--quiet", fmt::format("--immediate={}", settings_.timeout)};
    append(job, options_for(partition, nodes));
    append(job, command.options);
    // An interactive step holds no resources, and its output needs no shared file system.
    append(job, {client_.system().find_program("srun"), "--interactive", "--preserve-env", "--mpi=none", "--chdir=/tmp",
                 "timeout", "--kill-after=5", std::to_string(settings_.timeout)});
    append(job, login_shell(command.text));
    // OpenHPC's profile does nothing inside a job, which inherits the modules of the shell that submits it.
    Strings argv{"bash", "-lc", R"(exec "$@")", "bash"};
    append(argv, job);
    clean_ = false;
    ShellRun ran(run_as_user(client_.system(), settings_, argv, Seconds(2 * settings_.timeout + seconds_to_end)));
    ran.output.timed_out = ran.output.timed_out || ran.output.status == status_of_timeout;
    clear_away();
    return ran;
}

bool TestJobs::found_no_room(const ShellRun& ran) {
    const auto& said = ran.output.err;
    return !ran.began && (contains(said, "nodes are busy") || contains(said, "Connection timed out") ||
                          contains(said, "Immediate execution impossible"));
}

void TestJobs::clear_away() {
    if (std::exchange(clean_, true)) {
        return;
    }
    const Seconds patience(std::min<std::int64_t>(settings_.timeout, 60));
    std::ignore = client_.run({"scancel", "--name=" + name_}, Seconds(30));
    for (const Stopwatch clock{client_.system()};; clock.pause(Seconds(1))) {
        Strings left;
        for (const auto& [id, fields] : queued("PENDING,CONFIGURING,RUNNING,SUSPENDED,COMPLETING")) {
            if (!contains(stuck_, id)) {
                left.push_back(id);
            }
        }
        if (left.empty() || clock.past(patience)) {
            append(stuck_, left);
            return;
        }
    }
}

} // namespace slurmwright::survey
