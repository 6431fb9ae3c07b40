#pragma once

#include "health/log_mark.hpp"

namespace slurmwright {

// The kind of the failure of a daemon that was left to go on with its conversion.
inline const std::string still_converting = "converting";

// What a daemon has just been through.
enum class Occasion { start, reload, reconfigure, maintenance };
SLURMWRIGHT_JSON_ENUM(Occasion, start, reload, reconfigure, maintenance)

// Returns once the daemon really works. Otherwise it throws a Failure with the cause, as soon as that is known.
Answer await_working(Daemon& daemon, const LogMark& mark, Occasion occasion);

// Completes the diagnostic from the daemon's log and state, and throws it. Its evidence is what a client said.
[[noreturn]] void fail_with_cause(const Daemon& daemon, Diagnostic diagnostic, const Log& log);

// Whether the daemon is in the one piece of work that must never be cut short.
bool is_converting(const Daemon& daemon);
// Whether it waits for a disk or a database, which takes no time of the processor.
bool waits_for_storage(const Daemon& daemon);

} // namespace slurmwright
