// One program for every module: `MODULE ARGUMENTS_FILE` under a module's name, as Ansible runs it, or
// `slurmwright MODULE [ARGUMENTS_FILE]`, which reads standard input without a file.
#include "main/modules.hpp"
#include "system/console.hpp"
#include "system/linux_system.hpp"

#include <span>

namespace {

using namespace slurmwright;

int print(const Json& value, int indent = -1) {
    const bool written = write_output(json_text(value, indent) + "\n");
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
    const auto input = read_input(arguments.empty() ? "" : arguments[0], largest_arguments + 1);
    if (!input) {
        return print(
            {{"failed", true},
             {"msg", fmt::format("Cannot read the arguments file {}. Usage: slurmwright MODULE [ARGUMENTS_FILE]",
                                 arguments.empty() ? "" : arguments[0])}});
    }
    LinuxSystem system;
    return print(run_module(system, modules, name, *input));
}

} // namespace

int main(int count, char** values) {
    prepare_process();
    const std::span arguments(values, static_cast<std::size_t>(count));
    return run_program({arguments.begin(), arguments.end()});
}
