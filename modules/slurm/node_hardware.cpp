#include "slurm/node_hardware.hpp"

#include "slurm/hostlist.hpp"
#include "slurm/values.hpp"

namespace slurmwright {
namespace {

// The kernel's share of memory differs a little between boots, and more between like machines.
constexpr double boot_jitter = 0.0025;
constexpr double same_model = 0.02;

bool near(std::int64_t left, std::int64_t right, double share) {
    return static_cast<double>(std::abs(left - right)) <= static_cast<double>(std::max(left, right)) * share;
}

std::optional<std::int64_t> declared_memory(const NodeGroup& group) {
    const auto* given = group.params.find("RealMemory");
    const auto in_params = given != nullptr && given->omitted ? 1 : slurm_number(group.params.value("RealMemory"));
    return in_params ? in_params : group.ram_mb;
}

class Shaper {
public:
    Shaper(const NodeGroup& group, bool detect_gpus, const HostFacts& facts, const Config& live)
        : group_(group), detect_gpus_(detect_gpus), facts_(facts), live_(live) {
        for (const auto& host : group.members) {
            if (const auto& hardware = lookup(facts.hardware, host); hardware.known()) {
                shares_.insert(share_of(hardware));
            }
            some_are_as_written_ = some_are_as_written_ || is_as_written(live.node(host));
        }
    }

    [[nodiscard]] std::optional<NodeShape> shape(const std::string& host) const {
        const auto& hardware = lookup(facts_.hardware, host);
        const auto* node = live_.node(host);
        const auto live_memory = node != nullptr ? slurm_number(node->field("realmemory")) : std::nullopt;
        if (!hardware.known() && !live_memory && (node == nullptr || !declared_memory(group_))) {
            return std::nullopt;
        }
        NodeShape shape;
        shape.memory_mb = declared_memory(group_).value_or(memory(hardware, live_memory));
        shape.geometry =
            !hardware.known() || keeps_geometry(node, hardware) ? node->definition->geometry : hardware.geometry();
        shape.geometry->cpus = shape.geometry->total_threads();
        if (node != nullptr ? is_as_written(node) : some_are_as_written_) {
            shape.geometry.reset();
        }
        if (detect_gpus_) {
            shape.gpus = hardware.known() ? hardware.gpus : node->field("gres");
        }
        return shape;
    }

private:
    // The live line leaves to Slurm what the user does not declare, and filling that in could change the node.
    [[nodiscard]] bool is_as_written(const Node* node) const {
        return declared_ && node != nullptr && node->definition->geometry == *declared_ &&
               (node->field("corespersocket").empty() || node->field("threadspercore").empty() ||
                (node->field("sockets") + node->field("socketsperboard")).empty());
    }

    static std::optional<Geometry> declared_geometry(const Settings& params) {
        Fields fields;
        for (const auto& [key, value] : params.pairs()) {
            fields[same_word(key, "Procs") ? "cpus" : lower(key)] = value;
        }
        return declares_geometry(params) ? std::optional(Geometry::of(fields)) : std::nullopt;
    }

    [[nodiscard]] std::int64_t share_of(const Hardware& hardware) const {
        return static_cast<std::int64_t>(static_cast<double>(hardware.memory_mb) * group_.ram_multiplier);
    }

    [[nodiscard]] std::int64_t memory(const Hardware& hardware, std::optional<std::int64_t> live) const {
        if (!hardware.known()) {
            return live.value_or(0);
        }
        const auto own = share_of(hardware);
        const auto peer_near = [&](std::int64_t size, double share) {
            const auto floor = static_cast<std::int64_t>(static_cast<double>(size) * (1 - share));
            const auto peer = shares_.lower_bound(floor + 1);
            return peer != shares_.end() && near(*peer, size, share) ? std::optional(*peer) : std::nullopt;
        };
        if (live && *live <= hardware.memory_mb && near(*live, own, same_model + boot_jitter) &&
            (peer_near(*live, boot_jitter) || !seen_all_)) {
            return *live;
        }
        return peer_near(own, same_model).value_or(own);
    }

