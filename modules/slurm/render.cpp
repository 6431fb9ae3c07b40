#include "slurm/render.hpp"

#include "slurm/hostlist.hpp"
#include "slurm/topology.hpp"

namespace slurmwright {
namespace {

std::string group_feature(const std::string& group) {
    return "nodegroup_" + group;
}

class Renderer {
public:
    Renderer(const Declaration& declaration, const HostFacts& facts, const Config& live, Findings& findings)
        : declaration_(declaration), facts_(facts), live_(live), findings_(findings) {}

    Rendering render() {
        rendering_.files = declaration_.texts;
        // With a slurm.conf of the user's own, nobody needs to know the hardware.
        const bool own_slurm_conf = declaration_.texts.contains(slurm_conf);
        for (const auto& group : declaration_.groups) {
            const bool detect_gpus = !group.gres && group.autodetect.value_or(declaration_.gres_autodetect) == "nvml";
            auto& shapes = shapes_[group.name];
            if (!own_slurm_conf) {
                shapes = shape_nodes(group, detect_gpus, facts_, live_, findings_);
            }
            auto& members = members_[group.name] = own_slurm_conf ? group.members : Strings{};
            for (const auto& [shape, hosts] : shapes) {
                append(members, hosts);
            }
        }
        write_slurm_conf();
        write_gres_conf();
        write_settings(cgroup_conf, declaration_.cgroup);
        if (!declaration_.mpi.pairs().empty()) {
            write_settings(mpi_conf, declaration_.mpi);
        }
        if (!declaration_.topology.empty()) {
            write_topology_conf();
        }
        return std::move(rendering_);
    }

private:
    void write(const std::string& file, const Pairs& pairs, const std::string& subject, std::string_view note = {}) {
        if (declaration_.texts.contains(file)) {
            return;
        }
        auto& text = rendering_.files[file];
        auto& subjects = rendering_.subjects[file];
        if (text.empty()) {
            text = managed_header;
            subjects.emplace_back();
        }
        if (!pairs.empty()) {
            text += spell_line(pairs) + (note.empty() ? "\n" : fmt::format(" # {}\n", note));
            subjects.push_back(subject);
        }
    }

    void write_settings(const std::string& file, const Settings& settings) {
        write(file, {}, "");
        for (const auto& setting : settings) {
            if (setting.omitted) {
                continue;
            }
            if (is_record_key(setting.key)) {
                write(file, parse_text("", setting.key + "=" + setting.value).lines.at(0).pairs, setting.subject);
                continue;
            }
            const bool repeats = same_word(setting.key, "SlurmctldHost");
            for (const auto& value : repeats ? words(setting.value, ",") : Strings{setting.value}) {
                write(file, {{setting.key, value}}, setting.subject);
            }
        }
    }

    void write_slurm_conf() {
        write_settings(slurm_conf, effective_settings(declaration_, facts_, live_, findings_));
        if (!declaration_.login_through_sackd) {
            for (const auto& host : declaration_.login_nodes) {
                write(slurm_conf, {{"NodeName", host}}, declaration_.prefix + "login_only_nodes");
            }
        }
        for (const auto& group : declaration_.groups) {
            write_group(group);
        }
        write_placeholder();
        for (const auto& partition : declaration_.partitions) {
            Settings fields;
            fields.set({"PartitionName", partition.name, ""});
            for (const auto& setting : partition.params) {
                fields.set(setting);
                if (same_word(setting.key, "State") && fields.find("Nodes") == nullptr) {
                    fields.set({"Nodes", partition_nodes(partition), ""});
                }
            }
            write(slurm_conf, fields.pairs(), partition.subject);
        }
    }

    // Its name resolves nowhere, which can stall each start of slurmctld for 12 s, unless it is a FUTURE node.
    // A cluster that has it as a plain node keeps it so.
    void write_placeholder() {
        Pairs line{{"NodeName", std::string(placeholder_node)}};
        if (const auto* live = live_.node(line[0].value);
            live == nullptr || same_word(live->field("state"), "FUTURE")) {
            line.push_back({"State", "FUTURE"});
        }
        write(slurm_conf, line, "the placeholder node");
    }

    void write_group(const NodeGroup& group) {
        for (const auto& [shape, hosts] : shapes_[group.name]) {
            write(slurm_conf, node_line(group, shape, hosts), group.subject,
                  declares_geometry(group) ? declared_geometry_note : "");
        }
        for (const auto& line : group.extra_nodes) {
            write(slurm_conf, line, group.subject + ".extra_nodes");
        }
        if (!declaration_.legacy) {
            const auto feature = group_feature(group.name);
            write(slurm_conf, {{"NodeSet", feature}, {"Feature", feature}}, group.subject);
        }
    }

