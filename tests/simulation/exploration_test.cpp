#include "explore.hpp"

#include <catch2/catch.hpp>
#include <spdlog/spdlog.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>

namespace slurmwright::simulation {

SLURMWRIGHT_JSON(Exploration, runs, endings, single_faults, possible_single_faults, failed_runs, failures)

namespace {

const bool is_quiet = (spdlog::set_level(spdlog::level::off), true);

// scripts/simulate passes its options in these.
std::string setting(const std::string& name) {
    const auto* value = std::getenv(("SIMULATION_" + name).c_str()); // NOLINT(concurrency-mt-unsafe): no threads
    return value == nullptr ? "" : value;
}

std::size_t count_setting(const std::string& name, std::size_t otherwise) {
    return setting(name).empty() ? otherwise : std::stoul(setting(name));
}

// Does its share of the seeds in a process of its own, which leaves its result in the file.
pid_t start_worker(const std::vector<std::size_t>& seeds, std::size_t runs_per_seed, std::FILE* result) {
    std::ignore = std::fflush(stdout);
    const auto pid = ::fork();
    if (pid != 0) {
        return pid;
    }
    Exploration share;
    for (const auto seed : seeds) {
        if (!contains(Scenario::kind_of(seed), setting("CHANGE"))) {
            continue;
        }
        try {
            share.add(explore(seed, runs_per_seed));
        } catch (const std::exception& error) {
            share.failures.push_back(fmt::format("seed {}: {}", seed, error.what()));
        }
        if (!share.failures.empty() && !setting("STOP_AT_FIRST").empty()) {
            break;
        }
    }
    fmt::print(result, "{}", json_text(share));
    ::_exit(std::fflush(result));
}

Exploration explore_in_parallel(std::size_t first_seed, std::size_t seeds, std::size_t runs, std::size_t processes) {
    std::vector<std::pair<pid_t, std::FILE*>> workers;
    for (std::size_t worker = 0; worker < processes; ++worker) {
        std::vector<std::size_t> share;
        for (auto seed = first_seed; seed < first_seed + seeds; ++seed) {
            // Each gets both releases, since one takes longer.
            if ((seed + seed / 2) % processes == worker) {
                share.push_back(seed);
            }
        }
        auto* result = std::tmpfile();
        REQUIRE(result != nullptr);
        workers.emplace_back(start_worker(share, (runs + seeds - 1) / seeds, result), result);
    }
    Exploration all;
    for (const auto& [pid, result] : workers) {
        int status = -1;
        ::waitpid(pid, &status, 0);
        std::rewind(result);
        all.add(status == 0 ? Json::parse(result).get<Exploration>() : Exploration{.failures = {"a worker crashed"}});
        std::ignore = std::fclose(result);
    }
    return all;
}

} // namespace

TEST_CASE("every promise holds, whichever operations fail, hang or are the last before a kill", "[exploration]") {
    const auto runs = count_setting("RUNS", 10'000);
    const auto seeds = count_setting("SEEDS", 2 * Scenario::seeds_per_round());
    const auto began = std::chrono::steady_clock::now();
    const auto all = explore_in_parallel(count_setting("FIRST_SEED", 0), seeds, runs, count_setting("PROCESSES", 1));
    const auto took = Seconds(std::chrono::steady_clock::now() - began).count();

    fmt::print("{} runs with faults on {} seeds in {:.1f} s, {:.0f} a second; {} broke a promise.\n", all.runs, seeds,
               took, static_cast<double>(all.runs) / took, all.failed_runs);
    fmt::print("{} had one fault, of {} possible, and {} had two. Endings: {}\n", all.single_faults,
               all.possible_single_faults, all.runs - all.single_faults, json_text(all.endings));
    for (const auto& failure : all.failures) {
        fmt::print("FAILED {}\n", failure);
    }
    CHECK(all.failures.empty());
    CHECK(all.runs >= (setting("CHANGE").empty() ? runs : 1));
}

TEST_CASE("one run, with a trace", "[.replay]") {
    REQUIRE_FALSE(setting("REPLAY").empty());
    CHECK_THAT(replay(setting("REPLAY")).violations, Catch::Equals(Strings{}));
}

} // namespace slurmwright::simulation
