#include "daemons/daemon_spec.hpp"
#include "slurm/grammar.hpp"

#include <stdexcept>

namespace slurmwright {

// Each is defined in the file probe_NAME.cpp.
extern const Probe munge_probe, slurmdbd_probe, slurmctld_probe, slurmd_probe, sackd_probe, slurmrestd_probe;

std::span<const DaemonSpec> daemon_specs() {
    using enum DaemonId;
    using enum Source;
    // clang-format off
    static const std::vector<DaemonSpec> table{
    //   id          unit          program       duty        source         own file        wave              Slurm  key    saves  stop probe
        {munge,      "munge",      "munged",     "",         own_file,      munge_key_path, Wave::keys,       false, false, false, 10,  &munge_probe},
        {slurmdbd,   "slurmdbd",   "slurmdbd",   "database", own_file,      slurmdbd_conf,  Wave::database,   true,  true,  true,  30,  &slurmdbd_probe},
        {slurmctld,  "slurmctld",  "slurmctld",  "control",  config_folder, "",             Wave::backups,    true,  true,  true,  60,  &slurmctld_probe},
        {slurmd,     "slurmd",     "slurmd",     "batch",    served,        "",             Wave::nodes,      true,  true,  false, 10,  &slurmd_probe},
        {sackd,      "sackd",      "sackd",      "",         served,        "",             Wave::nodes,      true,  true,  false, 10,  &sackd_probe},
        {slurmrestd, "slurmrestd", "slurmrestd", "rest",     own_file,      rest_drop_in,   Wave::nodes,      true,  false, false, 10,  &slurmrestd_probe},
    };
    // clang-format on
    return table;
}

const DaemonSpec& spec_of(DaemonId id) {
    return daemon_specs()[static_cast<std::size_t>(id)];
}

const DaemonSpec* find_daemon(std::string_view name) {
    const auto specs = daemon_specs();
    const auto found =
        std::ranges::find_if(specs, [&](const DaemonSpec& spec) { return spec.unit == name || spec.program == name; });
    return found == specs.end() ? nullptr : &*found;
}

Strings daemon_units() {
    Strings units;
    std::ranges::transform(daemon_specs(), std::back_inserter(units), &DaemonSpec::unit);
    return units;
}

void to_json(Json& json, DaemonId id) {
    json = name_of(id);
}

void from_json(const Json& json, DaemonId& id) {
    const auto* spec = find_daemon(json.get<std::string>());
    if (spec == nullptr) {
        throw std::invalid_argument("there is no daemon " + json_text(json));
    }
    id = spec->id;
}

} // namespace slurmwright
