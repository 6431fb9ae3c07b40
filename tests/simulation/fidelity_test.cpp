// The simulated daemons against what the real ones were recorded to do.
#include "commands.hpp"
#include "scenario.hpp"

#include <catch2/catch.hpp>

#include <fstream>
#include <set>

namespace slurmwright::simulation {
namespace {

// The cluster of tests/recorded, set up by hand, with a job on c0.
class Handmade {
public:
    explicit Handmade(const Release& release) : cluster(release), conf_(release.recorded("slurm.conf")) {
        for (const auto* name : {"ctl", "c0", "c1", "c2"}) {
            auto& machine = cluster.add_machine(name, {Program::slurmctld, Program::slurmd});
            cluster.write(machine, key_file, std::string(32, 'k'), "munge:munge", 0600);
            cluster.write(machine, "/etc/default/slurmd", "SLURMD_OPTIONS='--conf-server ctl'\n");
            cluster.write(machine, conf_file, conf_);
            machine.cores = 2;
            machine.memory_mb = 24102;
        }
        restart("ctl", Program::slurmctld);
        for (const auto* name : {"c0", "c1", "c2"}) {
            restart(name, Program::slurmd);
        }
        REQUIRE(cluster.submit({.partition = "compute", .required_node = "c0"}));
        cluster.pass(10);
    }

    void restart(const std::string& host, Program program) {
        cluster.stop(cluster[host], cluster[host][program]);
        cluster.pass(1);
        cluster.start(cluster[host], cluster[host][program]);
        cluster.pass(1);
    }
    Output run(const std::string& host, Strings argv) { return run_command(cluster, cluster[host], {std::move(argv)}); }
    void edit(std::string_view from, std::string_view to) {
        REQUIRE(contains(conf_, from));
        cluster.write(cluster["ctl"], conf_file, replace_all(conf_, from, to));
    }
    // The client keeps the old file, as one that is to reach the running controller must.
    Output reconfigure() {
        auto output = run("c0", {"scontrol", "reconfigure"});
        cluster.pass(2);
        return output;
    }
    Service& slurmctld() { return cluster["ctl"][Program::slurmctld]; }
    std::string_view last_logged() { return cluster["ctl"].journal.back().text; }

