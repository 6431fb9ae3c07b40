// pam_slurm_adopt, the rotation of logs, and removed nodes.
#include "cluster/state/pam_stack.hpp"
#include "scenario.hpp"

#include <fnmatch.h>

#include <random>

namespace slurmwright::testing {
namespace {

const Files pam_includes{{"account-lines", "account required pam_unix.so\naccount sufficient pam_localuser.so\n"},
                         {"session-lines", "session required pam_unix.so\n-session optional pam_systemd.so\n"},
                         {"adopting", "account required /lib/security/pam_slurm_adopt.so\n"},
                         {"loop", "@include loop\n"}};

std::string restricted(const std::string& text, const Admins& admins = {}) {
    return with_our_pam_lines(text, admins, "", [](const std::string& name) {
        return pam_includes.contains(name) ? std::optional(pam_includes.at(name)) : std::nullopt;
    });
}

std::string why_not_restricted(const std::string& text) {
    try {
        restricted(text);
        return "";
    } catch (const Failure& failure) {
        return failure.diagnostics[0].cause;
    }
}

std::string random_text(std::mt19937& random, const Strings& pieces, std::size_t most) {
    std::string text;
    for (auto left = random() % (most + 1); left > 0; --left) {
        text += pieces[random() % pieces.size()];
    }
    return text;
}

Scenario with_slurmd_origin(const std::string& release) {
    Scenario cluster(release);
    for (auto& [name, host] : cluster.hosts) {
        host.slurmd_origin = {.running = true, .enabled = true, .cluster = "hpc", .controller = "ctl"};
    }
    return cluster;
}

} // namespace

TEST_CASE("our PAM lines come and go without touching the site's, and each jump ends at our last") {
    const Strings pieces{"# a comment\n",
                         "\n",
                         "#%PAM-1.0\n",
                         "auth required pam_env.so\n",
                         "ACCOUNT\trequired pam_nologin.so # why \\\n",
                         "account required \\\n  pam_access.so\r\n",
                         "@include account-lines\n",
                         "session include session-lines\n",
                         "session optional pam_motd.so\n"};
    std::mt19937 random(16); // NOLINT(cert-msc32-c,cert-msc51-cpp)
    for (int round = 0; round < 300; ++round) {
        const auto text =
            random_text(random, pieces, 8) + "account required pam_time.so" + (round % 2 == 0 ? "\n" : "");
        Admins admins{.groups = {"domain admins"}, .of_ansible = {"deploy"}};
        if (const auto name = random_text(random, {"a", " ", "\n", "#", "\\", "]", ":", "-"}, 4); fits_pam_line(name)) {
            admins.users = {name};
        }
        const auto result = restricted(text, admins);
        INFO(result);
        REQUIRE(without_our_pam_lines(result) == text);
        REQUIRE(restricted(result, admins) == result);
        REQUIRE(result.find("pam_slurm_adopt.so") < std::min(result.find("pam_nologin"), result.find("account-lines")));
        const auto lines = words(result, "\n");
        for (std::size_t at = 0; at < lines.size(); ++at) {
            if (const auto jump = parse_integer(text_after(lines[at], "[auth_err=ignore default=", "]"))) {
                REQUIRE(lines.at(at + static_cast<std::size_t>(*jump) + 1) == "# END Slurmwright");
            }
        }
    }
}

TEST_CASE("users get the session lines that sshd includes, less pam_systemd") {
    const auto text = restricted("account required pam_unix.so\n@include session-lines\n");
    CHECK_THAT(text, Contains("uid eq 0\nsession required pam_unix.so\nsession [default=ignore] pam_permit.so"));
    CHECK_THAT(text, Contains("session [default=2] pam_permit.so\n# END Slurmwright\n@include session-lines\n"));
}

TEST_CASE("a PAM file is refused if the result would be in doubt") {
    const std::string account = "account required pam_unix.so\n";
    CHECK_THAT(why_not_restricted("auth required pam_unix.so\n"), Contains("no account line"));
    CHECK_THAT(why_not_restricted(account + "account substack adopting\n"), Contains("already calls"));
    CHECK_THAT(why_not_restricted(account + "@include gone\n"), Contains("does not exist"));
    CHECK_THAT(why_not_restricted("@include loop\n"), Contains("includes itself"));
    CHECK_THAT(why_not_restricted("# BEGIN Slurmwright\n" + account), Contains("not in pairs"));
    CHECK_THAT(why_not_restricted(account + "session substack session-lines\n"), Contains("no safe way"));
    CHECK_THAT(why_not_restricted(account + "session [success=1] pam_a.so\nsession optional pam_systemd.so\n"),
               Contains("no safe way"));
    CHECK(why_not_restricted(account + "#account required pam_slurm_adopt.so\n").empty());
}

TEST_CASE("the rules for logins are read as people type them") {
    const auto rules = read_ssh_rules({{"pam_slurm_adopt", "YES"}, {"pam_admin_users", "bob, ada"}}, "openhpc_");
    CHECK(rules.restricted);
    CHECK(rules.admins == Admins{{"ada", "bob"}, {"admin", "sudo", "wheel"}});
    for (const auto* name : {"a\nb", "%wheel", "a#", "a:b", "a\\"}) {
        CHECK(read_ssh_rules({{"pam_slurm_adopt", 1}, {"pam_admin_groups", Json::array({name})}}, "").mistakes.size() ==
              1);
    }
    CHECK(read_ssh_rules({{"pam_slurm_adopt", "maybe"}}, "").mistakes.size() == 1);
}

TEST_CASE("pam_slurm_adopt goes only on compute nodes, and needs the extern step") {
    Scenario cluster("24.11");
    cluster.options["login_only_nodes"] = "login";
    cluster.options["groups"] = {{"hpc_compute", {"c0"}}, {"login", {"c1"}}};
    cluster.converge();
    cluster.hosts["c0"].ssh.restricted = cluster.hosts["c1"].ssh.restricted = true;
    CHECK_THAT(cluster.refusal(), Contains("Set PrologFlags to Contain"));
    cluster.options["config"]["PrologFlags"] = GENERATE("contain", "Serial,X11");
    cluster.converge();
    cluster.controller.host.ssh.restricted = true;
    CHECK(cluster.steps() == Strings{"c0: put pam_slurm_adopt into /etc/pam.d/sshd"});
    CHECK(cluster.refusal().empty());
    cluster.hosts["c0"].ssh.uncontained_jobs = {"7"};
    cluster.hosts["c1"].ssh.has_our_lines = true;
    CHECK(cluster.steps() == Strings{"c1: take pam_slurm_adopt out of /etc/pam.d/sshd"});
    CHECK_THAT(cluster.warnings(), Contains("not on yet on c0"));
}

TEST_CASE("the logs of a file of logrotate are found, and no path in its scripts or options") {
    const std::string text = "# /a\nweekly\ninclude /etc/more\n\n/b \"/c d\"\n  '/e' /f\\ g # /h\n{\n  olddir /i\n"
                             "  postrotate\n/bin/j\n}\n/bin/k\n  endscript\n}\n/l/*.log{\n}\n";
    const auto file = parse_logrotate_file(replace_all(text, "\n", GENERATE("\n", "\r\n")));
    CHECK(file.patterns == Strings{"/b", "/c d", "/e", "/f g", "/l/*.log"});
    CHECK(file.includes == Strings{"/etc/more"});
}

TEST_CASE("a pattern of logrotate matches as the C library has it") {
    std::mt19937 random(16); // NOLINT(cert-msc32-c,cert-msc51-cpp)
    for (int round = 0; round < 20000; ++round) {
        const auto pattern = "/" + random_text(random, {"a", "b", "*", "?", "[ab]", "[!a]", "[a-c]", "a/a", "a."}, 4);
        const auto path = "/" + random_text(random, {"a", "b", "c", ".", "a/a"}, 3) + "a";
        INFO(pattern << " " << path);
        REQUIRE(matches_log_pattern(pattern, path) ==
                (fnmatch(pattern.c_str(), path.c_str(), FNM_PATHNAME | FNM_PERIOD) == 0));
    }
}

TEST_CASE("a path that fits our file of logrotate is read back as that one log") {
    std::mt19937 random(16); // NOLINT(cert-msc32-c,cert-msc51-cpp)
    for (int round = 0; round < 2000; ++round) {
        const auto path = "/" + random_text(random, {"a", "b", " ", "/", "\n", "\"", "{", "\\", "$(x)"}, 4);
        if (fits_logrotate_file(path)) {
            REQUIRE(parse_logrotate_file(rotation_text({{path, {{slurmd}}}})).patterns == Strings{path});
        }
    }
}

TEST_CASE("a cluster that is taken over keeps its logs as they are, and a later log is rotated") {
    Scenario cluster("24.11", "c0");
    cluster.options["config"]["SlurmdLogFile"] = "/old.log";
    cluster.converge();
    auto& rotation = cluster.hosts["c0"].rotation;
    rotation = {.has_logrotate = true, .is_known = true, .logs = {"/old.log"}, .uncovered = {"/old.log"}};
    const Strings update{"c0: update /etc/logrotate.d/slurmwright"};
    CHECK(cluster.steps() == update);
    cluster.controller.record = {};
    CHECK_FALSE(contains(cluster.steps(), update[0]));
    cluster.converge();
    CHECK(cluster.steps().empty());
    SECTION("it is asked for") {
        rotation.declared = "on";
    }
    SECTION("it moves") {
        cluster.options["config"]["SlurmdLogFile"] = "/new.log";
    }
    CHECK(contains(cluster.steps(), update[0]));
}

TEST_CASE("only the slurmd of a node that has left this cluster is stopped and disabled") {
    auto cluster = with_slurmd_origin(GENERATE("22.05", "24.11"));
    auto host = cluster.hosts["c1"];
    host.duties.daemons = GENERATE(std::vector{slurmd}, std::vector<DaemonId>{});
    auto& origin = host.slurmd_origin;
    bool goes = false;
    cluster.remove_node("c1");
    SECTION("it is removed now, and the guard sees to its job") {
        goes = origin.runs_jobs = true;
    }
    SECTION("it was removed earlier") {
        cluster.converge();
        origin.is_on_record = true;
        origin.runs_jobs = GENERATE(false, true);
        goes = !origin.runs_jobs;
    }
    SECTION("it has been given to another cluster") {
        (GENERATE(true, false) ? origin.cluster : origin.controller) = "other";
    }
    SECTION("it is dynamic") {
        origin.is_dynamic = GENERATE(false, true);
        cluster.controller.nodes["c1"].state = origin.is_dynamic ? "IDLE" : "IDLE+DYNAMIC_NORM";
    }
    SECTION("it stands for another node") {
        origin.node = "c0";
    }
    SECTION("a package has enabled it") {
        cluster.converge();
        host.duties.daemons.clear();
    }
    cluster.hosts["c1"] = host;
    CHECK(contains(cluster.steps(), "c1: stop and disable slurmd") == goes);
    CHECK(cluster.refusal().empty());
}

} // namespace slurmwright::testing
