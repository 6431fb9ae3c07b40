#include "system/console.hpp"

#include "system/descriptor.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

namespace slurmwright {

void prepare_process() {
    std::ignore = std::signal(SIGHUP, SIG_IGN);
    std::ignore = std::signal(SIGPIPE, SIG_IGN);
    std::ignore = std::signal(SIGCHLD, SIG_DFL); // if ignored, no child's exit status could be read
    ::umask(022);
}

std::optional<std::string> read_input(const std::string& path, std::size_t most) {
    const Descriptor input(path.empty() ? ::dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!input.is_open() || ::isatty(input.number()) != 0) {
        return std::nullopt;
    }
    try {
        return input.read(most, path);
    } catch (const Failure&) {
        return std::nullopt;
    }
}

bool write_output(std::string_view text) {
    return Descriptor(STDOUT_FILENO).write(text);
}

} // namespace slurmwright
