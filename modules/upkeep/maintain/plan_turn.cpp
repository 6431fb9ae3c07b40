#include "upkeep/maintain/plan_turn.hpp"

#include <boost/range/adaptor/reversed.hpp>

namespace slurmwright::maintain {
namespace {

using Line = std::vector<const NodeRecord*>;

// How long a drained node keeps its place while nothing moves. It grows, so that any job ends within some turn.
std::int64_t patience_with(const NodeRecord& node) {
    constexpr std::int64_t first = 60;
    constexpr std::int64_t most_doublings = 16;
    return first << std::min(2 * node.passed_over, most_doublings);
}

class TurnPlanner {
public:
    TurnPlanner(const Run& run, const Look& look) : run_(run), look_(look) {
        for (const auto& node : run.nodes) {
            if (!node.host.empty()) {
                sort_in(node);
            }
        }
        // A node that is half done comes first. One that others have drained costs nothing while it waits.
        std::ranges::stable_sort(empty_, {}, [&](const NodeRecord* node) {
            constexpr std::array order{Standing::touched, Standing::waiting, Standing::in_service};
            return std::ranges::find(order, look.standing(node->name)) - order.begin();
        });
        std::ranges::stable_sort(draining_, {}, [&](const NodeRecord* node) {
            return std::pair(look.empty_by(node->name), node->moved_at);
        });
        std::ranges::stable_sort(busy_, {}, [&](const NodeRecord* node) {
            const auto end = look.empty_by(node->name);
            const bool ends_soon = end - look.now <= patience_with(*node);
            return std::tuple(!ends_soon, node->passed_over, end, lookup(look.jobs_on, node->name).size());
        });
    }

    Turn plan() {
        if (left_ == 0) {
            return {.stop = Stop::nothing_left};
        }
        if (run_.names(Stage::failed).size() > run_.limits.failures) {
            return {.stop = Stop::too_many_failures};
        }
        lift_strays();
        const bool has_taken_all = take_empty_nodes();
        const bool is_at_work = !turn_.start.empty() || !turn_.drain.empty();
        const bool is_overdue = run_.is_overdue(look_.now);
        while (!draining_.empty() && (is_overdue || out_ > run_.limits.out)) {
            lift_slowest();
        }
        if (!is_at_work && failed_out_ >= run_.limits.out) {
            return {.stop = Stop::no_room};
        }
        if (!is_at_work && is_overdue) {
            return {.stop = Stop::deadline};
        }
        if (!is_at_work) {
            move_stalled_drains();
        }
        // While empty nodes are still in line, they will need the places.
        for (auto next = busy_.begin(); has_taken_all && !is_overdue && next != busy_.end() && has_room(); ++next) {
            drain(**next);
        }
        return turn_;
    }

private:
    void sort_in(const NodeRecord& node) {
        const auto standing = look_.standing(node.name);
        if (node.stage == Stage::failed && is_ours(standing)) {
            ++out_;
            ++failed_out_;
        }
        if (node.stage != Stage::todo || standing == Standing::away) {
            return;
        }
        ++left_;
        out_ += is_ours(standing) ? 1 : 0;
        if (standing != Standing::in_transit && look_.is_empty(node.name)) {
            empty_.push_back(&node);
        } else if (standing == Standing::waiting) {
            draining_.push_back(&node);
        } else if (standing == Standing::in_service) {
            busy_.push_back(&node);
        }
    }

    [[nodiscard]] bool has_room() const { return out_ < run_.limits.out; }

    void drain(const NodeRecord& node) {
        turn_.drain.push_back(node.name);
        ++out_;
    }

    void lift_slowest() {
        turn_.lift.push_back(draining_.back()->name);
        draining_.pop_back();
        --out_;
    }

    // Those that a killed run drained, and that this one will not come to.
    void lift_strays() {
        const auto ours = run_.names(Stage::todo);
        for (const auto& name : waiting_nodes(look_)) {
            if (!std::ranges::binary_search(ours, name) || look_.standing(name) == Standing::away) {
                turn_.lift.push_back(name);
            }
        }
    }

    bool take_empty_nodes() {
        // Tasks that fail everywhere then cost one node at a time.
        const auto most = run_.names(Stage::done).empty() ? 1 : run_.limits.working;
        // The others' checks need the controller, so its own node goes alone.
        const auto others =
            std::stable_partition(empty_.begin(), empty_.end(), std::not_fn(&NodeRecord::serves_cluster));
        const auto round = std::min<std::size_t>(most, std::max<std::ptrdiff_t>(others - empty_.begin(), 1));
        std::size_t taken = 0;
        for (const auto* node : empty_) {
            if (taken == round) {
                break;
            }
            if (node->serves_cluster && taken > 0) {
                continue;
            }
            if (look_.standing(node->name) != Standing::in_service) {
                turn_.start.push_back(node->name);
                ++taken;
                continue;
            }
            // A node that is empty now goes before one that may be busy for days.
            while (!has_room() && out_ - draining_.size() < run_.limits.out) {
                lift_slowest();
            }
            if (has_room()) {
                drain(*node);
                ++taken;
            }
        }
        return taken == empty_.size();
    }

    // Long jobs may hold every place, while short ones keep the other nodes from ever emptying by themselves.
    void move_stalled_drains() {
        const auto others = busy_.size() - std::min(busy_.size(), run_.limits.out - std::min(out_, run_.limits.out));
        for (const auto* node : boost::adaptors::reverse(draining_)) {
            const auto patience = patience_with(*node);
            if (turn_.passed_over.size() < others && lookup(look_.jobs_on, node->name).size() >= node->jobs &&
                look_.now - std::max(run_.progress_at, node->moved_at) >= patience &&
                look_.empty_by(node->name) - look_.now > patience) {
                turn_.passed_over.push_back(node->name);
                turn_.lift.push_back(node->name);
                --out_;
            }
        }
    }

    const Run& run_;
    const Look& look_;
    Line empty_;
    Line draining_; // the last to empty at the back
    Line busy_;     // in service, the best to drain at the front
    std::size_t left_ = 0;
    std::size_t out_ = 0;
    std::size_t failed_out_ = 0;
    Turn turn_;
};

} // namespace

Turn plan_turn(const Run& run, const Look& look) {
    return TurnPlanner(run, look).plan();
}

void note_drains(Run& run, const Turn& turn, const Look& look) {
    for (auto& node : run.nodes) {
        const auto jobs = lookup(look.jobs_on, node.name).size();
        node.moved_at = jobs < node.jobs || node.moved_at == 0 ? look.now : node.moved_at;
        node.jobs = jobs;
    }
    for (const auto& name : turn.drain) {
        run.find(name)->moved_at = look.now;
    }
    for (const auto& name : turn.passed_over) {
        ++run.find(name)->passed_over;
    }
}

Strings waiting_nodes(const Look& look) {
    Strings names;
    for (const auto& [name, node] : look.nodes) {
        if (node.is("DRAIN") && node.reason == waiting_reason) {
            names.push_back(name);
        }
    }
    return names;
}

} // namespace slurmwright::maintain
