#include "system/system.hpp"

#include "base/diagnostic.hpp"

namespace slurmwright {

std::string Output::complaint() const {
    if (timed_out) {
        return "no answer in time";
    }
    auto lines = words(trim(err).empty() ? out : err, "\n");
    std::erase_if(lines, [](const std::string& line) { return line.starts_with("**"); }); // a banner of scontrol's
    lines.resize(std::min<std::size_t>(lines.size(), 3));
    return lines.empty() ? fmt::format("exit status {}", status) : shortened(join(lines, "; "));
}

void System::make_lock_file(const std::string& path) {
    if (!stat(path).exists) {
        rename(stage(path, "", {.mode = 0600}), path);
    }
}

Output run_or_fail(System& system, const Command& command) {
    auto output = system.run(command);
    if (!output.ok()) {
        const auto name = replace_all(join(command.argv, " "), Command::private_path, "FILE");
        throw Failure(Diagnostic{.summary = fmt::format("`{}` failed on {{hosts}}.", shortened(name, 100)),
                                 .cause = output.complaint(),
                                 .kind = "command"});
    }
    return output;
}

} // namespace slurmwright
