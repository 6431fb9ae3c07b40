#include "slurm/queue.hpp"
#include "support.hpp"

#include <random>

namespace slurmwright::testing {

TEST_CASE("what a job asks for is read from squeue, whatever its options hold") {
    const std::string release = GENERATE("22.05", "24.11");
    const auto jobs = parse_jobs(recorded(release + "/squeue.txt"), "|#");
    const auto request = [&](auto is_it) {
        const auto found = std::ranges::find_if(jobs, is_it, [](const Job& job) { return *job.asks; });
        REQUIRE(found != jobs.end());
        return *found->asks;
    };
    CHECK(jobs.size() == 6);

    const auto shaped = request([](const JobRequest& each) { return each.features == "fast"; });
    CHECK(std::tuple(shaped.nodes, shaped.most_nodes, shaped.cpus) == std::tuple(1, 2, 2));
    CHECK(std::tuple(shaped.memory_mb, shaped.memory_is_per_cpu, shaped.minutes) == std::tuple(100, true, 30));

    const auto odd = request([](const JobRequest& each) { return each.account == "a|b"; });
    CHECK(resource_counts(odd.licenses) == Counts{{"solver", 1}});
    CHECK(odd.gres_on_each_node == Counts{{"scratch", 3}});
    CHECK(std::tuple(odd.memory_mb, odd.memory_is_per_cpu, odd.cpus_on_each_node) == std::tuple(300, false, 2));
}

TEST_CASE("a queue that is cut short or damaged is refused, and never reads as a shorter one") {
    const auto text = recorded("24.11/squeue.txt");
    std::mt19937 dice(1); // NOLINT(cert-msc32-c,cert-msc51-cpp): the same cases in every run
    for (int round = 0; round < 200; ++round) {
        const auto separator = text.find("|#", dice() % (text.size() - 3));
        INFO(separator);
        CHECK_THROWS_AS(parse_jobs(text.substr(0, separator) + text.substr(separator + 2), "|#"), Failure);
    }
    CHECK(parse_jobs("\n", "|#").empty());
}

TEST_CASE("resources are counted by name and by type") {
    CHECK(resource_counts("gpu:a:2(S:0,1),gpu:b:1") == Counts{{"gpu", 3}, {"gpu:a", 2}, {"gpu:b", 1}});
    CHECK(resource_counts("gres/gpu=2,gres:tape") == Counts{{"gpu", 2}, {"tape", 1}});
    CHECK(resource_counts("bandwidth:no_consume:4G") == Counts{{"bandwidth", std::int64_t{4} << 30}});
}

TEST_CASE("GPUs that are asked for by tasks come from scontrol") {
    const auto five_tasks = std::make_shared<JobRequest>(JobRequest{.tasks = 5});
    std::vector<Job> jobs{{.asks = five_tasks, .number = 1}, {.asks = five_tasks, .number = 2}};
    add_gpus_by_tasks(jobs, "JobId=1 JobName=two\nlines StdOut=/dev/null NtasksPerTRES=2 \nJobId=2 JobName=plain\n");
    CHECK(jobs[0].asks->gres_in_all == Counts{{"gpu", 3}});
    CHECK(jobs[1].asks->gres_in_all.empty());
}

TEST_CASE("on 26.05 only the column Exclusive tells which jobs hold whole nodes") {
    const auto unshared = std::make_shared<JobRequest>(JobRequest{.exclusive = true});
    std::vector<Job> jobs;
    for (const auto number : {1, 2, 3, 4}) {
        jobs.push_back({.asks = unshared, .number = number});
    }
    correct_exclusive(jobs, "1    NO    \n2    NODE  \n3    USER  \n");
    CHECK_FALSE(jobs[0].asks->exclusive);
    CHECK(jobs[1].asks->exclusive);
    CHECK_FALSE(jobs[2].asks->exclusive);
    CHECK(jobs[3].asks->exclusive);
}

} // namespace slurmwright::testing
