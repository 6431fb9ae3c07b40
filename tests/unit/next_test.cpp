#include "cluster/plan/next.hpp"
#include "support.hpp"

namespace slurmwright::testing {
namespace {

RunState changing() {
    return {.decider = "ctl",
            .batch = "c[0-1],ctl",
            .has_previous = true,
            .may_roll_back = true,
            .unproved = true,
            .expected = {.serves = true}};
}

Outcome failure_in(Wave wave, const std::string& host, bool changed, const std::string& kind = "") {
    return {.host = host,
            .wave = wave,
            .halts = wave <= Wave::controller,
            .diagnostics = {{.summary = "It broke.", .hosts = {host}, .kind = kind}},
            .changed = changed};
}

} // namespace

TEST_CASE("a change is at fault only if every node that worked before failed on it") {
    const auto phase_after = [](SlurmdFate first, SlurmdFate second) {
        Outcomes outcomes{failure_in(Wave::nodes, "c0", true), {.host = "c1", .wave = Wave::nodes, .slurmd = second}};
        outcomes[0].slurmd = first;
        return next(changing(), outcomes, {}).state.phase;
    };
    CHECK(phase_after(SlurmdFate::broken, SlurmdFate::broken) == Phase::roll_back);
    CHECK(phase_after(SlurmdFate::broken, SlurmdFate::working) == Phase::change);
    CHECK(phase_after(SlurmdFate::failed, SlurmdFate::untouched) == Phase::change);
}

TEST_CASE("going back asks only the hosts that may have heard of the change") {
    Outcomes outcomes{{.host = "c0", .wave = Wave::keys, .changed = true}, failure_in(Wave::controller, "ctl", true)};
    CHECK(next(changing(), outcomes, {}).assignments.at(0).hosts == Strings{"c0"});
    outcomes[1].loaded = true;
    CHECK(next(changing(), outcomes, {}).assignments.at(0).hosts == Strings{"c0", "c1"});
}

TEST_CASE("\"Nothing was changed\" is said only if no host may have changed") {
    CHECK(next(changing(), {failure_in(Wave::fence, "ctl", false)}, {}).diagnostics.at(0).now ==
          "Nothing was changed.");
    const Outcome silent{.host = "ctl", .wave = Wave::controller, .halts = true, .error = "killed"};
    CHECK(next(changing(), {silent}, {}).state.phase == Phase::roll_back);
}

TEST_CASE("a run that another has overtaken takes nothing back, and starts only what it stopped") {
    auto state = changing();
    const Outcomes outcomes{{.host = "c0", .wave = Wave::stop, .changed = true},
                            failure_in(Wave::controller, "ctl", false, superseded)};
    CHECK(next(state, outcomes, {}).waves.at(0).name == Wave::report);
    state.stops_daemons = true;
    CHECK(next(state, outcomes, {}).state.phase == Phase::resume);
}

TEST_CASE("a rollback is called one only if it is whole, and names what lasts") {
    auto state = changing();
    state.phase = Phase::roll_back;
    state.differs = true;
    state.setback = {.diagnostics = failure_in(Wave::controller, "ctl", true).diagnostics, .lasting = {"the accounts"}};
    const auto now = [&](const Outcomes& outcomes) {
        return next(state, outcomes, {.jobs = "1 job"}).diagnostics.at(0).now;
    };
    CHECK_THAT(now({}), Contains("Rolled back") && Contains("cannot be undone: the accounts"));
    CHECK_THAT(now({failure_in(Wave::nodes, "c1", true)}), Contains("incomplete on c1") && !Contains("Rolled back"));
    CHECK_THAT(now({failure_in(Wave::controller, "ctl", true)}), Contains("failed too"));
}

} // namespace slurmwright::testing
