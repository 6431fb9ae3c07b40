#include "daemons/probe.hpp"
#include "system/files.hpp"

namespace slurmwright {
namespace {

Answer munge_answers(const Daemon& daemon, Seconds limit) {
    const auto credential = daemon.system.run({{"munge", "--no-input"}, limit});
    const auto decoded = credential.ok() ? daemon.system.run({{"unmunge"}, limit, credential.out}) : credential;
    return decoded.ok() ? Answer{true} : no_answer(decoded);
}

void check_munge_key(const Daemon& daemon, Findings& findings) {
    constexpr std::size_t shortest = 32;
    constexpr int for_others = 0066;
    // A munged that is told where its key is may not use this one.
    if (std::ranges::any_of(daemon.system.arguments_of(daemon.unit.pid),
                            [](const std::string& argument) { return argument.starts_with("--key-file"); })) {
        return;
    }
    const auto key = daemon.system.stat(daemon.own_file());
    const auto owner = daemon.system.stat(folder_of(daemon.own_file())).owner;
    const auto* fault = !key.exists                                                       ? "is missing"
                        : key.size < shortest                                             ? "is too short"
                        : (key.mode & for_others) != 0                                    ? "is open to other users"
                        : owner.starts_with("munge:") && !key.owner.starts_with("munge:") ? "does not belong to munge"
                                                                                          : nullptr;
    if (fault != nullptr) {
        findings.add({.summary = "Refused: munged on {hosts} could not start on its key.",
                      .cause = fmt::format("{} {}", daemon.own_file(), fault),
                      .remedy = "Install the cluster's key for munge alone to read, as munge_key does.",
                      .kind = "refused"});
    }
}

} // namespace

extern const Probe munge_probe{
    .answers = munge_answers,
    .works = munge_answers,
    .on_disk = [](const Daemon& daemon,
                  Version) { return LoadedConfig{.digest = path_state(daemon.system, daemon.own_file()).digest}; },
    .log_file = [](const Daemon&) { return std::string("/var/log/munge/munged.log"); },
    .check_files = check_munge_key,
};

} // namespace slurmwright
