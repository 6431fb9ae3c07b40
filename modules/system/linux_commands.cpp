// LinuxSystem: running programs.
#include "system/linux_sandbox.hpp"
#include "system/linux_system.hpp"
#include "system/users.hpp"

#if __has_include(<boost/process/v1/child.hpp>)
#include <boost/process/v1/args.hpp>
#include <boost/process/v1/child.hpp>
#include <boost/process/v1/env.hpp>
#include <boost/process/v1/exe.hpp>
#include <boost/process/v1/extend.hpp>
namespace boost_process = boost::process::v1;
#else
#include <boost/process/args.hpp>
#include <boost/process/child.hpp>
#include <boost/process/env.hpp>
#include <boost/process/exe.hpp>
#include <boost/process/extend.hpp>
namespace boost_process = boost::process;
#endif
#include <fcntl.h>
#include <poll.h>
#include <spdlog/spdlog.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <list>

namespace slurmwright {
namespace {

boost_process::environment environment_for(const Command& command, const std::string& private_path) {
    auto given = command.environment;
    given.emplace("LC_ALL", "C");
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const std::string_view text(*entry);
        // A login's own settings for these clients would filter or reshape what we parse.
        if (contains(text, "=") && !text.starts_with("SQUEUE_") && !text.starts_with("SCONTROL_") &&
            !text.starts_with("SINFO_") && !text.starts_with("SACCT") && !text.starts_with("SBATCH_") &&
            !text.starts_with("SLURM_CLUSTERS=")) {
            given.emplace(text.substr(0, text.find('=')), text.substr(text.find('=') + 1));
        }
    }
    boost_process::environment environment;
    for (const auto& [name, value] : given) {
        // Not operator[], whose lookup reads past the end of an entry that is shorter than the name.
        environment.set(name, replace_all(value, Command::private_path, private_path));
    }
    return environment;
}

// The end that reads, and the end that writes.
std::pair<Descriptor, Descriptor> make_pipe_ends() {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) {
        fail_with_errno("make", "a pipe");
    }
    return {Descriptor(ends[0]), Descriptor(ends[1])};
}

// One of a child's two streams of output.
struct Pipe {
    Descriptor ours;
    Descriptor theirs;
    std::string text;

    Pipe() {
        std::tie(ours, theirs) = make_pipe_ends();
        ::fcntl(ours.number(), F_SETFL, O_NONBLOCK);
    }

    // Returns whether there was anything to take.
    bool take() {
        std::array<char, 65536> buffer; // NOLINT(cppcoreguidelines-pro-type-member-init)
        const auto count = ours.is_open() ? ::read(ours.number(), buffer.data(), buffer.size()) : 0;
        if (count < 0 && errno != EAGAIN && errno != EINTR) {
            fail_with_errno("read", "a program's output");
        }
        if (count > 0) {
            text.append(buffer.data(), static_cast<std::size_t>(count));
        } else if (count == 0) {
            ours = Descriptor();
        }
        return count > 0;
    }
};

// A program in a session of its own. Unless it has ended, its whole process group is killed with this object.
class Child {
public:
    Child() = default;
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;
    ~Child() {
        if (pid_ > 0) {
            ::kill(-pid_, SIGKILL);
            ::waitpid(pid_, nullptr, WNOHANG); // one that waits on a dead mount never ends
        }
    }

