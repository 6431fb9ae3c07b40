#pragma once

#include "base/json.hpp"
#include "slurm/config.hpp"

namespace slurmwright {

// The configuration that a daemon has loaded, or ought to have. Files that mean the same give equal values.
struct LoadedConfig {
    Fields at_start = {};    // what only a restart changes, by parameter, file name or one of the names below
    std::string digest = {}; // of all of it; empty if unknown
    // Digests of the keys that it reads at its start. In a wanted state, an empty one accepts any key.
    std::string slurm_key = {};
    std::string jwt_key = {};

    bool operator==(const LoadedConfig&) const = default;
};
SLURMWRIGHT_JSON(LoadedConfig, at_start, digest, slurm_key, jwt_key)

// One process of a daemon. From 23.11 a reconfigure makes another, which under `slurmd -D` has the same pid.
struct ProcessMark {
    int pid = 0;
    std::int64_t boot_time = 0; // as slurmd reports it

    [[nodiscard]] bool is_replaced_by(const ProcessMark& other) const {
        return other.pid != pid || (boot_time > 0 && other.boot_time > boot_time);
    }
};
SLURMWRIGHT_JSON(ProcessMark, pid, boot_time)

// Records on hosts hold these names.
inline const std::string node_table = "node_table";
inline const std::string all_hardware = "all_hardware";
inline const std::string own_hardware = "own_hardware";
inline const std::string own_port = "own_port";

// What the daemons of one release have loaded once they have read a configuration.
class LoadedConfigs {
public:
    LoadedConfigs(const Config& config, Version version);
    // The same, worked out only once.
    static const LoadedConfigs& of(const Files& files, Version version);
    // For a result of Config::of.
    static const LoadedConfigs& of(const Config& lasting, Version version);
    // For a result of `of`: the same for another release. It compares no files, so it may be asked for every node.
    [[nodiscard]] const LoadedConfigs& for_release(Version version) const { return of(config_, version); }

    [[nodiscard]] const LoadedConfig& controller() const { return controller_; }
    // sackd only passes files on, and has only to reach the controller.
    [[nodiscard]] const LoadedConfig& client() const { return client_; }
    [[nodiscard]] LoadedConfig node(const std::string& name) const;

private:
    void add_settings(Scope scope, const Fields& fields);

    const Config& config_;
    Version version_;
    LoadedConfig controller_;
    LoadedConfig any_node_;
    LoadedConfig client_;
};

// What the controller compares with a node's registration, apart from sizes.
std::string hardware_of(const Config& config, const Node& node);

// The names in `at_start` whose values differ.
Strings changed_at_start(const LoadedConfig& loaded, const LoadedConfig& wanted);
// Those names in an admin's words.
std::string at_start_text(Strings names);

// A key that no table holds takes the stronger action.
Effect effect_of(Scope scope, std::string_view key, Version version);

// A digest of the meaning of a file of plain settings, such as slurmdbd.conf.
std::string settings_digest(const std::string& text);
// The same for any file of the configuration folder.
std::string config_file_digest(const std::string& name, const std::string& text);
// Whether two sets of files mean the same, to Slurm of any release.
bool same_meaning(const Config& left, const Config& right);

// The value of --conf-server that reaches these controllers.
std::string conf_server_for(const Config& config);
bool same_conf_server(std::string_view left, std::string_view right);

} // namespace slurmwright
