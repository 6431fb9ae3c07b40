// Whether a partition's nodes could ever hold a job.
#include "cluster/guard/offer.hpp"
#include "slurm/hostlist.hpp"
#include "slurm/values.hpp"

namespace slurmwright {
namespace {

// Slurm reads & and | from left to right, with one level of brackets. A feature with a count, and each of several
// that are joined inside square brackets, is asked of the job's nodes together, and so rules out no single node.
bool has_features(const Strings& features, std::string_view expression) {
    if (contains(expression, "*")) {
        return true;
    }
    struct Level {
        bool holds = true;
        char joint = '&';
        void join(bool next) { holds = joint == '|' ? holds || next : holds && next; }
    };
    std::vector<Level> levels(1);
    while (!expression.empty()) {
        const auto name = expression.substr(0, expression.find_first_of("&|,[]()"));
        const char sign = expression[0];
        expression.remove_prefix(std::max<std::size_t>(name.size(), 1));
        if (!trim(name).empty()) {
            levels.back().join(std::ranges::binary_search(features, trim(name)));
        } else if (sign == '(' || sign == '[') {
            levels.emplace_back();
        } else if ((sign == ')' || sign == ']') && levels.size() > 1) {
            const bool holds = levels.back().holds;
            levels.pop_back();
            levels.back().join(holds);
        } else if (name.empty()) {
            levels.back().joint = sign;
        }
    }
    return levels[0].holds;
}

// Some nodes that are alike, as one job could use them.
struct Candidates {
    const NodeOffer* node;
    std::int64_t count;
    std::int64_t cpus; // on each
};

class Fitting {
public:
    Fitting(const Offer& offer, const PartitionOffer& partition, const JobRequest& asks)
        : offer_(offer), partition_(partition), asks_(asks) {}

    std::string lack(const std::string& among) {
        const auto required = sorted_unique(listed_hosts(asks_.required_nodes));
        const auto excluded = sorted_unique(listed_hosts(asks_.excluded_nodes));
        const auto reserved = sorted_unique(listed_hosts(among));
        std::int64_t required_found = 0;
        std::string first_lack;
        for (const auto& [node, names] : partition_.nodes) {
            const auto among_them = [&, &names = names](const Strings& some, const Strings& but = {}) {
                return std::ranges::count_if(some, [&](const std::string& name) {
                    return std::ranges::binary_search(names, name) && !std::ranges::binary_search(but, name);
                });
            };
            const auto count =
                among.empty() ? std::ssize(names) - among_them(excluded) : among_them(reserved, excluded);
            const auto lack = lack_of(node);
            if (lack.empty() && count > 0) {
                candidates_.push_back({&node, count, usable_cpus(node)});
                required_found += among_them(required);
            } else if (first_lack.empty() || among_them(required) > 0) {
                first_lack = lack;
            }
        }
        // A job that names more nodes than it needs takes any of them.
        if (required_found < std::min(std::ssize(required), asks_.nodes) && first_lack.empty()) {
            return "a node that they require is not in service there";
        }
        if (required_found < std::min(std::ssize(required), asks_.nodes) || !has_enough_nodes()) {
            return first_lack.empty() ? "it has too few nodes for them" : "too few nodes have " + first_lack;
        }
        return lack_in_all();
    }

private:
    [[nodiscard]] std::int64_t usable_cpus(const NodeOffer& node) const {
        auto cpus = node.cpus;
        for (const auto most : {partition_.limit("MaxCPUsPerNode"),
                                capped_product(partition_.limit("MaxCPUsPerSocket"), node.geometry.sockets)}) {
            cpus = most > 0 ? std::min(cpus, most) : cpus;
        }
        if (asks_.memory_is_per_cpu && offer_.counts_memory) {
            cpus = std::min(cpus, node.memory_mb / asks_.memory_mb);
        }
        return cpus;
    }