    // Returns an errno, or 0. Where `from` and `to` are open, they take the place of its input and its output.
    int start(const std::string& program, const Strings& argv, const Command& command, Descriptor from,
              const Descriptor& to) {
        const auto in = from.is_open() ? std::move(from) : Descriptor::in_memory(command.input);
        const bool streams = !command.piped_to.empty() || !command.input_file.empty() || !command.output_file.empty();
        private_file_ = Descriptor::in_memory(command.private_file);
        // A sandbox has no view of this process, so there the child gets the file itself.
        const auto private_path =
            command.sandbox != nullptr ? fmt::format("/proc/self/fd/{}", private_file_.number()) : private_file_.path();
        std::optional<SandboxDoor> door;
        if (command.sandbox != nullptr) {
            door.emplace(*command.sandbox);
        }
        Strings arguments(argv.begin() + 1, argv.end());
        for (auto& argument : arguments) {
            argument = replace_all(std::move(argument), Command::private_path, private_path);
        }
        const auto prepare = [&](auto&) {
            ::setsid();
            std::ignore = std::signal(SIGPIPE, SIG_DFL);
            std::ignore = std::signal(SIGHUP, SIG_DFL);
            ::dup2(in.number(), STDIN_FILENO);
            ::dup2(to.is_open() ? to.number() : out.theirs.number(), STDOUT_FILENO);
            if (streams) {
                ::prctl(PR_SET_PDEATHSIG, SIGKILL);
            }
            ::dup2(err.theirs.number(), STDERR_FILENO);
            if (!command.user.empty() && ::chdir("/") != 0) { // our own folder may be closed to that user
                ::_exit(EXIT_FAILURE);
            }
            if (door && (!door->enter() || ::fcntl(private_file_.number(), F_SETFD, 0) != 0)) {
                ::_exit(EXIT_FAILURE);
            }
        };
        std::optional<AsUser> as_user;
        if (!command.user.empty() && ::geteuid() == 0) {
            as_user.emplace(command.user);
        }
        int error = 0;
        try {
            boost_process::child child(boost_process::exe = program, boost_process::args = arguments,
                                       environment_for(command, private_path),
                                       boost_process::extend::on_exec_setup = prepare);
            pid_ = child.id();
            child.detach(); // its own waiting has no deadline that can be relied on
        } catch (const boost_process::process_error& failure) {
            error = failure.code().value();
        }
        out.theirs = Descriptor();
        err.theirs = Descriptor();
        return error;
    }

    // Waits a moment for output, and returns the exit status once the program has ended. Its own children may keep
    // the pipes open for longer, so their end is not waited for.
    std::optional<int> watch() {
        constexpr int status_of_signal = 128;
        std::array streams{pollfd{out.ours.number(), POLLIN, 0}, pollfd{err.ours.number(), POLLIN, 0}};
        // Most programs close both in ending, and have their status within microseconds.
        const bool is_open = out.ours.is_open() || err.ours.is_open();
        const timespec moment{.tv_nsec = is_open ? longest_wait : wait_for_status_};
        wait_for_status_ = is_open ? wait_for_status_ : std::min(2 * wait_for_status_, longest_wait);
        ::ppoll(streams.data(), streams.size(), &moment, nullptr);
        out.take();
        err.take();
        int status = 0;
        const auto ended = ::waitpid(pid_, &status, WNOHANG);
        if (ended == 0) {
            return std::nullopt;
        }
        pid_ = 0;
        if (ended < 0) {
            fail_with_errno("wait for", "a program");
        }
        while (!printed_too_much() && (out.take() || err.take())) {
        }
        return WIFEXITED(status) ? WEXITSTATUS(status) : status_of_signal + WTERMSIG(status);
    }

    [[nodiscard]] bool printed_too_much() const {
        return out.text.size() + err.text.size() > LinuxSystem::largest_output;
    }

    Pipe out;
    Pipe err;

private:
    // In nanoseconds.
    static constexpr long longest_wait = 10'000'000;
    long wait_for_status_ = 50'000;

    Descriptor private_file_;
    pid_t pid_ = 0;
};

// The programs of one command.
class Pipeline {
public:
    // Returns the output of a command that could not be started.
    std::optional<Output> start(System& system, const Command& command, Descriptor input_file,
                                const Descriptor& output_file) {
        constexpr int cannot_run = 126;
        const auto launch = [&](const Strings& argv, Descriptor from, const Descriptor& to) -> std::optional<Output> {
            const auto program = system.find_program(argv.at(0));
            if (program.empty()) {
                return Output{.err = argv[0] + " is not installed"};
            }
            const int error = parts_.emplace_back().child.start(program, argv, command, std::move(from), to);
            if (error != 0) {
                return Output{.status = cannot_run,
                              .err = fmt::format("cannot run {}: {}", program, std::generic_category().message(error))};
            }
            return std::nullopt;
        };
        if (command.piped_to.empty()) {
            return launch(command.argv, std::move(input_file), output_file);
        }
        auto [reading_end, writing_end] = make_pipe_ends();
        const auto failed = launch(command.argv, std::move(input_file), writing_end);
        return failed ? failed : launch(command.piped_to, std::move(reading_end), output_file);
    }

