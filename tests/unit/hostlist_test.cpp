#include "slurm/hostlist.hpp"
#include "support.hpp"

#include <random>

namespace slurmwright::testing {

TEST_CASE("a hostlist expands as Slurm expands it") {
    CHECK(expand_hostlist("n[08-11]") == Strings{"n08", "n09", "n10", "n11"});
    CHECK(expand_hostlist("n[8-011]") == Strings{"n8", "n9", "n10", "n11"});
    CHECK(expand_hostlist("r[1-2]n[1-2]") == Strings{"r1n1", "r1n2", "r2n1", "r2n2"});
    CHECK(join(expand_hostlist("a[1-2]b[3-4]c[5-6]"), " ") ==
          "a1b3c5 a1b3c6 a2b3c5 a2b3c6 a1b4c5 a1b4c6 a2b4c5 a2b4c6");
    CHECK(expand_hostlist("n[3,1,1] a,,b") == Strings{"n3", "n1", "n1", "a", "b"});
    CHECK(expand_hostlist("").empty());
}

TEST_CASE("a bad or enormous hostlist is refused") {
    const auto* text = GENERATE("n[3-1]", "n[a-c]", "n[1-5:2]", "n[1-70000]", "n[1-2", "n]", "n[]", "n[0-99999999999]",
                                "a[0-9999]b[0-9999]");
    CHECK_THROWS_AS(expand_hostlist(text), BadHostlist);
}

TEST_CASE("the limit on a name's length holds for the longest name of a range") {
    const std::string stem(252, 'n');
    CHECK(expand_hostlist(stem + "[1-100]").back().size() == 255);
    for (const auto* ending : {"[1-1000]", "[1,1000,2]", "[1-100]x", "[1-10]x[1-2]"}) {
        CHECK_THROWS_AS(expand_hostlist(stem + ending), BadHostlist);
    }
}

TEST_CASE("folding keeps widths apart") {
    CHECK(fold_hostlist({"n1", "n02", "n3"}) == "n[1,3,02]");
    CHECK(fold_hostlist({"n10", "n9", "n8"}) == "n[8-10]");
    CHECK(fold_hostlist({"web", "cn02", "cn01", "7", "n5"}) == "7,cn[01-02],n5,web");
}

TEST_CASE("any set of names folds to a hostlist that expands back to it") {
    std::mt19937 random(1); // NOLINT(cert-msc32-c, cert-msc51-cpp): seeded on purpose
    const Strings prefixes{"n", "n-", "r1n", "", "a0b", "n99999999999999999"};
    for (int round = 0; round < 500; ++round) {
        Strings names;
        for (auto count = random() % 40; count > 0; --count) {
            names.push_back(fmt::format("{}{:0{}}{}", prefixes[random() % prefixes.size()], random() % 120,
                                        1 + random() % 3, random() % 9 == 0 ? "x" : ""));
        }
        REQUIRE(sorted_unique(expand_hostlist(fold_hostlist(names))) == sorted_unique(names));
    }
}

TEST_CASE("a long run of names is cut into ranges that Slurm accepts") {
    const auto names = expand_hostlist("n[1-60000],n[60001-70000]");
    CHECK(fold_hostlist(names) == "n[1-65536,65537-70000]");
}

} // namespace slurmwright::testing
