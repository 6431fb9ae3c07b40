#pragma once

#include "daemons/slurm_client.hpp"
#include "survey/cluster.hpp"
#include "survey/shell.hpp"

namespace slurmwright::survey {

// The jobs of one run. They share a name of their own, and each has limits that end it even if this process is killed.
class TestJobs {
public:
    TestJobs(const SlurmClient& client, const Settings& settings);
    TestJobs(const TestJobs&) = delete;
    TestJobs& operator=(const TestJobs&) = delete;
    ~TestJobs();

    // A batch job with one step on each node, so that one bad node fails alone.
    Rows run_on_each(const std::map<std::string, Strings>& nodes_by_partition);
    // Shell text on the first node of an allocation, as a batch script would run.
    ShellRun run_script(const SiteCommand& command, const std::string& partition, const Strings& nodes);
    // Whether Slurm found no room in time, which says nothing of the cluster's health.
    static bool found_no_room(const ShellRun& ran);

    // The ids of those that were cancelled, and that Slurm still held after a wait.
    [[nodiscard]] const Strings& stuck() const { return stuck_; }
    [[nodiscard]] const std::string& name() const { return name_; }
    // The ids of the batch jobs that completed.
    [[nodiscard]] const Strings& completed() const { return completed_; }

private:
    struct Submitted {
        std::string node;
        Stopwatch clock;
    };

    [[nodiscard]] Strings options_for(const std::string& partition, const Strings& nodes) const;
    void submit(const std::string& partition, const std::string& node, Rows& rows);
    void collect(Rows& rows);
    void clear_away();
    // By id: the state, exit code and reason.
    [[nodiscard]] std::map<std::string, Strings> queued(const std::string& states) const;

    const SlurmClient& client_;
    const Settings& settings_;
    std::string name_;
    std::map<std::string, Submitted> waiting_;
    Strings completed_;
    Strings stuck_;
    bool clean_ = true;
};

} // namespace slurmwright::survey
