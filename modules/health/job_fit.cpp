#include "health/job_fit.hpp"

#include "slurm/hostlist.hpp"
#include "slurm/values.hpp"

namespace slurmwright {
namespace {

// A partition's own default takes the place of both of the cluster's.
std::optional<std::pair<std::string, std::int64_t>> default_memory(const Config& config, const Partition& partition) {
    for (const auto* fields : {&partition.fields, &config.settings}) {
        for (const auto* key : {"DefMemPerNode", "DefMemPerCPU"}) {
            if (const auto size = slurm_number(lookup(*fields, lower(key))); size && *size > 0 && *size != unlimited) {
                return std::pair(std::string(key), *size);
            }
        }
    }
    return std::nullopt;
}

void check_default_memory(const Config& config, const Partition& partition, Diagnostics& found) {
    const auto wanted = default_memory(config, partition);
    std::int64_t most = -1;
    for (const auto& name : wanted ? partition.nodes : Strings{}) {
        if (const auto* node = config.node(name)) {
            most = std::max(most, slurm_number(node->field("realmemory")).value_or(1) -
                                      slurm_number(node->field("memspeclimit")).value_or(0));
        }
    }
    if (!wanted || most < 0 || wanted->second <= most) {
        return;
    }
    // A submit filter may give each job its memory.
    const bool certain = partition.name == config.default_partition && config.value("JobSubmitPlugins").empty();
    found.push_back(
        {.summary = fmt::format("A job that names no memory cannot run in the partition {}.", partition.name),
         .cause = fmt::format("{}={} is more than the {} MiB of its largest node", wanted->first, wanted->second, most),
         .remedy = fmt::format("Lower {}, for the cluster or in partition_params, or raise RealMemory.", wanted->first),
         .kind = "job_does_not_fit",
         .severity = certain ? Severity::error : Severity::warning,
         .subject = wanted->first});
}

void check_default_partition(const Config& config, Diagnostics& found) {
    const auto* usual = config.partition(config.default_partition);
    const bool has_nodes =
        std::ranges::any_of(config.partitions, [](const auto& entry) { return !entry.second.nodes.empty(); });
    if (has_nodes && (usual == nullptr || usual->nodes.empty()) && config.value("JobSubmitPlugins").empty()) {
        found.push_back({.summary = "A job that names no partition cannot run.",
                         .cause = usual == nullptr ? "no partition is the default"
                                                   : fmt::format("the default partition, {}, has no node", usual->name),
                         .remedy = "Mark a partition that has nodes with `default: YES`.",
                         .kind = "job_does_not_fit",
                         .severity = Severity::warning});
    }
}

void check_gres_cores(const Config& config, Diagnostics& found) {
    for (const auto& line : parse_document(config.files, gres_conf).lines) {
        const auto cores = line.value("Cores");
        std::int64_t last = -1;
        for (const auto& number : words(cores, ",-[] ")) {
            last = std::max(last, parse_integer(number).value_or(0));
        }
        if (last < 0) {
            continue;
        }
        Strings lacking;
        std::int64_t fewest = last;
        const auto named = line.value("NodeName");
        for (const auto& name : named.empty() ? config.node_names() : listed_hosts(named)) {
            const auto* node = config.node(name);
            if (node != nullptr && contains(lower(node->field("gres")), lower(line.value("Name"))) &&
                node->definition->geometry.total_cores() <= last) {
                lacking.push_back(name);
                fewest = std::min(fewest, node->definition->geometry.total_cores());
            }
        }
        if (!lacking.empty()) {
            found.push_back(
                {.summary = fmt::format("{}, line {}: the GRES {} of {} cannot be used.", line.file, line.number,
                                        line.value("Name"), shortened(fold_hostlist(lacking))),
                 .cause = fmt::format("Cores={} names cores that the node lacks: it has 0-{}", cores, fewest - 1),
                 .remedy = "Give Slurm's own numbers, which count cores from 0 and not threads, or leave "
                           "Cores out.",
                 .hosts = lacking,
                 .kind = "job_does_not_fit",
                 .subject = "Cores"});
        }
    }
}

} // namespace

Diagnostics check_job_fit(const Config& config) {
    Diagnostics found;
    for (const auto& [name, partition] : config.partitions) {
        check_default_memory(config, partition, found);
    }
    check_default_partition(config, found);
    check_gres_cores(config, found);
    return found;
}

} // namespace slurmwright
