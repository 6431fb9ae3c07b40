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

// Each seed has a process of its own, since the product forgets no file that it has parsed.
pid_t start_worker(std::size_t seed, std::size_t runs, std::FILE* result) {
    std::ignore = std::fflush(stdout);
    const auto pid = ::fork();
    if (pid != 0) {
        return pid;
    }
    ::alarm(static_cast<unsigned>(60 + runs)); // a run takes milliseconds, so this ends only one that never would
    Exploration found;
    try {
        found = explore(seed, runs);
    } catch (const std::exception& error) {
        found.failures.push_back(fmt::format("seed {}: {}", seed, error.what()));
    }
    fmt::print(result, "{}", json_text(found));
    ::_exit(std::fflush(result));
}

// Prints failures as they come, so that a long search need not end before they are looked into.
Exploration explore_in_parallel(std::size_t first_seed, std::size_t seeds, std::size_t runs, std::size_t processes) {
    Exploration all;
    std::map<pid_t, std::pair<std::size_t, std::FILE*>> workers;
    const auto collect = [&] {
        int status = -1;
        const auto [seed, result] = workers.extract(::wait(&status)).mapped();
        std::rewind(result);
        const auto found = status == 0 ? Json::parse(result).get<Exploration>()
                                       : Exploration{.failures = {fmt::format("seed {} crashed or never ended", seed)}};
        std::ignore = std::fclose(result);
        for (const auto& failure : found.failures) {
            fmt::print("FAILED {}\n", failure);
        }
        all.add(found);
    };
    const bool stops_at_first = !setting("STOP_AT_FIRST").empty();
    for (auto seed = first_seed; seed < first_seed + seeds && (all.failures.empty() || !stops_at_first); ++seed) {
        if (contains(Scenario::kind_of(seed), setting("CHANGE"))) {
            auto* result = std::tmpfile();
            REQUIRE(result != nullptr);
            workers[start_worker(seed, (runs + seeds - 1) / seeds, result)] = {seed, result};
        }
        if (workers.size() == processes) {
            collect();
        }
    }
    while (!workers.empty()) {
        collect();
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
    CHECK(all.failures.empty());
    CHECK(all.runs >= (setting("CHANGE").empty() ? runs : 1));
}

TEST_CASE("one run, with a trace", "[.replay]") {
    REQUIRE_FALSE(setting("REPLAY").empty());
    CHECK_THAT(replay(setting("REPLAY")).violations, Catch::Equals(Strings{}));
}

} // namespace slurmwright::simulation
