// One program for every module: `MODULE ARGUMENTS_FILE` under a module's name, as Ansible runs it, or
// `slurmwright MODULE [ARGUMENTS_FILE]`, which reads standard input without a file.
#include "host/descriptor.hpp"
#include "main/modules.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <span>

namespace {

using namespace slurmwright;

int print(const Json& value, int indent = -1) {
    const bool written = Descriptor(STDOUT_FILENO).write(json_text(value, indent) + "\n");
    return written && !value.contains("failed") ? 0 : 1;
}

int run_program(Strings arguments) {
    const auto modules = all_modules();
    auto name = replace_all(std::string(split(arguments.at(0), '/').back()), "AnsiballZ_", "");
    arguments.erase(arguments.begin());
    if (arguments == Strings{"--documentation"}) {
        Json pages = Json::object();
        for (const auto& module : modules) {
            pages[module.name] = module_documentation(module);
        }
        return print(pages, 2);
    }
    if (name.starts_with("slurmwright") && !contains(name, ".") && !arguments.empty() &&
        std::ranges::find(modules, arguments[0], &Module::name) != modules.end()) {
        name = arguments[0];
        arguments.erase(arguments.begin());
    }
    const Descriptor input(arguments.empty() ? ::dup(STDIN_FILENO) : ::open(arguments[0].c_str(), O_RDONLY));
    if (!input.is_open() || ::isatty(input.number()) != 0) {
        return print(
            {{"failed", true},
             {"msg", fmt::format("Cannot read the arguments file {}. Usage: slurmwright MODULE [ARGUMENTS_FILE]",
                                 arguments.empty() ? "" : arguments[0])}});
    }
    return print(run_module(modules, name, input.read(largest_arguments + 1)));
}

} // namespace

int main(int count, char** values) {
    // A play that is killed must not stop a change halfway.
    std::ignore = std::signal(SIGHUP, SIG_IGN);
    std::ignore = std::signal(SIGPIPE, SIG_IGN);
    ::umask(022);
    const std::span arguments(values, static_cast<std::size_t>(count));
    return run_program({arguments.begin(), arguments.end()});
}
