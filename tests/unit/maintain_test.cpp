#include "slurm/hostlist.hpp"
#include "support.hpp"
#include "upkeep/maintain/plan_report.hpp"
#include "upkeep/maintain/plan_roster.hpp"

#include <random>

namespace slurmwright::maintain::testing {
namespace {

using Catch::Matchers::Contains;

constexpr std::int64_t hour = 3600;
constexpr std::int64_t day = 24 * hour;

// A cluster and a play with a host for each node.
struct Site {
    explicit Site(const std::string& names)
        : config(slurmwright::testing::config_from("NodeName=" + names + "\n")), partitions{
                                                                                     {"all", {{"nodes", names}}}} {
        for (const auto& name : expand_hostlist(names)) {
            set(name, "IDLE");
            request.hosts.push_back({.host = name, .hostname = name, .recipe = "patch"});
        }
    }

    void set(const std::string& name, std::string state, std::string reason = "") {
        nodes[name] = {.name = name, .state = std::move(state), .reason = std::move(reason), .slurmd_started = 1};
    }
    void add_job(const std::string& name, std::int64_t seconds = 0, std::string state = "RUNNING") {
        jobs.push_back({.id = std::to_string(jobs.size() + 1),
                        .state = std::move(state),
                        .nodes = name,
                        .ends = seconds > 0 ? now + seconds : 0});
    }
    [[nodiscard]] Look look() const { return {nodes, jobs, now}; }
    void begin() { run = plan_run(request, run, config, partitions, look()); }
    void end() { run.renewed_at = 0; }

    Turn step() {
        auto turn = plan_turn(run, look());
        note_drains(run, turn, look());
        for (const auto& name : turn.lift) {
            set(name, "IDLE");
        }
        for (const auto& name : turn.drain) {
            set(name, "IDLE+DRAIN", waiting_reason);
        }
        return turn;
    }
    void finish(const std::string& name, Stage stage = Stage::done) {
        run.find(name)->stage = stage;
        run.progress_at = now;
        stage == Stage::done ? set(name, "IDLE") : set(name, "IDLE+DRAIN", failed_reason + "no");
    }
    [[nodiscard]] std::size_t drained() const {
        return static_cast<std::size_t>(
            std::ranges::count_if(nodes, [](const auto& entry) { return entry.second.is("DRAIN"); }));
    }

