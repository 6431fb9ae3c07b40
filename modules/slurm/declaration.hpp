#pragma once

#include "base/diagnostic.hpp"
#include "slurm/grammar.hpp"
#include "slurm/parameter.hpp"
#include "slurm/site_files.hpp"

namespace slurmwright {

// The cluster as the user declared it, typed and with inventory groups resolved.
// Each `subject` is the user's variable, for messages.

struct Setting {
    std::string key;
    std::string value; // for a record key, a line for each record
    std::string subject;
    bool omitted = false;
    bool our_default = false; // the user never chose it
};

class Settings : public std::vector<Setting> {
public:
    // An override keeps the place of what it replaces. Keys match in any letter case.
    void set(Setting setting);
    [[nodiscard]] const Setting* find(std::string_view key) const;
    // Empty for an absent or omitted key.
    [[nodiscard]] std::string value(std::string_view key) const;
    [[nodiscard]] Pairs pairs() const;
};

struct GresItem {
    std::string name;
    std::string type;
    std::int64_t count = 0;
    std::string conf; // as it stands on the node line
    std::string file;
    std::string subject;
    std::vector<Pairs> lines = {}; // File, Cores, Links and Flags, for each of its lines in gres.conf
};

struct NodeGroup {
    std::string name;
    std::string subject;
    Strings members = {}; // by their node names, sorted
    std::string inventory_group = {};
    std::string likely_group = {};       // if the inventory lacks that one
    Strings unmanaged = {};              // nodes in no inventory, such as cloud nodes
    std::vector<Pairs> extra_nodes = {}; // literal node lines of the legacy form
    std::optional<std::int64_t> ram_mb = {};
    double ram_multiplier = 1;
    bool has_own_multiplier = false; // the user chose it
    Strings features = {};
    Settings params = {};
    std::optional<std::vector<GresItem>> gres = {};
    std::optional<std::string> autodetect = {};
};

struct PartitionSpec {
    std::string name;
    std::string subject;
    Strings groups = {};
    Settings params = {};
};

struct Switch {
    std::string name;
    std::string subject;
    Strings nodes = {};
    Strings switches = {};
    Settings params = {};
};

struct Declaration {
    std::string prefix; // what the user's variable names start with
    std::string cluster_name;
    std::string control_host;
    std::string control_address;
    Strings backup_hosts;
    Settings settings;
    Settings cgroup;
    Settings mpi;
    std::string gres_autodetect = "off";
    bool autodetect_is_default = false;
    // Where one is unset, a live cluster stays as it is.
    std::optional<bool> configless;
    std::optional<bool> nodegroup_features;
    std::map<std::string, std::string> node_names; // by inventory name, where the user gives another
    std::map<std::string, Settings> node_params;   // by node name
    std::vector<NodeGroup> groups;
    std::vector<PartitionSpec> partitions;
    std::vector<Switch> topology;
    Strings login_nodes;
    bool login_through_sackd = false;
    bool jwt = false;
    bool legacy = false; // openhpc_slurm_partitions: partitions list hosts, and nodes get no group feature
    Files texts;         // whole files from the user, written as given
    std::map<std::string, FileAccess> access;

    [[nodiscard]] const std::string& node_name(const std::string& host) const {
        const auto found = node_names.find(host);
        return found == node_names.end() ? host : found->second;
    }
};

// `options` has the names of the role's variables, less `prefix`. Problems go to `findings`, all of them.
Declaration read_declaration(const Json& options, const std::string& prefix, Findings& findings);

// In a map of parameters, this key names the files that slurm.conf includes.
inline const std::string include_key = "Include";

// Overlays a map of parameters on `settings`.
void read_settings(const Json& map, const std::string& subject, Scope scope, Settings& settings, Findings& findings);

} // namespace slurmwright
