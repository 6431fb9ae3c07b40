#include "slurm/live.hpp"
#include "slurm/values.hpp"
#include "support.hpp"

#include <random>

namespace slurmwright::testing {

TEST_CASE("lines are read as Slurm reads them") {
    const auto pairs = [](const std::string& text) { return parse_text("f", text).lines.at(0).pairs; };
    CHECK(pairs("  A = 1\tB=\"x y\" # note\r\n") == Pairs{{"A", "1"}, {"B", "x y"}});
    CHECK(pairs("A=a\\#b#c\n") == Pairs{{"A", "a#b"}});
    CHECK(pairs("A=1,\\  \r\n2 \\\n B=\"\"") == Pairs{{"A", "1,2"}, {"B", ""}});
    CHECK(pairs("A= B=1") == Pairs{{"A", "B=1"}});
    CHECK(pairs("A=c:\\\\\nB=1") == Pairs{{"A", "c:\\"}});
}

TEST_CASE("a line that Slurm cannot read has an error with its number") {
    const auto lines = parse_text("f", "\n# comment\nA=x, y\nB=\nword\n").lines;
    REQUIRE(lines.size() == 3);
    CHECK(lines[0].number == 3);
    CHECK_THAT(lines[0].error, Contains("stray text"));
    CHECK_THAT(lines[1].error, Contains("B has no value"));
    CHECK_THAT(lines[2].error, Contains("Key=value"));
    CHECK_THAT(parse_text("f", "\xEF\xBB\xBF# comment\n").lines.at(0).error, Contains("byte order mark"));
}

TEST_CASE("Includes are followed, and a loop or a missing file is a fault") {
    const Config config(Files{{slurm_conf, "ClusterName=Lab\ninclude %c.conf\n"}, {"lab.conf", "KillWait=9\n"}});
    CHECK(config.value("killwait") == "9");
    CHECK(config.faults.empty());
    CHECK_THAT(config_from("Include slurm.conf\nInclude slurm.conf\n").faults.at(0).problem,
               Contains("include itself"));
    CHECK_THAT(config_from("Include gone.conf\n").faults.at(0).problem, Contains("gone.conf does not exist"));
}

TEST_CASE("any value that has a spelling is read back exactly, and adds no line") {
    std::mt19937 random(2); // NOLINT(cert-msc32-c, cert-msc51-cpp): seeded on purpose
    const std::string_view letters = "ab #\\\"'=,\t\n\r";
    int spelled = 0;
    for (int round = 0; round < 5000; ++round) {
        std::string value;
        for (auto count = random() % 7; count > 0; --count) {
            value += letters[random() % letters.size()];
        }
        if (spell_value(value)) {
            ++spelled;
            const auto lines = parse_text("f", spell_line({{"Key", value}}) + "\nNext=1\n").lines;
            REQUIRE(lines.size() == 2);
            REQUIRE(lines[0].pairs == Pairs{{"Key", value}});
        }
    }
    CHECK(spelled > 1000);
}

TEST_CASE("random bytes parse to the same cluster with either line ending") {
    std::mt19937 random(3); // NOLINT(cert-msc32-c, cert-msc51-cpp): seeded on purpose
    const Strings pieces{"NodeName=", "PartitionName=",
                         "NodeSet=",  "Nodes=",
                         "n[1-3]",    "DEFAULT",
                         "ALL",       " ",
                         "\n",        "\n",
                         "\\",        "\"",
                         "#",         "[",
                         "CPUs=2",    "=",
                         "\xff"};
    for (int round = 0; round < 2000; ++round) {
        std::string text;
        for (auto count = random() % 25; count > 0; --count) {
            text += pieces[random() % pieces.size()];
        }
        REQUIRE(config_from(text).node_names() == config_from(replace_all(text, "\n", "\r\n")).node_names());
    }
}

TEST_CASE("numbers and times mean what they mean to Slurm") {
    CHECK(slurm_number("010") == 8);
    CHECK(slurm_number("0x10") == 16);
    CHECK(slurm_number("2k") == 2048);
    CHECK(slurm_number("Infinite") == unlimited);
    CHECK_FALSE(slurm_number("4G"));
    CHECK(slurm_seconds("60") == slurm_seconds("01:00:00"));
    CHECK(slurm_seconds("1-0") == slurm_seconds("1440:00"));
    CHECK_FALSE(slurm_seconds("1:2:3:4"));
}

TEST_CASE("the faults that Slurm's offline parser misses are found") {
    const auto problem = [](const std::string& lines) { return config_from(lines).faults.at(0).problem; };
    CHECK(problem("NodeName=n[0-3]\nNodeName=n[2-5]\n") == "n[2-3] are defined twice, on lines 3 and 4 of slurm.conf");
    CHECK_THAT(problem("PartitionName=p Nodes=gone\n"), Contains("gone"));
    CHECK_THAT(problem("PartitionName=p\nPartitionName=p\n"), Contains("defined twice"));
    CHECK_THAT(problem("NodeSet=s Nodes=gone\nPartitionName=p Nodes=s\n"), Contains("gone"));
    CHECK_THAT(problem("NodeName=n[3-1]\n"), Contains("hostlist"));
    CHECK_THAT(problem("NodeName=n\nNodeSet=n Nodes=n\n"), Contains("name of a node"));
}

TEST_CASE("passwords are masked, also in comments and over continued lines") {
    CHECK(mask_secret_values("A=1\nstoragepass = one\\\ntwo\n#JobCompPass=old\nB=2") ==
          "A=1\nstoragepass =********\n********\n#JobCompPass=********\nB=2");
}

TEST_CASE("a registration may be a second older than its slurmd's boot time, but not than its unit") {
    CHECK(earliest_registration(100, 90) == 99);
    CHECK(earliest_registration(100, 99) == 99);
    CHECK(earliest_registration(100, 100) == 100);
}

TEST_CASE("the output of real clients is understood") {
    const std::string release = GENERATE("22.05", "24.11");
    const auto nodes = parse_nodes(recorded(release + "/show-nodes.txt"));
    CHECK(nodes.at("c0").responds());
    CHECK(nodes.at("c1").is("DRAIN"));
    CHECK(nodes.at("c1").reason == "fan 2 is loud, ticket=4711 State=bad");
    CHECK_FALSE(nodes.at("c1").out_over_registration());
    CHECK(states_of(parse_partitions(recorded(release + "/show-partitions.txt"))).at("compute") == "UP");
    CHECK(parse_reservations(recorded(release + "/show-reservations.txt")).size() == 1);
    CHECK(Hardware::parse(recorded(release + "/slurmd-C.txt")).geometry().cpus == 2);
    const auto live = LiveConfig::parse(recorded(release + "/show-config.txt"));
    CHECK(Version::find_in(live.value("SLURM_VERSION")) == Version::find_in(release));
    CHECK(live.booted_at > 0);
    CHECK(live.facts()["KillWait"] == "30 sec");
    CHECK(live.facts()["TrackWCKey"] == false);
    CHECK(live.facts()["Licenses"].is_null());
}

TEST_CASE("a GPU's model is the word with its number") {
    CHECK(gpu_gres(parse_gpu_models("NVIDIA A30\nNVIDIA A30\nNVIDIA RTX A6000\n")) == "gpu:A30:2,gpu:A6000:1");
}

TEST_CASE("the upgrade window is Slurm's") {
    const Fields oldest{{"21.08", "20.02"}, {"22.05", "20.11"}, {"23.02", "21.08"},
                        {"23.11", "22.05"}, {"24.05", "23.02"}, {"24.11", "23.02"},
                        {"25.05", "23.11"}, {"25.11", "24.05"}, {"26.05", "24.11"}};
    for (const auto& [target, source] : oldest) {
        CHECK(oldest_compatible(Version::find_in(target).value_or(Version{})).text() == source);
    }
}

TEST_CASE("every parameter table is sorted, so that each row can be found") {
    for (const auto scope : {Scope::slurm, Scope::node, Scope::partition, Scope::cgroup, Scope::gres}) {
        for (const auto& row : parameters(scope)) {
            REQUIRE(find_parameter(scope, lower(row.name)) == &row);
        }
    }
}

TEST_CASE("text that Slurm would misread is a fault that names the cause") {
    const auto [text, cause] = GENERATE(table<std::string, std::string>({
        {"# made on a Mac\rClusterName=hpc\rSlurmctldHost=ctl\r", "carriage return"},
        {"NodeName=c0\u00a0RealMemory=500\n", "no-break space"},
        {"NodeName=\"c0 RealMemory=500\"\n", "quotes"},
    }));
    const Config config(Files{{slurm_conf, text}});
    REQUIRE(config.faults.size() == 1);
    CHECK_THAT(config.faults[0].problem + config.faults[0].remedy, Contains(cause));
}

TEST_CASE("a file counts towards the limit each time that it is included") {
    std::string text;
    for (int count = 0; count < 1001; ++count) {
        text += "Include a.conf\n";
    }
    CHECK_THAT(parse_document({{slurm_conf, text}, {"a.conf", ""}}, slurm_conf).lines.at(0).error,
               Contains("more than 1000 files"));
}

TEST_CASE("a name is suggested for up to two missing or extra letters in six, and no more") {
    CHECK(closest_word("KilWat", {"KillWait"}) == "KillWait");
    CHECK(closest_word("Epilog", {"Epil"}) == "Epil");
    CHECK_FALSE(closest_word("Epilog", {"EpilogMsg", "Epi"}));
}

} // namespace slurmwright::testing
