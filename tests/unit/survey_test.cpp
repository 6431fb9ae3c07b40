#include "main/survey_options.hpp"
#include "slurm/hostlist.hpp"
#include "support.hpp"
#include "survey/cluster.hpp"
#include "survey/host.hpp"
#include "survey/logs.hpp"
#include "survey/outcome.hpp"
#include "survey/probes.hpp"

#include <filesystem>
#include <random>

namespace slurmwright::survey {
namespace {

using testing::Contains;
using testing::recorded;

Settings settings_from(const std::string& json) {
    LinuxSystem system;
    Call call{.system = system, .prefix = "verify_"};
    call.options = check_options(survey_options({}), Json::parse(json), call.prefix, call.findings);
    return settings_of(call);
}

// "result|check|hosts|detail" for each row.
Strings summary(const Rows& rows) {
    Strings lines;
    for (const auto& row : rows) {
        lines.push_back(join({result_name(row.result), row.check, fold_hostlist(row.hosts), row.detail}, "|"));
    }
    return lines;
}

Fact fact_on(const std::string& hosts, const std::string& topic, const Strings& values) {
    return {topic, values, true, expand_hostlist(hosts)};
}

ClusterView view_of(const std::string& series) {
    return {recorded(series + "/show-nodes.txt"), recorded(series + "/show-partitions.txt"),
            recorded(series + "/show-reservations.txt")};
}

std::string node_line(const std::string& name, const std::string& state, const std::string& reason = "") {
    return fmt::format("NodeName={} State={} SlurmdStartTime=1 {}\n", name, state,
                       reason.empty() ? "" : "Reason=" + reason);
}

} // namespace

TEST_CASE("verify's variables read the same however they are typed") {
    const auto settings =
        settings_from(R"({"commands": "a, b\r\nc", "binaries": "/a, /b\r\n\n", "mounts": ["/home/", ""],
        "urls": {"URL": "HTTP://x", "status": "200,401", "validate_certs": "no"}, "timeout": "5", "strict": "Yes",
        "jobs": [{"command": "x", "nodes": "2", "options": "--gres=a,b --mem=1G"}], "log_patterns": "a{1,2}\nb"})");
    REQUIRE(settings.commands.size() == 1);
    CHECK(settings.commands[0].text == "a, b\nc");
    CHECK(settings.binaries.at(1).path == "/b");
    CHECK(settings.mounts == Strings{"/home"});
    CHECK(settings.urls.at(0).statuses == std::vector<std::int64_t>{200, 401});
    CHECK_FALSE(settings.urls.at(0).validate_certs);
    CHECK(settings.jobs.at(0).options == Strings{"--gres=a,b", "--mem=1G"});
    CHECK(settings.log_patterns == Strings{"a{1,2}", "b"});
    CHECK((settings.timeout == 5 && settings.strict && settings.jobs[0].nodes == 2));
}

