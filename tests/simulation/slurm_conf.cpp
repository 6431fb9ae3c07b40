#include "slurm_conf.hpp"

#include <unordered_map>

namespace slurmwright::simulation {

const Conf* Conf::of(const std::string& text) {
    static std::unordered_map<std::string, Conf> known;
    const auto [entry, is_new] = known.try_emplace(text);
    auto& conf = entry->second;
    if (!is_new) {
        return &conf;
    }
    conf.text = text;
    conf.parsed = Config(Files{{slurm_conf, text}});
    for (const auto& line : conf.parsed.document.lines) {
        conf.malformed = conf.malformed || !line.error.empty();
        if (!line.pairs.empty() && !is_record_key(line.pairs[0].key)) {
            for (const auto& [key, value] : line.pairs) {
                conf.values[lower(key)] = value;
            }
        }
    }
    conf.nodes = conf.parsed.node_names();
    std::ranges::sort(conf.nodes);
    conf.controller_port = conf.number("slurmctldport", 6817);
    conf.node_port = conf.number("slurmdport", 6818);
    if (conf["accountingstoragetype"].ends_with("slurmdbd")) {
        conf.accounting_port = conf.number("accountingstorageport", 6819);
    }
    return &conf;
}

int Conf::number(const std::string& key, int otherwise) const {
    return static_cast<int>(parse_integer((*this)[key]).value_or(otherwise));
}

} // namespace slurmwright::simulation
