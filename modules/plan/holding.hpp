#pragma once

#include "plan/observation.hpp"

namespace slurmwright {

// Names in Holding::at_start.
inline const std::string node_table = "the node table";
inline const std::string node_hardware = "the node's cores or GRES";
inline const std::string jwt_key_aspect = "the JWT key";

// What the daemons of one release hold once they have read a configuration. Files that mean the same give
// equal holdings, and comparing two holdings yields the mildest action that leads from one to the other.
class Holdings {
public:
    Holdings(const Config& config, Version version);

    [[nodiscard]] const Holding& controller() const { return controller_; }
    // sackd only passes files on, and has only to reach the controller.
    [[nodiscard]] const Holding& client() const { return client_; }
    [[nodiscard]] Holding node(const std::string& name) const;

private:
    void add_settings(Scope scope, const Fields& fields);

    const Config& config_;
    Version version_;
    Holding controller_;
    Holding any_node_;
    Holding client_;
};

// What the controller compares with a node's registration, apart from sizes.
std::string hardware_of(const Config& config, const Node& node);

// The names whose values differ, which is to say: why a restart is needed.
Strings restart_reasons(const Holding& held, const Holding& wanted);

// A key that no table holds takes the stronger action.
Effect effect_of(Scope scope, std::string_view key, Version version);

// For a file of plain settings, such as slurmdbd.conf.
std::string plain_meaning(const std::string& text);
// For any file of the configuration folder.
std::string file_meaning(const std::string& name, const std::string& text);
// Whether two sets of files mean the same, to Slurm of any release.
bool same_meaning(const Config& left, const Config& right);

// The value of --conf-server that reaches these controllers.
std::string conf_server_for(const Config& config);
bool same_conf_server(std::string_view left, std::string_view right);

} // namespace slurmwright
