#include "host/process.hpp"

#include "base/diagnostic.hpp"
#include "host/descriptor.hpp"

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
#include <spdlog/spdlog.h>

#include <csignal>
#include <cstdlib>

namespace slurmwright {
namespace {

constexpr std::size_t largest_output = std::size_t{256} << 20;

Strings& preferred_folders() {
    static Strings folders;
    return folders;
}

boost_process::environment environment_for(const Command& command) {
    boost_process::environment environment;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const std::string_view text(*entry);
        // A login's own settings for these clients would filter or reshape what we parse.
        if (contains(text, "=") && !text.starts_with("SQUEUE_") && !text.starts_with("SCONTROL_") &&
            !text.starts_with("SINFO_") && !text.starts_with("SACCT") && !text.starts_with("SLURM_CLUSTERS=")) {
            environment[std::string(text.substr(0, text.find('=')))] = std::string(text.substr(text.find('=') + 1));
        }
    }
    environment["LC_ALL"] = "C";
    for (const auto& [name, value] : command.environment) {
        environment[name] = value;
    }
    return environment;
}

} // namespace

std::string Output::complaint() const {
    if (timed_out) {
        return "no answer in time";
    }
    auto lines = words(trim(err).empty() ? out : err, "\n");
    std::erase_if(lines, [](const std::string& line) { return line.starts_with("**"); }); // a banner of scontrol's
    lines.resize(std::min<std::size_t>(lines.size(), 3));
    return lines.empty() ? fmt::format("exit status {}", status) : shortened(join(lines, "; "));
}

Output run(const Command& command) {
    Output output;
    const auto program = find_program(command.argv.at(0));
    if (program.empty()) {
        output.err = command.argv[0] + " is not installed";
        return output;
    }
    // Files in place of pipes: nothing can block, whatever the child or its own children do.
    const auto in = Descriptor::in_memory(command.input);
    const auto out = Descriptor::in_memory();
    const auto err = Descriptor::in_memory();
    const auto prepare = [&](auto&) {
        ::setsid();
        std::ignore = std::signal(SIGPIPE, SIG_DFL);
        std::ignore = std::signal(SIGHUP, SIG_DFL);
        ::dup2(in.number(), STDIN_FILENO);
        ::dup2(out.number(), STDOUT_FILENO);
        ::dup2(err.number(), STDERR_FILENO);
    };
    const Stopwatch clock;
    try {
        boost_process::child child(boost_process::exe = program,
                                   boost_process::args = Strings(command.argv.begin() + 1, command.argv.end()),
                                   environment_for(command), boost_process::extend::on_exec_setup = prepare);
        while (child.running() && !output.timed_out) {
            clock.pause(Seconds(0.01));
            output.timed_out = clock.past(command.limit) || (command.give_up && command.give_up());
        }
        if (output.timed_out) {
            ::kill(-child.id(), SIGKILL);
            child.detach(); // one that waits on a dead mount cannot be reaped
        }
        output.status = output.timed_out ? -1 : child.exit_code();
    } catch (const boost_process::process_error& error) {
        output.err = fmt::format("cannot run {}: {}", program, error.code().message());
        return output;
    }
    out.seek(0);
    err.seek(0);
    output.out = out.read(largest_output);
    output.err = err.read(largest_output);
    spdlog::debug("{} -> {} in {:.0f} ms", shortened(join(command.argv, " "), 200), output.status,
                  clock.elapsed().count() * 1000);
    return output;
}

Output run_or_fail(const Command& command) {
    auto output = run(command);
    if (!output.ok()) {
        throw Failure(
            Diagnostic{.summary = fmt::format("`{}` failed on {{hosts}}.", shortened(join(command.argv, " "), 100)),
                       .cause = output.complaint(),
                       .kind = "command"});
    }
    return output;
}

std::string find_program(const std::string& name) {
    auto folders = preferred_folders();
    const char* path = std::getenv("PATH"); // NOLINT(concurrency-mt-unsafe): there is one thread
    append(folders, words(path != nullptr ? path : "", ":"));
    append(folders, {"/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"});
    for (const auto& folder : name.starts_with('/') ? Strings{""} : folders) {
        if (auto program = folder.empty() ? name : folder + "/" + name; ::access(program.c_str(), X_OK) == 0) {
            return program;
        }
    }
    return "";
}

void prefer_program_folder(const std::string& folder) {
    if (folder.starts_with('/') && folder != "/usr/bin" && !contains(preferred_folders(), folder)) {
        preferred_folders().push_back(folder);
    }
}

} // namespace slurmwright
