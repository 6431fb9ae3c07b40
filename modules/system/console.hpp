#pragma once

#include <optional>
#include <string>

// This process's own input and output.
namespace slurmwright {

// Sets the umask, and lets the process outlive its terminal: a play that is killed must not stop a change halfway.
void prepare_process();

// Up to `most` bytes of a file, or of standard input if `path` is empty. Nothing if that is unreadable or a terminal.
std::optional<std::string> read_input(const std::string& path, std::size_t most);

[[nodiscard]] bool write_output(std::string_view text);

} // namespace slurmwright
