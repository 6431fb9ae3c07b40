#include "cluster/plan/kept_backups.hpp"
#include "cluster/plan/upgrade.hpp"
#include "cluster/plan/waves.hpp"
#include "scenario.hpp"

#include <random>

namespace slurmwright::testing {
namespace {

// ctl runs slurmdbd and the primary slurmctld, and c0 is its node. All are offered the same.
struct OfferedUpgrade {
    OfferedUpgrade(const std::string& from, const std::string& to, const std::string& settings = "") {
        const auto config = config_from("AccountingStorageType=accounting_storage/slurmdbd\nNodeName=c0\n" + settings);
        for (const auto& [name, daemons] :
             std::map<std::string, std::vector<DaemonId>>{{"ctl", {slurmdbd, slurmctld}}, {"c0", {slurmd}}}) {
            auto& host = hosts[name] = {.hosts = {name}, .duties = {.daemons = daemons}};
            host.packages = {PackageManager::apt, from, to, {"slurm-client"}};
            for (const auto id : daemons) {
                host.daemons[id] = {.running = true, .installed = true, .version = from, .answers = true};
            }
        }
        world.target = {.before = config, .after = config};
        world.controller = {.loaded = config.files, .serving = true, .live = {{{"SLURM_VERSION", from}}}};
        world.controller.nodes["c0"] = {.name = "c0", .state = "IDLE", .version = from, .slurmd_started = 1};
    }

    std::string refusal() {
        world.hosts.clear();
        for (const auto& [name, host] : hosts) {
            world.hosts.push_back(host);
        }
        world.controller.host = hosts.at("ctl");
        Findings findings;
        check_upgrade(request, world, findings);
        return errors_of(findings);
    }

    std::string steps(Phase phase = Phase::change) {
        REQUIRE(refusal().empty());
        Findings findings;
        Strings lines;
        for (const auto& step :
             plan_steps(make_upgrade_plan(request, world, {.phase = phase, .decider = "ctl"}, findings).assignments)) {
            if (contains(Strings{"install_packages", "start", "stop", "back_up"}, step["action"].get<std::string>())) {
                lines.push_back(join(words(fmt::format("{} {} {}", step.value("hosts", ""), step.value("action", ""),
                                                       step.value("subject", ""))),
                                     " "));
            }
        }
        return join(lines, ", ");
    }

