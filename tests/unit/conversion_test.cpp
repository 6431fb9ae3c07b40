#include "cluster/plan/conversion.hpp"
#include "support.hpp"

namespace slurmwright::testing {

TEST_CASE("a backup is due whenever a conversion cannot be ruled out") {
    constexpr Version bullseye{20, 11};
    constexpr Version bookworm{22, 5};
    CHECK_THAT(conversion_reason({.installed = bookworm, .schema = 9}), Contains("schema 9"));
    CHECK_THAT(conversion_reason({.installed = bookworm, .last_used = bullseye}), Contains("20.11 last used"));
    CHECK_THAT(conversion_reason({.installed = bookworm, .unreadable = "no server"}), Contains("no server"));
    CHECK_THAT(conversion_reason({.schema = 12}), Contains("does not tell"));
    CHECK_THAT(conversion_reason({Version{25, 5}, Version{24, 11}, 16}), Contains("24.11 last used"));
}

TEST_CASE("no backup is due for a database that is converted already") {
    constexpr Version bookworm{22, 5};
    CHECK(conversion_reason({.installed = bookworm, .schema = 12}).empty());
    CHECK(conversion_reason({bookworm, Version{20, 11}, 12}).empty());
    CHECK(conversion_reason({.installed = bookworm, .last_used = bookworm, .unreadable = "no server"}).empty());
    CHECK(conversion_reason({.installed = Version{30, 5}, .schema = 20}).empty());
}

TEST_CASE("a database that slurmdbd cannot take over is refused, and a restored one is not") {
    CHECK_THROWS_WITH(conversion_reason({.installed = Version{20, 11}, .schema = 12}), Contains("downgrade"));
    CHECK_THROWS_WITH(conversion_reason({.installed = Version{24, 11}, .schema = 12}), Contains("window"));
    CHECK(conversion_reason({Version{20, 11}, Version{22, 5}, 9}).empty());
}

} // namespace slurmwright::testing