    Cluster cluster;

private:
    std::string conf_;
};

const Release& each_release() {
    return *GENERATE(&slurm_22_05, &slurm_24_11);
}

Strings keys_of(std::string_view line) {
    Strings keys;
    for (const auto& word : words(line)) {
        if (contains(word, "=")) {
            keys.push_back(word.substr(0, word.find('=')));
        }
    }
    return keys;
}

bool is_subsequence(const Strings& part, const Strings& whole) {
    auto next = part.begin();
    for (const auto& item : whole) {
        next += next != part.end() && *next == item ? 1 : 0;
    }
    return !part.empty() && next == part.end();
}

// The cells of a row of the table that scripts/check-effects makes from its runs on real daemons.
Strings observed_effect(const std::string& title, const Release& release) {
    std::ifstream page(SOURCE_ROOT "/docs/effects.md");
    for (std::string line; std::getline(page, line);) {
        if (auto cells = words(line, "|"); cells.size() == 5 && cells[0] == title) {
            REQUIRE(contains(cells[4], release.series));
            return cells;
        }
    }
    FAIL("docs/effects.md has no row for " << title);
    return {};
}

} // namespace

TEST_CASE("simulated clients print the recorded fields, in the recorded order and layout") {
    const auto& release = each_release();
    Handmade real(release);
    const std::string reason = "fan 2 is loud, ticket=4711 State=bad";
    REQUIRE(real.run("ctl", {"scontrol", "update", "NodeName=c1", "State=DRAIN", "Reason=" + reason}).ok());

    for (const auto* what : {"nodes", "partitions"}) {
        const auto ours = words(real.run("ctl", {"scontrol", "--oneliner", "show", what}).out, "\n");
        const auto theirs = words(release.recorded(fmt::format("show-{}.txt", what)), "\n");
        for (const std::size_t line : {0, 1}) {
            CAPTURE(ours.at(line), theirs.at(line));
            CHECK(is_subsequence(keys_of(ours[line]), keys_of(theirs[line])));
            CHECK(text_after(ours[line], " State=") == text_after(theirs[line], " State="));
            CHECK(text_after(ours[line], " Reason=", "@") == text_after(theirs[line], " Reason=", "@"));
        }
    }
    for (const std::string what : {"config", "slurmd"}) {
        const auto lines = words(real.run("c0", {"scontrol", "show", what}).out, "\n");
        CHECK(lines.size() >= 4);
        for (const auto& line : lines) {
            // 24.11 shows task/none as "(null)".
            const bool varies = contains(lower(line), "time ") || contains(line, " as of ") || contains(line, "PID") ||
                                line.ends_with("/none");
            CAPTURE(line);
            CHECK(contains(lower(release.recorded("show-" + what + ".txt")),
                           lower(varies ? line.substr(0, line.rfind(' ') + 1) : line + "\n")));
        }
    }
    CHECK(words(real.run("c0", {"slurmd", "-C"}).out, "\n")[0] == words(release.recorded("slurmd-C.txt"), "\n")[0]);
    CHECK(release.recorded("show-config.txt").ends_with(real.run("ctl", {"scontrol", "ping"}).out));
}

TEST_CASE("a simulated slurmctld fails with the recorded lines") {
    const auto& release = each_release();
    const auto [from, to, record] = GENERATE(table<std::string, std::string, std::string>(
        {{"SlurmUser=slurm", "SlurmUser=slurm\nJobSubmitPlugins=nosuch", "job-submit-plugin-missing"},
         {"select/cons_tres", "select/nosuch", "select-plugin-missing"},
         {"ClusterName=hpc", "ClusterName=other", "cluster-name-mismatch"},
         {"SlurmctldHost=ctl", "SlurmctldHost=other", "not-a-controller"},
         {"/var/lib/slurm/slurmctld", "/nosuch/state", "state-folder-missing"},
         {"/var/lib/slurm/slurmctld", "/var/spool", "state-folder-unwritable"}}));
    Handmade real(release);
    real.edit(from, to);
    real.restart("ctl", Program::slurmctld);
    CHECK(real.slurmctld().failed);
    CHECK(real.last_logged() == release.recorded("slurmctld-" + record + ".log"));
    CHECK(real.cluster.harm.empty());
}

TEST_CASE("a simulated reconfigure does what the real one does") {
    const auto& release = each_release();
    Handmade real(release);
    const auto pid = real.slurmctld().pid;

    SECTION("only 24.11 starts a new process, and both keep drains and reset partitions") {
        real.run("ctl", {"scontrol", "update", "NodeName=c1", "State=DRAIN", "Reason=fan"});
        real.run("ctl", {"scontrol", "update", "PartitionName=extra", "State=DRAIN"});
        CHECK(real.reconfigure().ok());
        CHECK((real.slurmctld().pid != pid) == release.execs);
        CHECK(real.cluster.scheduler.nodes.at("c1").reason == "fan");
        CHECK(real.cluster.scheduler.partitions.at("extra") == "UP");
    }
    SECTION("a bad file kills 22.05, and 24.11 carries on") {
        real.edit("select/cons_tres", "select/nosuch");
        CHECK_FALSE(real.reconfigure().ok());
        CHECK(real.slurmctld().pid == (release.execs ? pid : 0));
    }
    SECTION("a new node kills 22.05") {
        real.edit("NodeName=nonesuch", "NodeName=nonesuch,c9");
        CHECK(real.reconfigure().ok() == release.execs);
        CHECK(real.slurmctld().alive() == release.execs);
    }
    SECTION("22.05 refuses another scheduler, and tells no node") {
        real.edit("SlurmUser=slurm", "SlurmUser=slurm\nSchedulerType=sched/builtin");
        CHECK(real.reconfigure().ok() == release.execs);
        CHECK(real.cluster["c0"][Program::slurmd].rereads == (release.execs ? 1 : 0));
    }
    SECTION("a 22.05 slurmd whose node has left and come back crashes, unless it has registered since") {
        const bool has_registered = GENERATE(false, true);
        real.edit("NodeName=c2", "NodeName=c3");
        real.restart("ctl", Program::slurmctld);
        real.edit("NodeName=c2", "NodeName=c2");
        real.restart("ctl", Program::slurmctld);
        real.cluster.pass(has_registered ? 3 : 0);
        CHECK(real.reconfigure().ok());
        CHECK(real.cluster["c2"][Program::slurmd].alive() == (release.execs || has_registered));
    }
    SECTION("slurmctld keeps its port") {
        real.edit("SlurmUser=slurm", "SlurmUser=slurm\nSlurmctldPort=6900");
        CHECK(real.reconfigure().ok());
        CHECK(real.slurmctld().port == 6817);
    }
    CHECK(real.cluster.harm.empty());
}

TEST_CASE("a simulated slurmctld loses the jobs that the real one loses") {
    const auto& release = each_release();
    const auto [from, to, loses] = GENERATE(table<std::string, std::string, bool>(
        {{"NodeName=c[0-1]", "NodeName=c1", true},
         {"PartitionName=compute", "PartitionName=renamed", true},
         {"c[0-1] Sockets=1 CoresPerSocket=2", "c[0-1] Sockets=1 CoresPerSocket=1", true},
         {"/var/lib/slurm/slurmctld", "/var/lib/slurm/elsewhere", true},
         {"c[0-1] Sockets=1 CoresPerSocket=2", "c[0-1] Sockets=2 CoresPerSocket=1", false},
         {"Nodes=nodegroup_compute", "Nodes=c1", false},
         {"RealMemory=500", "RealMemory=9000000", false}}));
    Handmade real(release);
    real.edit(from, to);
    real.restart("ctl", Program::slurmctld);
    CAPTURE(to, real.cluster.harm);
    CHECK(real.cluster.harm.size() == (loses ? 1 : 0));
    CHECK(real.cluster.jobs.size() == (loses ? 0 : 1));
}

TEST_CASE("a change starts the same daemons, and is refused for the same jobs, as on real hosts") {
    using Edit = void (*)(Site&);
    const auto& release = each_release();
    const auto [title, edit] = GENERATE(table<std::string, Edit>(
        {{"Add a partition", +[](Site& site) { site.partitions["new"] = {"main"}; }},
         {"Take a busy node out of a partition", +[](Site& site) { site.partitions["wide"] = {"main"}; }},
         {"Put a node into a partition", +[](Site& site) { site.partitions["main"].emplace_back("extra"); }},
         {"Remove a partition", +[](Site& site) { site.partitions.erase("wide"); }},
         {"Add a node", +[](Site& site) { site.groups["extra"].emplace_back("c3"); }},
         {"Remove a node", +[](Site& site) { site.groups["extra"].clear(); }},
         {"Change the number of cores", +[](Site& site) { site.extra_cores = 4; }},
         {"Replace the munge key", +[](Site& site) { site.munge_key += " Replaced."; }},
         {"Turn accounting on", +[](Site& site) { site.database_host = "ctl"; }}}));
    CAPTURE(title, release.series);
    const auto observed = observed_effect(title, release);
    auto scenario = Scenario::plain(release);
    auto& cluster = scenario.cluster;
    edit(scenario.after);
    const Declared declared(scenario.after, release);
    Circumstances calm;
    REQUIRE(cluster.submit({.partition = "wide", .required_node = "c2"}));
    const auto before = cluster;

    auto report = Play(cluster, declared, {}, calm).finish();
    // What follows "applied" is about other jobs than this batch job.
    CHECK(report.refused() == observed[3].starts_with("**refused**"));
    if (report.refused()) {
        cluster.end_jobs();
        report = Play(cluster, declared, {}, calm).finish();
    }
    CHECK(report.text() == "green");
    std::set<std::string> started;
    for (std::size_t i = 0; i < cluster.machines.size(); ++i) {
        const bool is_new = cluster.machines[i].name == "c3";
        for (const auto& service : cluster.machines[i].services) {
            if (service.starts > before.machines[i][service.program].starts &&
                !(is_new && service.program == Program::munged)) {
                started.insert((is_new ? "the new node's " : "") + service.name());
            }
        }
    }
    CHECK((started.empty() ? "nothing" : join({started.begin(), started.end()}, ", ")) ==
          observed[release.execs ? 2 : 1]);
    CHECK_THAT(cluster.harm, Catch::Equals(Strings{}));
}

} // namespace slurmwright::simulation
