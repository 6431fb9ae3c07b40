#include "support.hpp"

#include <linux/capability.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <future>

namespace slurmwright::testing {
namespace {

namespace fs = std::filesystem;

struct ScratchFolder {
    LinuxSystem system;
    std::string folder = fs::temp_directory_path() / "slurmwright-test-XXXXXX";
    std::string file;

    ScratchFolder() {
        REQUIRE(::mkdtemp(folder.data()) != nullptr);
        system.set_access(folder, {.mode = 0755});
        file = folder + "/file";
    }
    ScratchFolder(const ScratchFolder&) = delete;
    ScratchFolder& operator=(const ScratchFolder&) = delete;
    ~ScratchFolder() {
        std::error_code ignored;
        fs::remove_all(folder, ignored);
    }
};

// As on NFS with root_squash, root is held to the permissions of files. Capabilities belong to a thread.
void with_root_squashed(const std::function<void()>& work) {
    std::async(std::launch::async, [&] {
        __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
        std::array<__user_cap_data_struct, 2> sets{};
        sets[0].effective = sets[0].permitted = (1U << CAP_SETUID) | (1U << CAP_SETGID);
        REQUIRE(::syscall(SYS_capset, &header, sets.data()) == 0);
        work();
    }).get();
}

bool lacks_root() {
    if (::geteuid() != 0) {
        WARN("This test needs root, and was not run.");
    }
    return ::geteuid() != 0;
}

std::string attribute(const std::string& path, const char* name) {
    std::string value(256, '\0');
    value.resize(static_cast<std::size_t>(std::max<ssize_t>(::getxattr(path.c_str(), name, value.data(), 256), 0)));
    return value;
}

// user::rw- user:1234:r-- group::--- mask::r-- other::---, as the kernel stores it.
const std::string one_reader_acl("\2\0\0\0"
                                 "\1\0\6\0\377\377\377\377"
                                 "\2\0\4\0\322\4\0\0"
                                 "\4\0\0\0\377\377\377\377"
                                 "\20\0\4\0\377\377\377\377"
                                 "\40\0\0\0\377\377\377\377",
                                 44);
constexpr const char* access_acl = "system.posix_acl_access";

} // namespace

TEST_CASE_METHOD(ScratchFolder, "only what does not exist reads as absent") {
    write_file(system, file, "x");
    fs::create_symlink("nowhere", folder + "/dangling");
    fs::create_symlink("loop", folder + "/loop");
    for (const auto& path : {folder + "/none", folder + "/dangling", file + "/below"}) {
        CHECK_FALSE(system.stat(path).exists);
        CHECK_FALSE(read_file(system, path));
        CHECK(system.list(path).empty());
    }
    CHECK_THROWS_AS(system.stat(folder + "/loop"), Failure);
    CHECK_THROWS_AS(read_file(system, folder + "/loop"), Failure);
    CHECK_THROWS_AS(system.list(folder + "/loop"), Failure);
    CHECK_THROWS_AS(read_file(system, file, 0), Failure);
    // This opens, and gives EIO because nothing is mapped at address 0.
    CHECK_THROWS_AS(read_file(system, "/proc/self/mem"), Failure);
    REQUIRE(::mkfifo((folder + "/fifo").c_str(), 0600) == 0);
    CHECK_FALSE(read_file(system, folder + "/fifo"));
}

TEST_CASE_METHOD(ScratchFolder, "a folder that refuses root is unknown, until its user works on it") {
    if (lacks_root()) {
        return;
    }
    const auto state = folder + "/state";
    system.make_folder(state, {"daemon:", 0700});
    write_file(system, state + "/jobs", "queue", {"daemon:", 0600});
    CHECK(system.can_write("daemon", state));
    CHECK_FALSE(system.can_write("daemon", folder));
    CHECK_FALSE(system.can_write("nobody", state));
    with_root_squashed([&] {
        CHECK_THROWS_AS(system.stat(state + "/jobs"), Failure);
        CHECK_THROWS_AS(read_file(system, state + "/jobs"), Failure);
        CHECK_THROWS_AS(system.list(state), Failure);
        system.work_as("daemon", state);
        CHECK(read_file(system, state + "/jobs") == "queue");
        write_file(system, state + "/new/key", "secret", {"root:root", 0600});
        system.set_access(state + "/new/key", {"root:root", 0400});
        CHECK(system.stat(state + "/new/key").owner == "daemon:daemon");
        CHECK(system.stat(state + "/new/key").mode == 0400);
        system.remove(state + "/jobs");
        CHECK(system.list(state) == Strings{"new"});
        CHECK(::geteuid() == 0);
    });
}

TEST_CASE_METHOD(ScratchFolder, "a replaced file keeps its owner, mode, ACL and attributes") {
    const auto old = GENERATE(true, false) ? file : folder + "/target";
    write_file(system, old, "old", {::geteuid() == 0 ? "1234:4321" : "", 0600});
    const auto owner = system.stat(old).owner;
    if (old != file) {
        fs::create_symlink(old, file);
    }
    REQUIRE(::setxattr(old.c_str(), "user.site", "yes", 3, 0) == 0);
    REQUIRE(::setxattr(old.c_str(), access_acl, one_reader_acl.data(), one_reader_acl.size(), 0) == 0);

    write_file(system, file, "new");
    CHECK_FALSE(system.stat(file).link);
    CHECK(system.stat(file).owner == owner);
    CHECK(attribute(file, "user.site") == "yes");
    CHECK(attribute(file, access_acl) == one_reader_acl);
    CHECK(read_file(system, old) == (old == file ? "new" : "old"));

    // The group's bits of a mode show the ACL's mask.
    write_file(system, file, "secret", {.mode = 0600});
    CHECK(system.stat(file).mode == 0600);
}

TEST_CASE_METHOD(ScratchFolder, "a folder's default ACL opens no replaced file") {
    write_file(system, file, "old", {.mode = 0640});
    REQUIRE(::setxattr(folder.c_str(), "system.posix_acl_default", one_reader_acl.data(), one_reader_acl.size(), 0) ==
            0);
    write_file(system, file, "new");
    CHECK(attribute(file, access_acl).empty());
    CHECK(system.stat(file).mode == 0640);
}

TEST_CASE_METHOD(ScratchFolder, "equal content never looks newer") {
    write_file(system, folder + "/target", "same");
    fs::last_write_time(folder + "/target", fs::file_time_type::clock::now() - std::chrono::hours(1));
    fs::create_symlink("target", file);
    const auto before = system.stat(file).modified;
    for (const int mode : {0640, 0600}) {
        write_file(system, file, "same", {.mode = mode});
        CHECK(system.stat(file).modified == before);
        CHECK(system.stat(file).mode == mode);
    }
    CHECK(system.stat(folder + "/target").mode == 0644);
}

TEST_CASE_METHOD(ScratchFolder, "a writer clears away a killed writer's file, and leaves a live one's") {
    StagedFile live(system, file, "first", {});
    const auto killed = ::fork();
    if (killed == 0) {
        system.stage(file, "half", {});
        std::ignore = std::raise(SIGKILL);
    }
    REQUIRE(::waitpid(killed, nullptr, 0) == killed);
    REQUIRE(system.list(folder).size() == 2);

    LinuxSystem later;
    write_file(later, file, "second");
    live.commit();
    CHECK(read_file(system, file) == "first");
    CHECK(system.list(folder) == Strings{"file"});
}

TEST_CASE_METHOD(ScratchFolder, "a lock keeps others out until it is dropped") {
    system.make_lock_file(file);
    const auto path = GENERATE(true, false) ? file : folder;
    auto lock = system.try_lock(path, true);
    system.make_lock_file(file);
    CHECK_FALSE(await_lock(system, path, false, Seconds(0)));
    lock.reset();
    CHECK(system.try_lock(path, true));
    CHECK_THROWS_AS(system.try_lock(folder + "/none", true), Failure);
}

TEST_CASE("a program that prints without end is stopped, and has not succeeded") {
    const auto output = LinuxSystem().run({{"yes"}, Seconds(600)});
    CHECK_FALSE(output.ok());
    CHECK_FALSE(output.timed_out);
    CHECK(output.out.empty());
    CHECK_THAT(output.complaint(), Contains("printed more than"));
}

TEST_CASE("a program gets its input and its private file, and its end is reported") {
    LinuxSystem system;
    const std::string path(Command::private_path);
    const auto output =
        system.run({.argv = {"sh", "-c", R"(cat - "$1" "$FILE"; stat -Lc %a "$1" >&2; exit 3)", "sh", path},
                    .input = std::string(100000, 'a'),
                    .environment = {{"FILE", path}},
                    .private_file = "b"});
    CHECK((output.out == std::string(100000, 'a') + "bb"));
    CHECK(output.err == "600\n");
    CHECK(output.status == 3);
    CHECK(system.run({{"sh", "-c", "kill -9 $$"}}).status == 137);
    CHECK(system.run({{"no-such-program"}}).status == Output::not_found);
    CHECK(system.run({.argv = {"sleep", "600"}, .limit = Seconds(600), .give_up = [] { return true; }}).timed_out);
}

TEST_CASE("a program that closes its output is waited for until it ends") {
    LinuxSystem system;
    CHECK(system.run({{"sh", "-c", "exec >&- 2>&-; sleep 0.1; exit 3"}}).status == 3);
    CHECK(system.run({{"sh", "-c", "exec >&- 2>&-; sleep 100"}, Seconds(0.1)}).timed_out);
}

TEST_CASE("a stopped process is seen as frozen") {
    LinuxSystem system;
    const auto pid = ::fork();
    if (pid == 0) {
        std::ignore = std::raise(SIGSTOP);
        ::_exit(0);
    }
    REQUIRE(::waitpid(pid, nullptr, WUNTRACED) == pid);
    const auto stopped = system.process(pid);
    ::kill(pid, SIGKILL);
    ::waitpid(pid, nullptr, 0);
    CHECK(stopped.frozen);
    CHECK_FALSE(system.process(::getpid()).frozen);
    CHECK_FALSE(system.process(pid).exists);
    CHECK_FALSE(system.has_process(pid));
    CHECK_FALSE(system.has_process(0));
    CHECK(system.has_process(::getpid()));
    CHECK(system.arguments_of(pid).empty());
    CHECK(system.arguments_of(::getpid()) == stopped.arguments);
    CHECK(contains(system.command_lines(), stopped.arguments));
}

} // namespace slurmwright::testing
