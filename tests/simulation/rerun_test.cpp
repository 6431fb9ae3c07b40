// States that the exploration reaches only through two rare faults, set up directly.
#include "scenario.hpp"

#include <catch2/catch.hpp>

namespace slurmwright::simulation {

TEST_CASE("a play that first has to make the controller answer leaves nothing to a rerun") {
    const auto& release = *GENERATE(&slurm_22_05, &slurm_24_11);
    auto scenario = Scenario::plain(release);
    auto& cluster = scenario.cluster;
    auto& controller = cluster["ctl"];
    auto site = scenario.before;
    const auto play = [&](const Strings& limit) {
        Circumstances calm;
        const auto report = Play(cluster, Declared(site, release, {limit}), {}, calm).finish();
        CHECK(report.text() == "green");
        cluster.pass(3);
        return report.changes;
    };
    site.config["SlurmdSpoolDir"] = "/var/lib/slurm/spool";
    play({"ctl"});

    const auto stopped = GENERATE(Program::munged, Program::slurmctld);
    cluster.stop(controller, controller[stopped]);
    cluster.pass(1);

    CHECK_FALSE(play({}).empty());
    CHECK(play({}) == Strings{});
}

} // namespace slurmwright::simulation
