#include "daemons/copies.hpp"
#include "support.hpp"

#include <cstdlib>
#include <filesystem>

namespace slurmwright::testing {
namespace {

struct CopyBench {
    LinuxSystem system;
    std::string folder = std::filesystem::temp_directory_path() / "slurmwright-test-XXXXXX";

    CopyBench() {
        REQUIRE(::mkdtemp(folder.data()) != nullptr);
        system.prefer_program_folder(folder + "/bin");
    }
    CopyBench(const CopyBench&) = delete;
    CopyBench& operator=(const CopyBench&) = delete;
    ~CopyBench() {
        std::error_code ignored;
        std::filesystem::remove_all(folder, ignored);
    }

    void install(const std::string& program, const std::string& script) {
        write_file(system, folder + "/bin/" + program, "#!/bin/sh\n" + script, {.mode = 0755});
    }
    std::string printed_by(Strings argv) { return run_or_fail(system, {std::move(argv)}).out; }
};

std::string failure_in(const std::function<void()>& work) {
    try {
        work();
    } catch (const Failure& failure) {
        return failure.diagnostics[0].headline() + " " + failure.diagnostics[0].remedy;
    }
    return "no failure";
}

} // namespace

TEST_CASE_METHOD(CopyBench, "backup: only a whole dump gets its name, and an earlier one outlives a failure") {
    const DatabaseLogin login(Fields{{"storagepass", "se\"cret"}});
    const auto path = folder + "/out/dump.sql.gz";
    const auto dump = [&] { dump_database(system, login, path); };
    install("mariadb-dump", R"(echo "$@" | grep cret; cat "${1#*=}"; echo "-- Dump completed")");
    dump();
    const std::string whole = "[client]\npassword=\"se\\\"cret\"\n-- Dump completed\n";
    CHECK(printed_by({"gzip", "-dc", path}) == whole);
    CHECK(system.stat(path).mode == 0600);

    install("mariadb-dump", "echo 'INSERT INTO'");
    CHECK_THAT(failure_in(dump), Contains("ends before its last line"));
    install("mariadb-dump", "echo; echo '-- Dump completed'; echo 'Lost connection' >&2; exit 2");
    CHECK_THAT(failure_in(dump), Contains("Lost connection"));
    install("mariadb-dump", "yes");
    install("gzip", "exec /bin/gzip >/dev/full");
    CHECK_THAT(failure_in(dump), Contains("No space left") && Contains("Free some space"));
    CHECK(system.list(folder + "/out") == Strings{"dump.sql.gz"});
    CHECK(printed_by({"/bin/gzip", "-dc", path}) == whole);
}

TEST_CASE_METHOD(CopyBench, "backup: the state's files are copied before the jobs' folders, and none may be missing") {
    const auto state = folder + "/state";
    for (const auto* name : {"hash.1/job.1/script", "job_state", "job_state.old", "job_state.new", "core.7", "-x"}) {
        write_file(system, state + "/" + name, name);
    }
    const auto copy = [&] { copy_state(system, state, "root", folder + "/state.tar.gz"); };
    copy();
    CHECK(words(printed_by({"tar", "-tf", folder + "/state.tar.gz"})) ==
          Strings{"-x", "job_state", "job_state.old", "hash.1/", "hash.1/job.1/", "hash.1/job.1/script"});
    system.remove(state + "/job_state");
    CHECK_THAT(failure_in(copy), Contains("job_state: Cannot stat"));
}

TEST_CASE_METHOD(CopyBench, "backup: room is looked for on the volume of a folder that does not exist yet") {
    require_room(system, folder + "/a/b", 1, "the backup");
    CHECK_THAT(failure_in([&] { require_room(system, folder + "/a/b", std::size_t{1} << 50U, "the backup", "move"); }),
               Contains("no room for the backup") && Contains("1048576.0 GiB") && Contains(", or move."));
}

} // namespace slurmwright::testing