    [[nodiscard]] bool keeps_geometry(const Node* node, const Hardware& hardware) const {
        return node != nullptr && !node->field("realmemory").empty() && !declares_geometry(group_.params) &&
               live_.document.lines[node->definition->line].comment != declared_geometry_note &&
               node->definition->geometry.total_threads() <= hardware.geometry().total_threads();
    }

    const NodeGroup& group_;
    bool detect_gpus_;
    const HostFacts& facts_;
    const Config& live_;
    std::set<std::int64_t> shares_;
    std::optional<Geometry> declared_ = declared_geometry(group_.params);
    bool some_are_as_written_ = false;
    bool seen_all_ = std::ranges::all_of(group_.members, [this](const std::string& host) {
        return lookup(facts_.hardware, host).known() || live_.node(host) == nullptr;
    });
};

void shape_unseen(const NodeGroup& group, Strings unseen, const HostFacts& facts, std::map<NodeShape, Strings>& shapes,
                  Findings& findings) {
    const auto memory = declared_memory(group);
    const bool declared = memory && declares_geometry(group.params);
    const auto is_later = [&](const std::string& host) { return facts.expected_later.contains(host); };
    if (!declared && shapes.empty()) {
        std::erase_if(unseen, is_later);
    }
    if (unseen.empty()) {
        return;
    }
    if (!declared && !group.unmanaged.empty()) {
        findings.error(group.subject + ".nodes",
                       fmt::format("{} is in no inventory group, so its hardware must be declared.",
                                   shortened(fold_hostlist(group.unmanaged))),
                       "Give ram_mb and, in node_params, the CPUs.");
        return;
    }
    if (!declared && shapes.empty()) {
        findings.error(group.subject,
                       fmt::format("the hardware of the nodegroup {} is unknown: none of {} is in this play, and none "
                                   "was seen before.",
                                   group.name, shortened(fold_hostlist(unseen))),
                       "Include one of them (is --limit leaving them out?), or declare ram_mb and, in node_params, "
                       "the CPUs.");
        return;
    }
    // The smallest in the group, since Slurm accepts a node that has more than it should.
    append(shapes[declared ? NodeShape{*memory, std::nullopt, ""} : shapes.begin()->first], unseen);
    std::erase_if(unseen,
                  [&](const auto& host) { return is_later(host) || !std::ranges::binary_search(group.members, host); });
    if (!unseen.empty()) {
        findings.warn(fmt::format("{} never took part in a run, and got the {} hardware of the nodegroup {}.",
                                  fold_hostlist(unseen), declared ? "declared" : "observed", group.name));
    }
}

} // namespace

Strings HostFacts::hosts_lacking(const std::string& path) const {
    Strings hosts;
    for (const auto& [host, exists] : lookup(paths, path)) {
        if (!exists) {
            hosts.push_back(host);
        }
    }
    return hosts;
}

bool declares_geometry(const Settings& params) {
    return std::ranges::any_of(geometry_keys,
                               [&](const std::string& key) { return key != "Boards" && !params.value(key).empty(); });
}

bool is_hardware_key(std::string_view key) {
    return same_word(key, "RealMemory") ||
           std::ranges::any_of(geometry_keys, [&](const std::string& each) { return same_word(each, key); });
}

std::map<NodeShape, Strings> shape_nodes(const NodeGroup& group, bool detect_gpus, const HostFacts& facts,
                                         const Config& live, Findings& findings) {
    const Shaper shaper(group, detect_gpus, facts, live);
    std::map<NodeShape, Strings> shapes;
    Strings unseen = group.unmanaged;
    for (const auto& host : group.members) {
        const auto shape = shaper.shape(host);
        (shape ? shapes[*shape] : unseen).push_back(host);
    }
    shape_unseen(group, std::move(unseen), facts, shapes, findings);
    return shapes;
}

} // namespace slurmwright
