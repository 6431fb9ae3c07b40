// LinuxSystem: the life of a sandbox. Its first process is a copy of this one, and when that ends the kernel ends the
// others and drops their mounts. So there is never anything to clean up.
#include "system/linux_sandbox.hpp"

#include "system/files.hpp"
#include "system/linux_system.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

namespace slurmwright {
namespace {

Descriptor open_namespace(const std::string& process, std::string_view kind) {
    const auto path = fmt::format("/proc/{}/ns/{}", process, kind);
    Descriptor space(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!space.is_open()) {
        fail_with_errno("open", path);
    }
    return space;
}

bool has_news(const Descriptor& line, Seconds patience) {
    pollfd waiting{line.number(), POLLIN, 0};
    return ::poll(&waiting, 1, static_cast<int>(patience.count() * 1000)) > 0;
}

std::vector<char*> as_c_strings(Strings& texts) {
    std::vector<char*> pointers;
    for (auto& text : texts) {
        pointers.push_back(text.data());
    }
    pointers.push_back(nullptr);
    return pointers;
}

[[noreturn]] void become_daemon(const SandboxPlan& plan, const Descriptor& log) {
    auto argv = plan.argv;
    Strings environment;
    for (const auto& [name, value] : plan.environment) {
        environment.push_back(fmt::format("{}={}", name, value));
    }
    ::dup2(::open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    ::dup2(log.number(), STDOUT_FILENO);
    ::dup2(log.number(), STDERR_FILENO);
    ::execve(argv.at(0).c_str(), as_c_strings(argv).data(), as_c_strings(environment).data());
    std::ignore = log.write(fmt::format("fatal: {}: {}\n", argv[0], std::generic_category().message(errno)));
    ::_exit(EXIT_FAILURE);
}

// Tells its parent over `line` why there is no sandbox, or else a line break. Then it waits for the end of the daemon,
// or for that of the line.
[[noreturn]] void be_first_process(System& system, const SandboxPlan& plan, const Descriptor& line,
                                   const Descriptor& log) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL); // for as long as it does not yet watch the line
    try {
        isolate(system, plan);
        std::ignore = std::signal(SIGCHLD, [](int) { ::_exit(EXIT_SUCCESS); });
        if (!line.write("\n")) {
            ::_exit(EXIT_FAILURE);
        }
        if (const auto daemon = ::fork(); daemon == 0) {
            become_daemon(plan, log);
        } else if (daemon > 0) {
            std::ignore = line.read(1, "a socket");
        }
    } catch (const Failure& failure) {
        const auto& why = failure.diagnostics[0];
        std::ignore = line.write(replace_all(why.summary, " on {hosts}.", ": ") + why.cause);
    } catch (const std::exception& error) {
        std::ignore = line.write(error.what());
    }
    ::_exit(EXIT_FAILURE);
}

class LinuxSandbox : public Sandbox {
public:
    explicit LinuxSandbox(System& system) : system_(system), log_(Descriptor::in_memory("")) {}
    LinuxSandbox(const LinuxSandbox&) = delete;
    LinuxSandbox& operator=(const LinuxSandbox&) = delete;
    ~LinuxSandbox() override {
        if (pid_ > 0) {
            ::kill(pid_, SIGKILL);
            // One that waits on a dead mount never ends.
            for (const Stopwatch clock(system_); ::waitpid(pid_, nullptr, WNOHANG) == 0 && !clock.past(Seconds(2));) {
                clock.pause(Seconds(0.02));
            }
        }
    }

    void start(const SandboxPlan& plan) {
        constexpr Seconds patience(20);
        constexpr std::size_t longest_complaint = 1000;
        std::array<int, 2> ends{};
        if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
            fail_with_errno("make", "a pair of sockets");
        }
        line_ = Descriptor(ends[0]);
        {
            const Descriptor theirs(ends[1]);
            const ChildrenElsewhere children{Descriptor()};
            pid_ = ::fork();
            if (pid_ == 0) {
                line_ = Descriptor();
                be_first_process(system_, plan, theirs, log_);
            } else if (pid_ < 0) {
                fail_with_errno("start", "a process");
            }
        }
        auto said = has_news(line_, patience) ? line_.read(1, "a socket") : "a mount does not answer";
        if (said != "\n") {
            said += said.size() == 1 ? line_.read(longest_complaint, "a socket") : "";
            throw Failure(Diagnostic{.summary = "Cannot make a sandbox on {hosts}.", .cause = said, .kind = "host"});
        }
    }

    [[nodiscard]] int pid() const override { return pid_; }
    [[nodiscard]] bool has_ended() const override { return has_news(line_, Seconds(0)); }
    [[nodiscard]] std::string log() const override { return read_tail(system_, log_.path(), 0, largest_file); }

private:
    System& system_;
    Descriptor log_;
    Descriptor line_;
    pid_t pid_ = 0;
};

} // namespace

ChildrenElsewhere::ChildrenElsewhere(const Descriptor& space) : own_(open_namespace("self", "pid")) {
    if ((space.is_open() ? ::setns(space.number(), CLONE_NEWPID) : ::unshare(CLONE_NEWPID)) != 0) {
        fail_with_errno("use", "a PID namespace");
    }
}

ChildrenElsewhere::~ChildrenElsewhere() {
    if (::setns(own_.number(), CLONE_NEWPID) != 0) {
        std::terminate(); // every further command would run in the sandbox
    }
}

SandboxDoor::SandboxDoor(const Sandbox& sandbox)
    : network_(open_namespace(std::to_string(sandbox.pid()), "net")),
      mounts_(open_namespace(std::to_string(sandbox.pid()), "mnt")),
      children_(open_namespace(std::to_string(sandbox.pid()), "pid")) {}

bool SandboxDoor::enter() const {
    return ::setns(network_.number(), CLONE_NEWNET) == 0 && ::setns(mounts_.number(), CLONE_NEWNS) == 0;
}

std::unique_ptr<Sandbox> LinuxSystem::start_sandbox(const SandboxPlan& plan) {
    auto sandbox = std::make_unique<LinuxSandbox>(*this);
    sandbox->start(plan);
    return sandbox;
}

} // namespace slurmwright