    Request request{.purpose = Purpose::upgrade};
    World world{.has_controller = true};
    std::map<std::string, Observation> hosts;
};

} // namespace

TEST_CASE("apt's offer names Slurm's packages, and what else would be upgraded") {
    const auto installed = parse_dpkg_listing(recorded("packages/dpkg-query.txt"));
    auto offer =
        offer_from(PackageManager::apt, installed, parse_apt_candidates(recorded("packages/apt-cache-policy.txt")));
    add_apt_side_effects(offer, installed, recorded("packages/apt-get-simulate.txt"));
    CHECK(offer.installed == "24.11.5");
    CHECK(offer.offered == "26.05.5");
    CHECK(offer.names.size() == 7);
    CHECK(offer.others == Strings{"libhwloc-plugins", "libhwloc15", "libze1"});
    CHECK(offer.removed.empty());
    CHECK(offer_from(PackageManager::apt, installed, {}).names.empty());
}

TEST_CASE("a held, a half-installed and a left-over package are told apart") {
    const auto installed =
        parse_dpkg_listing("ii |libslurm36|slurm-wlm|20.11.7+really20.11.4-2\r\n"
                           "ii |slurm|slurm|0.4.4-3\nrc |slurmctld|slurm-wlm|20.11.7-1\n\n"
                           "hi |slurm-client|slurm-wlm|1:22.05.8-4\niU |slurmd|slurm-wlm|22.05.8-5\n");
    auto offer = offer_from(PackageManager::apt, installed, {{"slurm-client", "1:22.05.8-5"}});
    add_apt_side_effects(offer, installed, "Remv libslurm36 [20.11.7]\nRemv openmpi-bin [4.1.4-3]\n");
    CHECK(offer.installed == "22.05.8");
    CHECK(offer.names == Strings{"slurm-client", "slurmd"});
    CHECK(offer.held == Strings{"slurm-client"});
    CHECK(offer.removed == Strings{"openmpi-bin"});
}

TEST_CASE("of a host's RPMs, only those built from Slurm's source count") {
    const auto installed = parse_rpm_listing("slurm-slurmd-ohpc|slurm-ohpc-23.11.10-320.ohpc.3.1.src.rpm|23.11.10\n"
                                             "slurm-drmaa|slurm-drmaa-1.1.4-1.src.rpm|1.1.4\ngpg-pubkey|(none)|3\n"
                                             "slurm-libs|slurm-23.11.10-1.el9.src.rpm|23.11.10\n");
    const auto offer = offer_from(PackageManager::dnf, installed, parse_dnf_upgrades("slurm-slurmd-ohpc|24.11.5\n\n"));
    CHECK(installed.size() == 2);
    CHECK(offer.names == Strings{"slurm-slurmd-ohpc"});
    CHECK(offer.offered == "24.11.5");
}

TEST_CASE("output that is cut anywhere never offers a package that is not Slurm's") {
    std::mt19937 random(16); // NOLINT(cert-msc32-c,cert-msc51-cpp): the same cuts in every run
    const auto cut = [&](const std::string& name) {
        auto part = recorded("packages/" + name);
        return part.erase(random() % part.size(), random() % 60);
    };
    for (int i = 0; i < 300; ++i) {
        const auto installed = parse_dpkg_listing(cut("dpkg-query.txt"));
        auto offer = offer_from(PackageManager::apt, installed, parse_apt_candidates(cut("apt-cache-policy.txt")));
        add_apt_side_effects(offer, installed, cut("apt-get-simulate.txt"));
        CHECK(!contains(offer.names, "munge"));
        CHECK(offer.removed.empty());
    }
}

TEST_CASE("an upgrade backs up, and then takes slurmdbd, the controller and the nodes in turn") {
    OfferedUpgrade upgrade("23.11.4", "24.11.5");
    CHECK(upgrade.steps() == "ctl back_up, ctl stop slurmctld, ctl install_packages, ctl start slurmdbd, "
                             "ctl start slurmctld, c0 install_packages, c0 start slurmd");
    for (auto& [name, host] : upgrade.hosts) {
        host.packages = {PackageManager::apt, "23.11.4", "23.11.4"};
    }
    CHECK(upgrade.steps().empty());
}

TEST_CASE("an upgrade that leaves Slurm's window anywhere is refused") {
    CHECK_THAT(OfferedUpgrade("22.05.8", "24.11.5").refusal(), Contains("slurmctld on ctl from Slurm 22.05 to 24.11"));
    CHECK_THAT(OfferedUpgrade("24.11.5", "24.05.1").refusal(), Contains("back to 24.05"));
    OfferedUpgrade upgrade("23.11.4", "24.11.5");
    SECTION("a node outside the play") {
        upgrade.world.controller.nodes["c9"] = {
            .name = "c9", .state = "IDLE", .version = "22.05.8", .slurmd_started = 1};
        CHECK_THAT(upgrade.refusal(), Contains("would cut off c9, which run 22.05"));
    }
    SECTION("a job from two upgrades ago") {
        upgrade.hosts["c0"].oldest_job_release = "22.05.8";
        CHECK_THAT(upgrade.refusal(), Contains("jobs from before the last upgrade on c0"));
    }
    SECTION("a node that is offered more than its controller") {
        upgrade.hosts["c0"].packages.offered = "25.05.1";
        CHECK_THAT(upgrade.refusal(), Contains("c0 would have Slurm 25.05"));
    }
    SECTION("a slurmdbd that is not in the play") {
        upgrade.hosts["ctl"].duties.daemons = {slurmctld};
        CHECK_THAT(upgrade.refusal(), Contains("its release is unknown"));
        upgrade.world.database_version = "24.11.1";
        CHECK(upgrade.refusal().empty());
    }
}

TEST_CASE("an upgrade is refused if the new release would not start on the configuration") {
    CHECK_THAT(OfferedUpgrade("23.02.7", "23.11.4", "SelectType=select/cons_res\n").refusal(), Contains("cons_tres"));
    CHECK(OfferedUpgrade("22.05.8", "23.02.7", "SelectType=select/cons_res\nNoSuchKey=1\n").refusal().empty());
}

TEST_CASE("after a failure, only what still has its old program is started again") {
    OfferedUpgrade upgrade("23.11.4", "24.11.5");
    auto& ctl = upgrade.hosts["ctl"];
    for (auto& [id, daemon] : ctl.daemons) {
        daemon.running = daemon.answers = false;
        ctl.stopped[id] = "23.11.4";
    }
    CHECK(upgrade.steps(Phase::resume) == "ctl start slurmdbd, ctl start slurmctld");
    ctl.daemons[slurmdbd].version = ctl.daemons[slurmctld].version = "24.11.5";
    CHECK(upgrade.steps(Phase::resume).empty());
}

TEST_CASE("backups are kept for some versions, and no retry pushes a version's first one out") {
    const auto named = [](int day, const char* version, const std::string& kind = database_copy) {
        return backup_name(std::int64_t{day} * 86400, version, kind);
    };
    CHECK(named(1, "24.11.5/../x") == "19700102T000000Z-before-24.11.5-database.sql.gz");
    const Strings names{named(1, "23.02.7"),
                        named(2, "23.11.4"),
                        named(3, "24.11.5"),
                        named(4, "24.11.5"),
                        named(5, "24.11.5"),
                        "mine.sql.gz",
                        named(1, "23.02.7", state_copy)};
    CHECK(sorted_unique(outdated_backups(names, 2)) == Strings{named(1, "23.02.7"), named(4, "24.11.5")});
    CHECK(outdated_backups(names, 3) == Strings{named(4, "24.11.5")});
}

} // namespace slurmwright::testing