    [[nodiscard]] Pairs node_line(const NodeGroup& group, const NodeShape& shape, const Strings& hosts) const {
        Settings fields;
        const auto set = [&](const std::string& key, const std::string& value) {
            fields.set({key, value, "", value.empty()});
        };
        auto features = declaration_.legacy ? Strings{} : Strings{group_feature(group.name)};
        append(features, group.features);
        append(features, words(group.params.value("Features") + "," + group.params.value("Feature"), ","));
        set("NodeName", fold_hostlist(hosts));
        set("Features", join(features, ","));
        set("State", "UNKNOWN");
        set("RealMemory", std::to_string(shape.memory_mb));
        if (shape.geometry && !declares_only_cpus(group, *shape.geometry)) {
            set("Sockets",
                group.params.value("SocketsPerBoard").empty() ? std::to_string(shape.geometry->sockets) : "");
            set("CoresPerSocket", std::to_string(shape.geometry->cores));
            set("ThreadsPerCore", std::to_string(shape.geometry->threads));
        }
        for (const auto& setting : group.params) {
            if (!lower(setting.key).starts_with("feature") || setting.key.size() > 8) {
                fields.set(setting);
            }
        }
        Strings gres = words(shape.gpus, ",");
        for (const auto& item : group.gres.value_or(std::vector<GresItem>{})) {
            gres.push_back(item.conf);
        }
        if (!gres.empty()) {
            set("Gres", join(gres, ","));
        }
        return fields.pairs();
    }

    // Beside sockets, cores and threads that it does not match, Slurm would silently replace the user's count.
    static bool declares_only_cpus(const NodeGroup& group, const Geometry& found) {
        const auto cpus = parse_integer(group.params.value("CPUs"));
        const auto layout = group.params.value("Sockets") + group.params.value("SocketsPerBoard") +
                            group.params.value("CoresPerSocket") + group.params.value("ThreadsPerCore");
        return cpus && layout.empty() && *cpus != found.total_cores() && *cpus != found.total_threads() &&
               *cpus != found.sockets;
    }

    std::string partition_nodes(const PartitionSpec& partition) {
        Strings items;
        for (const auto& name : partition.groups) {
            if (!declaration_.legacy) {
                items.push_back(group_feature(name));
                continue;
            }
            append(items, words(fold_hostlist(members_[name])));
            const auto group = std::ranges::find(declaration_.groups, name, &NodeGroup::name);
            for (const auto& line : group->extra_nodes) {
                items.push_back(line[0].value);
            }
        }
        return join(items, ",");
    }

    void write_gres_conf() {
        write(gres_conf, {{"AutoDetect", declaration_.gres_autodetect}}, declaration_.prefix + "gres_autodetect");
        for (const auto& group : declaration_.groups) {
            if (members_[group.name].empty()) {
                continue;
            }
            Pairs opening{{"NodeName", fold_hostlist(members_[group.name])}};
            if (group.autodetect) {
                opening.push_back({"AutoDetect", *group.autodetect});
            }
            const auto items = group.gres.value_or(std::vector<GresItem>{});
            if (group.autodetect && items.empty()) {
                write(gres_conf, opening, group.subject + ".gres_autodetect");
            }
            const bool detected = group.autodetect.value_or(declaration_.gres_autodetect) != "off";
            for (const auto& item : items) {
                auto line = opening;
                line.push_back({"Name", item.name});
                const bool counted =
                    item.file.empty() ? !detected || item.name != "gpu" : item.name == "mps" || item.name == "shard";
                for (const Pair& pair : {Pair{"Type", item.type}, Pair{"File", item.file},
                                         Pair{"Count", counted ? std::to_string(item.count) : ""}}) {
                    if (!pair.value.empty()) {
                        line.push_back(pair);
                    }
                }
                write(gres_conf, line, item.subject);
            }
        }
    }

    void write_topology_conf() {
        Strings nodes = declaration_.login_through_sackd ? Strings{} : declaration_.login_nodes;
        for (const auto& [name, members] : members_) {
            append(nodes, members);
        }
        auto lines = topology_lines(declaration_.topology, nodes);
        std::set<std::string> placed(declaration_.login_nodes.begin(), declaration_.login_nodes.end());
        for (const auto& each : declaration_.topology) {
            placed.insert(each.nodes.begin(), each.nodes.end());
        }
        auto unplaced = nodes;
        std::erase_if(unplaced, [&](const std::string& node) { return placed.contains(node); });
        if (!unplaced.empty()) {
            findings_.warn(fmt::format("{}topology puts {} under no switch, so no job spans them and other nodes.",
                                       declaration_.prefix, shortened(fold_hostlist(unplaced))));
        }
        if (lines.empty()) { // slurmctld needs one switch
            lines.emplace_back(
                Pairs{{"SwitchName", declaration_.topology[0].name}, {"Nodes", std::string(placeholder_node)}},
                declaration_.topology[0].subject);
        }
        for (const auto& [pairs, subject] : lines) {
            write(topology_conf, pairs, subject);
        }
    }

    const Declaration& declaration_;
    const HostFacts& facts_;
    const Config& live_;
    Findings& findings_;
    Rendering rendering_;
    std::map<std::string, std::map<NodeShape, Strings>> shapes_;
    std::map<std::string, Strings> members_;
};

} // namespace

std::string Rendering::subject(const std::string& file, int line, std::string_view key) const {
    const auto& variables = lookup(subjects, file);
    if (line <= 0 || static_cast<std::size_t>(line) > variables.size()) {
        return line <= 0 ? file : fmt::format("{}, line {}", file, line);
    }
    const auto& variable = variables[static_cast<std::size_t>(line) - 1];
    return key.empty() || !variable.ends_with(']') ? variable : fmt::format("{} ({})", variable, key);
}

Rendering render(const Declaration& declaration, const HostFacts& facts, const Config& live, Findings& findings) {
    return Renderer(declaration, facts, live, findings).render();
}

} // namespace slurmwright
