// States that the exploration reaches only through two rare faults, set up directly.
#include "scenario.hpp"

#include <catch2/catch.hpp>

namespace slurmwright::simulation {
namespace {

struct Playground : Scenario {
    explicit Playground(const Release& release) : Scenario(plain(release)) {}

    // Must be green. Returns what it changed.
    Strings play(const Strings& limit = {}) {
        Circumstances calm;
        const auto report = Play(cluster, Declared(after, *cluster.release, {limit}), {}, calm).finish();
        CHECK(report.text() == "green");
        cluster.pass(3);
        return report.changes;
    }
    void stop(Program program) {
        cluster.stop(cluster["ctl"], cluster["ctl"][program]);
        cluster.pass(1);
    }
    void add_by_hand(const std::string& line) {
        cluster.write(cluster["ctl"], conf_file, cluster.text(cluster["ctl"], conf_file) + line + "\n");
        cluster.pass(1);
    }
    void check_converges() {
        CHECK_FALSE(play().empty());
        CHECK_THAT(differences(cluster, after, after.hosts()), Catch::Equals(Strings{}));
        CHECK_THAT(play(), Catch::Equals(Strings{}));
    }
};

} // namespace

TEST_CASE("a play that first has to make the controller answer leaves nothing to a rerun") {
    Playground s(*GENERATE(&slurm_22_05, &slurm_24_11));
    s.after.config["SlurmdSpoolDir"] = "/var/lib/slurm/spool";
    s.play({"ctl"});
    s.stop(GENERATE(Program::munged, Program::slurmctld));
    if (GENERATE(false, true)) {
        s.add_by_hand("SlurmctldPort=6900");
    }
    s.check_converges();
}

TEST_CASE("a controller that cannot be asked is not taken to hold what an earlier process had loaded") {
    Playground s(*GENERATE(&slurm_22_05, &slurm_24_11));
    auto& controller = s.cluster["ctl"];
    s.stop(Program::slurmctld);
    s.add_by_hand(GENERATE("SlurmctldPort=6900", "KillWait=45"));
    s.cluster.start(controller, controller[Program::slurmctld]);
    s.cluster.pass(3);
    s.stop(Program::munged);
    s.check_converges();
}

} // namespace slurmwright::simulation
