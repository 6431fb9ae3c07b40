#pragma once

#include "base/text.hpp"
#include "daemons/wave.hpp"

#include <map>
#include <span>

namespace slurmwright {

// In the order in which one host starts them.
enum class DaemonId { munge, slurmdbd, slurmctld, slurmd, sackd, slurmrestd };

// Where a daemon gets its configuration.
enum class Source {
    own_file,
    config_folder, // slurm.conf and the files beside it
    served,        // the same files, which it can fetch from the controller
};

struct Probe;

struct DaemonSpec {
    DaemonId id;
    std::string unit;    // also its name in messages, results and records
    std::string program; // its name in the journal
    std::string duty;    // the flag of the variable `enable` that puts it on a host; empty if other variables do
    Source source;
    std::string own_file; // absolute, or beside slurm.conf
    Wave wave;
    bool is_slurm;        // it has a Slurm version
    bool reads_slurm_key; // of auth/slurm, and only at its start
    bool saves_state;     // as it stops, which must not be cut short
    double stop_patience; // seconds without a sign of work, before one that ignores a stop is killed
    const Probe* probe;
};

// In the order of DaemonId.
std::span<const DaemonSpec> daemon_specs();
const DaemonSpec& spec_of(DaemonId id);
// By its unit or program. Null for any other name.
const DaemonSpec* find_daemon(std::string_view name);
Strings daemon_units();

inline const std::string& name_of(DaemonId id) {
    return spec_of(id).unit;
}

inline const std::string munge_key_path = "/etc/munge/munge.key";
inline const std::string rest_drop_in = "/etc/systemd/system/slurmrestd.service.d/slurmwright.conf";

void to_json(Json& json, DaemonId id);
void from_json(const Json& json, DaemonId& id);

template <class Value>
void to_json(Json& json, const std::map<DaemonId, Value>& values) {
    json = Json::object();
    for (const auto& [id, value] : values) {
        json[name_of(id)] = value;
    }
}

template <class Value>
void from_json(const Json& json, std::map<DaemonId, Value>& values) {
    for (const auto& [name, value] : json.items()) {
        value.get_to(values[Json(name).get<DaemonId>()]);
    }
}

} // namespace slurmwright