    Config config;
    LivePartitions partitions;
    LiveNodes nodes;
    std::vector<Job> jobs;
    std::int64_t now = 1000 * day;
    Request request{.owner = {"run", "machine", "play"}, .bounds = {.timeout = 100 * day}, .resume_days = 14};
    Run run;
};

} // namespace

TEST_CASE("maintain: an empty node starts only once it has been seen drained and still empty") {
    Site site("c[0-2]");
    site.begin();
    const auto first = site.step();
    CHECK(first.drain == Strings{"c0"});
    CHECK(first.start.empty());
    SECTION("no job got in") {
        CHECK(site.step().start == Strings{"c0"});
    }
    SECTION("a job got in") {
        site.add_job("c0", hour, GENERATE("RUNNING", "SUSPENDED", "COMPLETING", "CONFIGURING"));
        const auto second = site.step();
        CHECK(second.start.empty());
        CHECK(second.drain == Strings{"c1"});
    }
    SECTION("its epilog still runs") {
        site.set("c0", "IDLE+COMPLETING+DRAIN", waiting_reason);
        CHECK(site.step().start.empty());
    }
}

TEST_CASE("maintain: the node whose jobs end first is drained, and gives way to one that is empty") {
    Site site("c[0-2]");
    site.request.bounds.out = 1;
    site.add_job("c0");
    site.add_job("c1", 9 * hour);
    site.add_job("c2", hour);
    site.begin();
    CHECK(site.step().drain == Strings{"c2"});
    site.jobs.erase(site.jobs.begin());
    const auto turn = site.step();
    CHECK(turn.lift == Strings{"c2"});
    CHECK(turn.drain == Strings{"c0"});
}

TEST_CASE("maintain: a drain moves to another node only while none of its jobs ends") {
    Site site("c[0-1]");
    for (const auto* name : {"c1", "c1", "c1", "c0", "c0"}) {
        site.add_job(name);
    }
    site.begin();
    CHECK(site.step().drain == Strings{"c0"});
    site.now += 50;
    site.jobs.pop_back();
    site.step();
    site.now += 50;
    CHECK(site.step().lift.empty());
    site.now += 50;
    const auto turn = site.step();
    CHECK(turn.lift == Strings{"c0"});
    CHECK(turn.drain == Strings{"c1"});
}

TEST_CASE("maintain: one node goes first alone, and so does the controller's") {
    Site site("c[0-4]");
    site.request.bounds.out = "100%";
    site.request.hosts[0].daemons = {"slurmctld", "slurmd"};
    site.begin();
    for (const auto& round : {Strings{"c1"}, Strings{"c2", "c3", "c4"}, Strings{"c0"}}) {
        site.step();
        REQUIRE(site.step().start == round);
        std::ranges::for_each(round, [&](const auto& name) { site.finish(name); });
    }
    CHECK(site.step().stop == Stop::nothing_left);
}

TEST_CASE("maintain: a full cluster is finished within the limits, and endless jobs hold up only their nodes") {
    const auto [names, endless] = GENERATE(std::pair("c[001-003]", 1U), std::pair("c[001-003]", 2U),
                                           std::pair("c[001-002]", 1U), std::pair("c[001-120]", 30U));
    Site site(names);
    site.begin();
    // Nodes are shared, no job has a limit, and the queue refills each node that is in service.
    std::minstd_rand random(1); // NOLINT(cert-msc32-c,cert-msc51-cpp): the same cluster each time
    std::map<std::string, std::int64_t> busy_until;
    const auto all = expand_hostlist(names);
    const auto expected = all.size() - endless;
    while (site.run.names(Stage::done).size() < expected) {
        REQUIRE(site.now - site.run.began < 2 * day);
        site.jobs.clear();
        for (std::size_t at = 0; at < all.size(); ++at) {
            auto& until = busy_until[all[at]];
            until = site.nodes[all[at]].is("DRAIN") ? until : site.now + 600 + static_cast<int>(random() % 1200);
            if (at < endless || site.now < until) {
                site.add_job(all[at]);
            }
        }
        const auto turn = site.step();
        REQUIRE(site.drained() <= site.run.limits.out);
        REQUIRE(turn.start.size() <= site.run.limits.working);
        for (const auto& name : turn.start) {
            REQUIRE(site.look().is_empty(name));
            site.finish(name);
        }
        site.now += 120;
    }
    CHECK(site.run.names(Stage::todo) == Strings(all.begin(), all.begin() + endless));
}

TEST_CASE("maintain: what others hold stays theirs") {
    Site site("c[0-4]");
    site.set("c0", "DOWN", "Not responding");
    site.set("c1", "IDLE+POWERED_DOWN");
    site.set("c2", "IDLE+DRAIN", "Slurmwright: held for a configuration change");
    site.set("c3", "IDLE+DRAIN+REBOOT_REQUESTED", "Reboot ASAP");
    site.set("c4", "IDLE+DRAIN", "bad fan");
    site.request.bounds.out = 5;
    site.begin();
    site.run.find("c0")->stage = Stage::done;
    const auto turn = site.step();
    CHECK(turn.start == Strings{"c4"});
    CHECK(turn.drain.empty());
    CHECK(turn.lift.empty());
    CHECK_FALSE(is_complete(site.run, site.look()));
    for (const auto* name : {"c2", "c3", "c4"}) {
        site.finish(name);
    }
    CHECK(is_complete(site.run, site.look()));
}

TEST_CASE("maintain: failed nodes count as out of service, and too many stop the run") {
    Site site("c[0-3]");
    site.request.bounds = {.out = GENERATE(1, 3), .timeout = day};
    site.begin();
    site.finish("c0", Stage::failed);
    if (site.run.limits.out == 1) {
        CHECK(site.step().stop == Stop::no_room);
    } else {
        CHECK(site.step().stop == Stop::not_yet);
        site.finish("c1", Stage::failed);
        CHECK(site.step().stop == Stop::too_many_failures);
    }
}

TEST_CASE("maintain: past the deadline it takes empty nodes, waits for none, and names the jobs") {
    Site site("c[0-2]");
    site.add_job("c[0-2]", 3 * day);
    site.request.bounds.timeout = hour;
    site.begin();
    CHECK(site.step().drain == Strings{"c0", "c1"});
    site.now += hour;
    site.jobs[0].nodes = "c[0,2]";
    const auto turn = site.step();
    CHECK(turn.start == Strings{"c1"});
    CHECK(turn.lift == Strings{"c0"});
    site.finish("c1");
    CHECK(site.step().stop == Stop::deadline);
    const auto faults = judge_run(site.run, site.look());
    REQUIRE(faults.size() == 1);
    CHECK(faults[0].hosts == Strings{"c0", "c2"});
    CHECK(faults[0].evidence.at(0) == "c0 waits for job 1, for up to 71 h more");
}

TEST_CASE("maintain: an unfinished run is continued, while it is recent and does the same") {
    Site site("c[0-2]");
    site.begin();
    site.finish("c0");
    site.set("c1", "IDLE+DRAIN", waiting_reason);
    site.end();
    Strings done{"c0"};
    SECTION("at once") {}
    SECTION("after a run for another node, which lifts the forgotten drain") {
        const auto hosts = std::exchange(site.request.hosts, {site.request.hosts[2]});
        site.begin();
        CHECK(site.step().lift == Strings{"c1"});
        site.finish("c2");
        CHECK_FALSE(is_complete(site.run, site.look()));
        site.end();
        site.request.hosts = hosts;
        done = {"c0", "c2"};
    }
    SECTION("next month") {
        site.now += 28 * day;
        done = {};
    }
    SECTION("with other tasks") {
        site.request.hosts[0].recipe = "another";
        done = {};
    }
    site.begin();
    CHECK(site.run.names(Stage::done) == done);
}

TEST_CASE("maintain: a second run is refused while the first may live") {
    Site site("c[0-2]");
    site.begin();
    SECTION("on the same machine, its process decides") {
        site.request.other_plays = {"play"};
        site.now += 2 * day;
        CHECK_THROWS_WITH(site.begin(), Contains("another run"));
        site.request.other_plays = {};
    }
    SECTION("elsewhere, its silence does") {
        site.request.owner.machine = "other";
        CHECK_THROWS_WITH(site.begin(), Contains("another run"));
        site.now += hour;
    }
    SECTION("but the site's tasks are silent") {
        site.request.owner.machine = "other";
        site.run.find("c0")->stage = Stage::working;
        site.now += hour;
        CHECK_THROWS_WITH(site.begin(), Contains("another run"));
        site.request.takes_over = true;
    }
    CHECK_NOTHROW(site.begin());
}

TEST_CASE("maintain: hosts are matched to nodes as slurmd would, and login nodes are left out") {
    Site site("c[0-3]");
    site.config = slurmwright::testing::config_from("NodeName=c0 NodeHostname=alpha\nNodeName=c[1-3],login\n");
    site.set("login", "IDLE");
    const Diagnostics lost{{.summary = "Ansible cannot reach {hosts}."}};
    site.request.hosts = {{.host = "one", .hostname = "alpha"},
                          {.host = "two", .hostname = "beta", .node = "c1"},
                          {.host = "c2.example.org", .faults = lost},
                          {.host = "four", .faults = lost},
                          {.host = "login", .hostname = "login", .faults = check_task_file({})}};
    site.begin();
    CHECK(site.run.names(Stage::todo) == Strings{"c0", "c1"});
    CHECK(site.run.find("c0")->host == "one");
    CHECK(site.run.names(Stage::unreachable) == Strings{"c2"});
    // It may be c3.
    REQUIRE(site.run.remarks.size() == 1);
    CHECK(site.run.remarks[0].severity == Severity::error);

    site.config = slurmwright::testing::config_from("NodeName=c0 NodeHostname=alpha\nNodeName=c1 NodeHostname=alpha\n");
    CHECK_THROWS_WITH(site.begin(), Contains("share the host alpha"));
}

TEST_CASE("maintain: limits are numbers or percentages") {
    const auto limits = [](const Bounds& bounds, std::size_t nodes) {
        const auto found = limits_for(bounds, nodes);
        return std::array{found.working, found.out, found.failures};
    };
    using Counts = std::array<std::size_t, 3>;
    CHECK(limits({}, 1) == Counts{1, 1, 1});
    CHECK(limits({}, 2) == Counts{1, 1, 1});
    CHECK(limits({}, 3) == Counts{1, 2, 1});
    CHECK(limits({}, 500) == Counts{50, 100, 25});
    CHECK(limits({.out = " 25 %", .failures = "0"}, 100) == Counts{25, 25, 0});
    CHECK(limits({.out = "4", .working = "50%", .failures = "1%"}, 10) == Counts{4, 4, 1});
    for (const Json& bad : {Json(0), Json("0%"), Json("101%"), Json("many"), Json(true), Json::array({1})}) {
        CHECK_THROWS_WITH(limits({.out = bad}, 10), Contains("maintain_max_out: must be"));
    }
}

TEST_CASE("maintain: a task file that would fail on every node is refused") {
    const auto problem = [](Strings keywords) {
        const auto faults = check_task_file({.path = "/patch.yml", .is_list = true, .keywords = std::move(keywords)});
        return faults.empty() ? "" : faults[0].summary;
    };
    CHECK(problem({"name", "apt"}).empty());
    CHECK(problem({"notify", "ansible.builtin.include_role"}).empty());
    CHECK_THAT(problem({"apt", "notify"}), Contains("notifies a handler"));
    CHECK_THAT(problem({"hosts", "tasks"}), Contains("is a playbook"));
}

TEST_CASE("maintain: a node's reason names the task, and never quotes its output") {
    CHECK(reason_for(explain_task_failure({"Log in", "uri", "bad token s3cret"})) ==
          failed_reason + "The task 'Log in' failed on the node.");
    CHECK_THAT(reason_for(explain_task_failure({"", "ansible.builtin.fail", "No\n\"disk\"."})),
               Contains("Cause: No 'disk'."));
}

} // namespace slurmwright::maintain::testing