TEST_CASE("a bad variable of verify's is named") {
    for (const auto& [json, message] : Pairs{{R"({"timeout": 0})", "verify_timeout: must be a whole number from 1"},
                                             {R"({"commands": ["a", "a"]})", "verify_commands[1].name"},
                                             {R"({"commands": [{"echo a": "b"}]})", "is unknown"},
                                             {R"({"jobs": [{"name": "a"}]})", "verify_jobs[0].command: is required"},
                                             {R"({"jobs": [["a"]]})", "must be a single value"},
                                             {R"({"job_options": "-A ops"})", "is no long option"},
                                             {R"({"job_options": "--job-name=x"})", "sets --job-name itself"},
                                             {R"({"urls": "file:///etc/passwd"})", "verify_urls[0].url"},
                                             {R"({"urls": [{"url": "http://x", "status": "ok"}]})", "no HTTP status"},
                                             {R"({"log_ignore": "(a*)\\1"})", "back-reference"},
                                             {R"({"mpi_max_latency": "low"})", "verify_mpi_max_latency"}}) {
        CHECK_THROWS_WITH(settings_from(json), Contains(message));
    }
}

TEST_CASE("a record that the first release wrote still opens") {
    const auto text = recorded("snapshots/format-1.json");
    const auto record = parse_record(text, "it");
    CHECK(record.cluster == "hpc");
    CHECK(record.jobs.at(1).id == 730002);
    const auto rows = summary(compare_facts(record, {fact_on("c0,ctl", "slurm version", {"24.11.5"})}));
    CHECK(contains(rows, "changed|slurm version|c0,ctl|22.05.8 -> 24.11.5"));
    CHECK(record_text(parse_record(record_text(record), "it")) == record_text(record));

    CHECK_THROWS_WITH(parse_record(replace_all(text, "\"format\": 1", "\"format\": 2"), "it"),
                      Contains("has format 2"));
    CHECK_THROWS_WITH(parse_record(text.substr(0, text.size() / 2), "it"), Contains("not valid JSON"));
    CHECK_THROWS_WITH(parse_record(replace_all(text, "true", "7"), "it"), Contains("is damaged"));
    CHECK_THROWS_WITH(parse_record(json_text(Table{}.json()), "it"), Contains("is no record"));
}

TEST_CASE("facts are compared host by host, and what was not seen is no pass") {
    Record record{.facts = {fact_on("n[1-5]", "os", {"old"}),
                            fact_on("n[1-3]", "modules", {"a", "b"}),
                            fact_on("n1", "host keys", {"RSA 1"}),
                            fact_on("n2", "host keys", {"RSA 2"}),
                            fact_on("n[1-2]", "node definition", {"CPUTot=2"}),
                            {"job x", {"1", "2"}}}};
    const Facts now{fact_on("n[1-2,9]", "os", {"new"}),
                    fact_on("n3", "os", {"old"}),
                    fact_on("n1", "modules", {"a", "c"}),
                    {"modules", {}, false, {"n2"}},
                    fact_on("n1", "host keys", {"RSA 3"}),
                    fact_on("n2", "host keys", {"RSA 4"}),
                    fact_on("n[1,9]", "node definition", {"CPUTot=2"}),
                    {"partitions", {"p"}},
                    {"job x", {"2", "1"}}};
    CHECK(summary(compare_facts(record, now)) ==
          Strings{"not run|host|n[4-5]|nothing on it was checked or compared",
                  "not run|modules|n3|recorded, but no longer asked for",
                  "changed|host keys|n[1-2]|another RSA key: clients that know the old one will refuse",
                  "changed|job x||the same lines in another order", "changed|modules|n1|gone: b; new: c",
                  "changed|node definition|n9|new: CPUTot=2", "changed|node definition|n2|gone from the cluster",
                  "changed|os|n[1-2]|old -> new", "passed|node definition|n1|as before: CPUTot=2",
                  "passed|os|n3|as before: old", "noted|os|n9|new (not in the record)",
                  "noted|partitions||p (not in the record)"});
}

TEST_CASE("an upgrade of Slurm alone changes no node and no partition") {
    const Record record{.facts = cluster_facts(view_of("22.05"))};
    const auto rows = compare_facts(record, cluster_facts(view_of("24.11")));
    CHECK(rows.size() > 5);
    CHECK(Table{.rows = rows}.checks(Result::changed).empty());
}

TEST_CASE("only a failure, or strictness, fails the play") {
    Gathered gathered{.cluster = {.cluster = "hpc", .rows = {{Result::changed, "os"}}}};
    const auto conclude = [&](const std::string& json) {
        return conclude_verify(gathered, settings_from(json), {}, "");
    };
    CHECK(conclude(R"({"strict": true})").failure.empty());
    CHECK(conclude("{}").table.result() == "passed");
    CHECK(conclude(R"({"urls": "http://x"})").table.result() == "incomplete");
    CHECK(conclude(R"({"urls": "http://x"})").failure.empty());
    CHECK_THAT(conclude(R"({"urls": "http://x", "strict": true})").failure, Contains("urls"));
    gathered.lost = {{{"n1"}, "ssh: n1", true}, {{"n2"}, "ssh: n2", true}};
    CHECK(conclude("{}").failure == "Failed: host.");
    CHECK(summary(conclude("{}").table.rows).at(0) == "failed|host|n[1-2]|Ansible cannot reach it");
}

TEST_CASE("the table stays short for 5,000 hosts that all differ, and no text breaks its form") {
    Record record;
    Facts now;
    for (int number = 0; number < 5000; ++number) {
        const auto host = fmt::format("n{}", number);
        record.facts.push_back(fact_on(host, "command id", {host}));
        now.push_back(fact_on(host, "command id", {"a|b\n\x1b[2J<i>"}));
    }
    const Table table{.rows = compare_facts(record, now)};
    CHECK(table.lines().size() == 6);
    CHECK_THAT(table.lines().back(), Contains("and 4996 more"));
    CHECK(join(table.lines(), "").find_first_of("\n\x1b") == std::string::npos);
    CHECK(table.json()["checks"].size() == 5000);
    CHECK_THAT(table.markdown(), Contains(R"(| changed | command id | n7 | n7 -> a\|b  \[2J\<i> |)"));
}

TEST_CASE("jobs go to idle nodes alone, from where they can preempt nothing") {
    const std::string series = GENERATE("22.05", "24.11");
    const auto seen = place_jobs(view_of(series), {});
    CHECK(seen.idle.empty());
    CHECK(seen.passed_over.at("busy with other jobs") == Strings{"c0"});
    CHECK(seen.passed_over.at("reserved: set verify_reservation") == Strings{"c2"});
    CHECK(place_jobs(view_of(series), {.reservation = "service"}).idle.at("extra") == Strings{"c2"});

    const ClusterView view{node_line("a", "IDLE") + node_line("b", "IDLE") + node_line("c", "MIXED") +
                               node_line("d", "IDLE+POWERED_DOWN") + node_line("e", "IDLE") + node_line("f", "IDLE*"),
                           "PartitionName=high Default=YES Nodes=a,b,c,d,f PriorityTier=9 State=UP\n"
                           "PartitionName=low Default=NO Nodes=a PriorityTier=1 State=UP\n"
                           "PartitionName=shut Default=NO Nodes=b,e PriorityTier=0 State=DOWN\n"};
    CHECK(place_jobs(view, {}).idle == std::map<std::string, Strings>{{"high", {"b"}}, {"low", {"a"}}});
    CHECK(place_jobs(view, {}).passed_over.size() == 4);
    const ClusterView old{node_line("a", "MAINT") + node_line("b", "RESERVED") + node_line("c", "MIXED$"),
                          "PartitionName=p Nodes=a,b,c State=UP", "ReservationName=r Nodes=a,b,c"};
    CHECK(place_jobs(old, {.reservation = "r"}).idle.at("p") == Strings{"a", "b"});
    CHECK(place_jobs(view, {}, "high").pick(2, {}).second == Strings{"a", "b"});
    CHECK(place_jobs(view, {}, "high").pick(2, {"a"}).second.empty());
}

TEST_CASE("a node that Slurm took out fails, and one that an admin did does not") {
    const ClusterView view{
        node_line("a", "IDLE") + node_line("b", "IDLE+DRAIN", "fan") + node_line("c", "IDLE+DRAIN", "Prolog error") +
            node_line("d", "DOWN+NOT_RESPONDING", "Not responding") +
            node_line("e", "DOWN", "Node unexpectedly rebooted") + node_line("f", "IDLE+NOT_RESPONDING"),
        "PartitionName=p Nodes=a,b,c,d,e,f\n"};
    std::map<Result, Strings> hosts;
    for (const auto& row : judge_nodes(view)) {
        append(hosts[row.result], row.hosts);
    }
    CHECK(sorted_unique(hosts[Result::failed]) == Strings{"c", "d", "e", "f"});
    CHECK(hosts[Result::passed] == Strings{"a"});
}

TEST_CASE("the history is a sample of users' jobs, and a reused id does not stand in for one") {
    std::string output = "7|5|PENDING|x\n8|5|COMPLETED|" + job_name_prefix + "1\nname|over\ntwo lines\n";
    for (int id = 100; id < 20'100; ++id) {
        output += fmt::format("{}|{}|CANCELLED by 0|a|b\n", id, id);
    }
    const auto sample = jobs_to_record(parse_accounted_jobs(output));
    CHECK(sample.size() == 5000);
    CHECK((sample.front().id == 100 && sample.back().id == 20'099));
    CHECK(judge_history(sample, parse_accounted_jobs(output)).result == Result::passed);
    CHECK(judge_history({{100, 99}}, parse_accounted_jobs(output)).result == Result::failed);
}

TEST_CASE("latency and bandwidth are read from each benchmark") {
    const auto detail = [](const std::string& output, const std::string& json = "{}") {
        const auto row = judge_ping_pong(output, settings_from(json));
        return result_name(row.result) + ": " + row.detail;
    };
    const std::string imb =
        "# Benchmarking PingPong \n# #processes = 2\n #bytes #repetitions t[usec] Mbytes/sec\n"
        " 0 1000 1.50 0.00\n 4194304 10 400.00 10485.76\n# Benchmarking Barrier\n 0 1000 0.1 99999\n";
    CHECK(detail(imb) == "passed: latency 1.50 us, bandwidth 10486 MB/s");
    const std::string osu = "# OSU MPI Latency Test v7.1\n# Size Latency (us)\n0 2.00\n1000000 500.00\n";
    CHECK(detail(osu) == "passed: latency 2.00 us, bandwidth 2000 MB/s");
    CHECK(detail(osu + "# OSU MPI Bandwidth Test v7.1\n1 0.5\n4096 3000.4\n") ==
          "passed: latency 2.00 us, bandwidth 3000 MB/s");
    CHECK(detail("1: ctl\n  0:   1 bytes  10 times -->  0.62 Mbps in  12.40 usec\n"
                 " 39: 1048576 bytes     10 times -->   3952.28 Mbps in    2024.15 usec\n") ==
          "passed: latency 12.40 us, bandwidth 518 MB/s");
    CHECK(detail("Latency: 3 us\r\nbandwidth = 90 MB/s\r\n") == "passed: latency 3.00 us, bandwidth 90.00 MB/s");
    CHECK_THAT(detail("Hello from rank 0 of 1\n1 2 3 4\n"), Contains("not run"));
    CHECK_THAT(detail(imb, R"({"mpi_max_latency": 1})"), Contains("failed: latency 1.50 us is above the limit of 1"));
    CHECK_THAT(detail(imb, R"({"mpi_min_bandwidth": "2e4"})"), Contains("failed"));
    CHECK_THAT(detail("latency 3 us", R"({"mpi_min_bandwidth": 1})"), Contains("not run"));
}

TEST_CASE("a URL passes only on a good answer, and its secrets are never shown") {
    const Url url{"https://me:p@ss@portal/a@b?key=secret"};
    CHECK(public_url(url.address) == "https://portal/a@b?...");
    CHECK(judge_url(url, {{"status", "204"}}).result == Result::passed);
    CHECK(judge_url(url, {{"status", 302}}).result == Result::failed);
    CHECK(judge_url({url.address, {401}}, {{"status", 200}}).result == Result::failed);
    CHECK(judge_url(url, Json::object()).result == Result::failed);
    CHECK(judge_url(url, {{"msg", "no Python"}}).result == Result::not_run);
    CHECK_THAT(judge_url(url, {{"status", -1}, {"msg", url.address + " or /a@b?key=secret"}}).detail,
               !Contains("secret") && !Contains("p@ss"));
}

TEST_CASE("the log scan passes every healthy daemon's log, and fails every other that has a known error") {
    std::size_t failing = 0;
    for (const std::string series : {"22.05", "24.11"}) {
        for (const auto& file : std::filesystem::directory_iterator(SOURCE_ROOT "/tests/recorded/" + series)) {
            const std::string name = file.path().filename();
            const bool healthy = contains(name, "healthy");
            if (healthy || contains(name, "wrong-munge-key") || contains(name, "plugin-missing") ||
                contains(name, "port-taken")) {
                INFO(series << "/" << name);
                const auto entries =
                    parse_log_file("[2025-01-01T00:00:00.000] \n" + recorded(series + "/" + name), "daemon");
                CHECK(scan_logs({.daemons = entries}, {}).empty() == healthy);
                failing += healthy ? 0 : 1;
            }
        }
    }
    CHECK(failing > 10);
}

TEST_CASE("the log scan tells what is over from what lasts, and ignores quotations") {
    const auto journal = parse_journal("300.5 h slurmwright[1]: failed: No space left on device\n"
                                       "300.4 h python3[1]: ansible-command Invoked with grep oops\n"
                                       "300.4 h sudo[1]: a : COMMAND=/bin/sh -c 'echo BECOME-SUCCESS-x ; oops'\n"
                                       "300.3 h app[2]: first\n             second OOPS \xff\x1b\n"
                                       "300.2 h kernel: nfs: server a not responding, still trying\n"
                                       "300.1 h app[2]: fatal: Protocol authentication error\n"
                                       "300.0 h known[3]: No space left on device\n-- Boot --\n");
    const LogEntries daemons{{100, "slurmd", "error: Unable to contact slurm controller"},
                             {250, "slurmctld", "error: Nodes c1 not responding"},
                             {100, "slurmd", "error: Unable to open logfile"}};
    const auto rows = scan_logs({"h", daemons, journal, 200}, {.log_patterns = {"oops"}, .log_ignore = {"^known:"}});
    CHECK(summary(rows) == Strings{"failed|logs||a line matches oops", "failed|logs||an NFS server did not answer",
                                   "failed|logs||slurmctld: the controller cannot reach slurmd",
                                   "failed|logs||slurmd: it cannot open its log file",
                                   "noted|logs||slurmd, but not since verify began: it cannot reach slurmctld"});
    CHECK(rows.at(0).evidence == Strings{"h, app: second OOPS \xff"});
}

TEST_CASE("a host's files and programs are read for what a record needs") {
    CHECK(os_name("NAME=x\nPRETTY_NAME=\"Rocky Linux 9.4 (Blue Onyx)\"\n") == "Rocky Linux 9.4 (Blue Onyx)");
    CHECK(module_names("gnu/\ngnu/12\n/opt/m:\nLmod Warning: x\nautotools\ngnu/12\n") ==
          Strings{"autotools", "gnu/12"});
    CHECK(enabled_repositories("a.repo", "[on]\r\nbaseurl = https://u:p@h/x\r\n\r\n[off]\nbaseurl=http://h\nenabled=0\n"
                                         "[list]\n#baseurl=x\nmirrorlist=http://m?k=1\nenabled=True\n") ==
          Strings{"on https://h/x", "list http://m?..."});
    const auto one_line = enabled_repositories("a.list", "# deb x y z\ndeb [a=b c=d] http://h/ s main free # why\n");
    CHECK(one_line == Strings{"deb http://h s main free"});
    CHECK(enabled_repositories("a.sources", "Types: deb\nURIs: http://h\nSuites: s\nComponents: main\n free\n\n"
                                            "Types: deb\nURIs: http://off\nSuites: s\nEnabled: no\n") == one_line);
    CHECK(enabled_repositories("a.list.save", "deb http://h s main").empty());

    Strings mounts;
    for (const auto& mount :
         shared_mounts("/dev/a / ext4 rw 0 0\ns:/a /my\\040apps nfs4 ro,x 0 0\nm /home autofs rw 0 0\n"
                       "s:/u /home/u nfs rw 0 0\nx /proc/sys/fs/binfmt_misc autofs rw 0 0\n"
                       "/dev/b /state xfs rw,errors=remount-ro 0 0\n",
                       {"/state"})) {
        mounts.push_back(mount.text());
    }
    CHECK(mounts == Strings{"/home (autofs m)", "/my apps (nfs4 s:/a, read-only)", "/state (xfs /dev/b)"});

    const std::string flood(1'000'000, 'x');
    CHECK(join(recorded_output(flood), "").size() < 70'000);
    CHECK(recorded_output(flood + "a") != recorded_output(flood + "b"));
}

TEST_CASE("ldd's word on a binary is judged") {
    CHECK(judge_linking("/a", "\tlibc.so.6 => /lib/libc.so.6 (0x1)\n", true).result == Result::passed);
    CHECK(judge_linking("/a", "\tlibx.so.1 => not found\nundefined symbol: f\t(/a)\n", true).detail ==
          "/a lacks libx.so.1");
    CHECK(judge_linking("/a", "/a: /lib/c.so: version `GLIBC_9' not found (required by /a)", true).detail ==
          "/a lacks GLIBC_9");
    CHECK(judge_linking("/a", "undefined symbol: f\t(/a)\n", true).detail == "/a lacks the symbol f");
    CHECK(judge_linking("/a", "ldd: /a: No such file or directory", false).detail == "/a does not exist");
    CHECK(judge_linking("/a", "\tnot a dynamic executable", false).result == Result::not_run);
}

TEST_CASE("no text upsets a parser of the survey") {
    const Strings pieces{"\n",
                         " ",
                         "\t",
                         ": ",
                         "[",
                         "]",
                         "=",
                         "|",
                         "#",
                         "@",
                         "://",
                         "?",
                         "\xff",
                         std::string(1, '\0'),
                         "1",
                         "1e999",
                         "deb",
                         "Types",
                         "baseurl",
                         "Mbps",
                         "usec",
                         "# OSU Latency",
                         "# Benchmarking PingPong",
                         "[2025-01-01T00:00:00.",
                         "fatal: ",
                         "=> not found",
                         "version `",
                         "autofs",
                         "NodeName=",
                         "(",
                         "/"};
    std::mt19937 random(5); // NOLINT(cert-msc32-c, cert-msc51-cpp)
    for (int round = 0; round < 1000; ++round) {
        std::string text;
        for (auto count = random() % 40; count > 0; --count) {
            text += pieces[random() % pieces.size()];
        }
        INFO(text);
        auto rows = scan_logs({"h", parse_log_file(text, "d"), parse_journal("1 h " + text)}, {.log_patterns = {"1"}});
        append(rows,
               {judge_ping_pong(text, {}), judge_linking(text, text, false),
                judge_history({}, parse_accounted_jobs(text)), judge_url({text}, {{"status", -1}, {"msg", text}})});
        Facts facts{{"os", {os_name(text), key_fingerprint(text)}},
                    {"job x", recorded_output(text)},
                    {"modules", module_names(text)}};
        for (const auto* file : {"a.repo", "a.list", "a.sources"}) {
            facts.push_back({file, enabled_repositories(file, text)});
        }
        for (const auto& mount : shared_mounts(text, {})) {
            facts.push_back({"mounts", {mount.text()}});
        }
        append(rows, compare_facts({}, facts));
        const Table table{.rows = fold_rows(rows)};
        CHECK(Json::parse(json_text(table.json()))["checks"].size() == table.rows.size());
        CHECK_FALSE(contains(join(table.lines(), ""), "\n"));
    }
}

} // namespace slurmwright::survey