    // Waits a moment for output, and returns the exit status once all have ended. The last one that failed counts,
    // since its end also ends the one that writes to it.
    std::optional<int> watch() {
        std::optional<int> all = 0;
        for (auto& [child, status] : parts_) {
            status = status ? status : child.watch();
            if (all && status != 0) {
                all = status;
            }
        }
        return all;
    }

    [[nodiscard]] bool printed_too_much() const {
        return std::ranges::any_of(parts_, [](const Part& part) { return part.child.printed_too_much(); });
    }

    Output take_output(std::optional<int> status, bool timed_out) {
        Output output{status.value_or(-1), timed_out, std::move(parts_.back().child.out.text)};
        for (const auto& part : parts_) {
            output.err.insert(0, part.child.err.text);
        }
        return output;
    }

private:
    struct Part {
        Child child;
        std::optional<int> status;
    };

    std::list<Part> parts_;
};

} // namespace

Output LinuxSystem::run(const Command& command) {
    const Stopwatch clock(*this);
    const auto open_named = [&](const std::string& path, int flags, std::string_view action) {
        Descriptor file;
        attempt({path}, [&](bool) {
            file = Descriptor(path.empty() ? -1 : ::open(path.c_str(), flags | O_CLOEXEC | O_NOFOLLOW));
            if (!path.empty() && !file.is_open()) {
                fail_with_errno(action, path);
            }
        });
        return file;
    };
    const auto output_file = open_named(command.output_file, O_WRONLY | O_TRUNC, "write");
    Pipeline programs;
    if (auto failed = programs.start(*this, command, open_named(command.input_file, O_RDONLY, "read"), output_file)) {
        return std::move(*failed);
    }
    std::optional<int> status;
    bool timed_out = false;
    for (Stopwatch since_asked(*this); !status && !timed_out && !programs.printed_too_much();) {
        status = programs.watch();
        timed_out = !status && clock.past(command.limit);
        if (!status && command.give_up && since_asked.past(Seconds(0.01))) {
            timed_out = timed_out || command.give_up();
            since_asked.restart();
        }
    }
    spdlog::debug("{} -> {} in {:.0f} ms", shortened(join(command.argv, " "), 200), status.value_or(-1),
                  clock.elapsed().count() * 1000);
    if (programs.printed_too_much()) {
        return {.status = -1, .err = fmt::format("it printed more than {} MiB", largest_output >> 20U)};
    }
    if (output_file.is_open() && status == 0 && ::fsync(output_file.number()) != 0) {
        fail_with_errno("write", command.output_file);
    }
    return programs.take_output(status, timed_out);
}

std::string LinuxSystem::find_program(const std::string& name) {
    if (name.starts_with('/')) {
        return ::access(name.c_str(), X_OK) == 0 ? name : "";
    }
    auto folders = program_folders_;
    const char* path = std::getenv("PATH"); // NOLINT(concurrency-mt-unsafe): there is one thread
    append(folders, words(path != nullptr ? path : "", ":"));
    append(folders, {"/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"});
    for (const auto& folder : folders) {
        if (auto program = fmt::format("{}/{}", folder, name); ::access(program.c_str(), X_OK) == 0) {
            return program;
        }
    }
    return "";
}

void LinuxSystem::prefer_program_folder(const std::string& folder) {
    if (folder.starts_with('/') && folder != "/usr/bin" && !contains(program_folders_, folder)) {
        program_folders_.push_back(folder);
    }
}

} // namespace slurmwright
