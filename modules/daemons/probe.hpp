#pragma once

#include "base/diagnostic.hpp"
#include "daemons/config_files.hpp"
#include "daemons/daemon_spec.hpp"
#include "daemons/loaded_config.hpp"
#include "daemons/slurm_client.hpp"

namespace slurmwright {

// Where to find a daemon's configuration, and what it should be.
struct Expectation {
    std::string conf_path = default_conf_path;
    Strings also_read = {};        // files of slurmctld that it would not be found to read otherwise
    std::string node = {};         // slurmd's node name, if known
    std::string digest = {};       // what a daemon must have fetched; empty for whatever it fetches
    ProcessMark replaces = {};     // a reconfigure must have put another process in this one's place
    std::int64_t loaded_since = 0; // slurmctld must have read its files no earlier
    Seconds timeout = Seconds(300);
    Seconds conversion_timeout = Seconds(2700);
};

// One daemon of this host, with its unit as last read.
struct Daemon {
    Daemon(System& host, DaemonId id, Expectation expectation);
    Daemon(System& host, DaemonId id, Expectation expectation, Unit its_unit);

    void refresh() { unit = read_unit(system, spec.unit); }
    // Of its process, or else of its next start.
    [[nodiscard]] Strings arguments() const;
    // The slurm.conf that it reads.
    [[nodiscard]] std::string conf_path() const;
    [[nodiscard]] bool fetches() const { return conf_path() == served_conf_path; }
    // As it is on disk now.
    [[nodiscard]] const Config& config(Config::Depth depth = Config::Depth::everything) const;
    [[nodiscard]] std::string own_file() const { return config_path(expected.conf_path, spec.own_file); }
    // Of the installed program. Empty for munged.
    [[nodiscard]] std::string version() const;
    // What it would load if it started now.
    [[nodiscard]] LoadedConfig on_disk(Version release) const;
    // For a client: one that waits for a dead process learns nothing more.
    [[nodiscard]] std::function<bool()> dies() const;

    System& system;
    const DaemonSpec& spec;
    Expectation expected;
    Unit unit;
};

struct Answer {
    bool ready = false;
    std::string lacking = {};              // "does not answer"
    std::string evidence = {};             // what a client said
    bool timed_out = false;                // as opposed to being turned away
    std::optional<LiveNode> rejected = {}; // by the controller, so no waiting will help
    std::int64_t boot_time = 0;            // as slurmd reports it
};

// The answer of a client that failed.
Answer no_answer(const Output& output);

// How to ask one kind of daemon. The members after `on_disk` may be null.
struct Probe {
    // Whether it answers here and now. Says nothing of what it has loaded.
    Answer (*answers)(const Daemon&, Seconds limit);
    // Whether it has also loaded the expected configuration, and serves.
    Answer (*works)(const Daemon&, Seconds limit);
    LoadedConfig (*on_disk)(const Daemon&, Version release);
    std::string (*log_file)(const Daemon&) = nullptr;
    // Reports what would keep it from starting again, as far as that can be known while it runs.
    void (*check_files)(const Daemon&, Findings&) = nullptr;
    // Whether it is at work that its use of the processor does not show.
    bool (*is_busy)(const Daemon&) = nullptr;
    // Whether it is converting its data, which must never be cut short.
    bool (*is_converting)(const Daemon&) = nullptr;
    // Adds a cause or a remedy for one that runs, does not work, and logs no reason.
    void (*explain_silence)(const Daemon&, Diagnostic&) = nullptr;
    // What it prints when it fails once more, in the foreground. For a daemon that has ended and logged no cause.
    std::string (*last_words)(const Daemon&) = nullptr;
};

// 0 for the primary, and for a host that is not listed.
std::size_t place_among_controllers(System& system, const Config& config);

// What a daemon that fetches its configuration knows of the way to its controller. Empty if it knows none.
Config config_to_reach_controller(const Daemon& daemon);

// The digest of the key that a value of AuthAltParameters names, or empty.
std::string jwt_key_digest(System& system, const std::string& parameters);

// Each key of `plugin_keys`, which gives their types, with a plugin of it that this host lacks. Only plugins that the
// running cluster does without are looked for: some are built in, or go by another name.
Pairs missing_plugins(System& system, const Config& config, const LiveConfig& live, const Fields& plugin_keys);

// The part of `check_files` for a daemon that reads slurm.conf. `plugin_keys` name the plugins that it loads.
void check_config_files(const Daemon& daemon, const Fields& plugin_keys, Findings& findings);

} // namespace slurmwright