    // What keeps the job off a node of this kind, or nothing.
    [[nodiscard]] std::string lack_of(const NodeOffer& node) const {
        const auto& geometry = node.geometry;
        if (!has_features(node.features, asks_.features)) {
            return "the features that they ask for";
        }
        for (const auto& [name, count] : asks_.gres_on_each_node) {
            if (lookup(node.gres, name) < count) {
                return fmt::format("the GRES {} that they ask for", name);
            }
        }
        const bool for_each_cpu = asks_.memory_is_per_cpu && offer_.counts_memory;
        if (capped_product(asks_.memory_mb, for_each_cpu ? asks_.cpus_on_each_node : 1) > node.memory_mb) {
            return "the memory that they ask for";
        }
        if (usable_cpus(node) < asks_.cpus_on_each_node || geometry.sockets < asks_.sockets ||
            geometry.cores < asks_.cores || geometry.threads < asks_.threads) {
            return "the CPUs that they ask for";
        }
        return node.disk_mb < asks_.disk_mb ? "the temporary disk that they ask for" : "";
    }

    [[nodiscard]] bool has_enough_nodes() const {
        const auto nodes_with = [&](const std::string& feature) {
            std::int64_t count = 0;
            for (const auto& some : candidates_) {
                count += feature.empty() || contains(some.node->features, feature) ? some.count : 0;
            }
            return count;
        };
        const auto counted = contains(asks_.features, "*") ? words(asks_.features, "&,[]()") : Strings{};
        return nodes_with("") >= asks_.nodes && std::ranges::all_of(counted, [&](const std::string& term) {
                   const auto count = parse_integer(text_after(term, "*")).value_or(1);
                   return contains(term, "|") || nodes_with(term.substr(0, term.find('*'))) >= count;
               });
    }

    // The most that as many nodes as the job may take have of something.
    template <class Amount>
    std::int64_t best_sum(Amount amount) {
        std::ranges::sort(candidates_, std::greater(), amount);
        auto left = std::max(asks_.most_nodes, asks_.nodes);
        left = partition_.limit("MaxNodes") > 0 ? std::min(left, partition_.limit("MaxNodes")) : left;
        std::int64_t sum = 0;
        for (const auto& some : candidates_) {
            sum = capped_product(sum + capped_product(amount(some), std::min(left, some.count)), 1);
            left -= std::min(left, some.count);
        }
        return sum;
    }

    std::string lack_in_all() {
        if (best_sum([](const Candidates& some) { return some.cpus; }) < asks_.cpus) {
            return fmt::format("its nodes have too few CPUs{} for them",
                               asks_.memory_is_per_cpu ? ", or too little memory," : "");
        }
        for (const auto& [name, count] : asks_.gres_in_all) {
            if (best_sum([&name = name](const Candidates& some) { return lookup(some.node->gres, name); }) < count) {
                return fmt::format("its nodes have too little of the GRES {} for them", name);
            }
        }
        return "";
    }

    const Offer& offer_;
    const PartitionOffer& partition_;
    const JobRequest& asks_;
    std::vector<Candidates> candidates_;
};

} // namespace

std::string lacking_resources(const Offer& offer, const PartitionOffer& partition, const JobRequest& asks,
                              const std::string& among) {
    auto needs = asks;
    const auto cpus_on_a_node =
        std::max(asks.cpus_on_each_node, divided_up(asks.cpus, std::max<std::int64_t>(asks.most_nodes, 1)));
    const auto memory = asks.memory_mb > 0 ? asks.memory_mb : partition.first_memory_mb;
    const auto memory_on_a_node = capped_product(memory, asks.memory_is_per_cpu ? cpus_on_a_node : 1);
    if (const auto most = partition.limit("MaxMemPerNode"); most > 0 && memory_on_a_node > most) {
        return "they ask for more memory than MaxMemPerNode";
    }
    // Slurm gives a job as many CPUs as its memory takes.
    if (const auto most = partition.limit("MaxMemPerCPU"); most > 0 && memory > most) {
        const auto factor = divided_up(memory, most);
        if (asks.memory_is_per_cpu) {
            needs.memory_mb = divided_up(asks.memory_mb, factor);
            needs.cpus_on_each_node = capped_product(asks.cpus_on_each_node, factor);
            needs.cpus = capped_product(asks.cpus, factor);
        } else {
            needs.cpus_on_each_node = std::max(asks.cpus_on_each_node, factor);
        }
    }
    return Fitting(offer, partition, needs).lack(among);
}

} // namespace slurmwright
