#pragma once

#include "base/diagnostic.hpp"
#include "slurm/queue.hpp"

#include <limits>

// What a maintenance run remembers, and what it sees of the cluster.
namespace slurmwright::maintain {

// The reasons of our drains. They alone say which drains are ours, so that holds even if the record is lost.
inline const std::string waiting_reason = "Slurmwright maintenance: waiting for its turn";
inline const std::string working_reason = "Slurmwright maintenance: in progress";
inline const std::string failed_reason = "Slurmwright maintenance failed: ";

enum class Stage { todo, working, done, failed, unreachable };
SLURMWRIGHT_JSON_ENUM(Stage, todo, working, done, failed, unreachable)

struct NodeRecord {
    std::string name;
    std::string host = {};   // in the inventory. Empty for a node of an earlier run that this one leaves out
    std::string recipe = {}; // a digest of what is done to it
    Stage stage = Stage::todo;
    std::int64_t since = 0;         // when it came to that stage
    bool has_had_turn = false;      // in this run
    bool serves_cluster = false;    // its host also runs slurmctld or slurmdbd
    bool drained_by_others = false; // when its turn began
    std::size_t jobs = 0;           // at the last look
    std::int64_t moved_at = 0;      // when it was drained, or last lost a job
    std::int64_t passed_over = 0;   // how often its drain was lifted to try another node
    Diagnostics faults = {};
};
SLURMWRIGHT_JSON(NodeRecord, name, host, recipe, stage, since, has_had_turn, serves_cluster, drained_by_others, jobs,
                 moved_at, passed_over, faults)

struct Limits {
    std::size_t out = 1; // drained by us, whether they wait, are worked on or have failed
    std::size_t working = 1;
    std::size_t failures = 0; // that the run tolerates
    std::int64_t timeout = 0;
};
SLURMWRIGHT_JSON(Limits, out, working, failures, timeout)

// One ansible-playbook.
struct Owner {
    std::string id = {};
    std::string machine = {}; // plays with the same one can see each other's processes
    std::string play = {};    // its process there
};
SLURMWRIGHT_JSON(Owner, id, machine, play)

struct Run {
    Owner owner = {};
    std::int64_t began = 0;
    std::int64_t renewed_at = 0;  // 0 once it has ended
    std::int64_t progress_at = 0; // when a round last began or ended
    Limits limits = {};
    std::vector<NodeRecord> nodes = {}; // sorted by name
    Diagnostics remarks = {};           // for the report

    // Of the nodes in this play.
    [[nodiscard]] Strings names(Stage stage) const;
    [[nodiscard]] std::size_t size() const;
    [[nodiscard]] NodeRecord* find(const std::string& name);
    [[nodiscard]] bool is_overdue(std::int64_t now) const { return now - began >= limits.timeout; }
};
SLURMWRIGHT_JSON(Run, owner, began, renewed_at, progress_at, limits, nodes, remarks)

// What a node's state in Slurm means to us.
enum class Standing {
    in_service,
    waiting,           // we drained it, and have not touched it
    touched,           // we drained it, and it may be half done
    drained_by_others, // it can have its turn, and stays drained
    in_transit,        // Slurm or another play holds it, and may let a job in at any moment
    away,              // down, powered down or unknown
};
Standing standing_of(const LiveNode& node);

inline bool is_ours(Standing standing) {
    return standing == Standing::waiting || standing == Standing::touched;
}

// The cluster at one moment.
struct Look {
    static constexpr std::int64_t never = std::numeric_limits<std::int64_t>::max();

    // `live` must have been read before `jobs`: only then is a node that shows as drained and empty sure to stay so.
    Look(LiveNodes live, const std::vector<Job>& jobs, std::int64_t time);

    [[nodiscard]] Standing standing(const std::string& name) const { return standing_of(lookup(nodes, name)); }
    [[nodiscard]] bool is_empty(const std::string& name) const;
    // When the time limits of its jobs will have ended them all, or `never`.
    [[nodiscard]] std::int64_t empty_by(const std::string& name) const;

    LiveNodes nodes;
    std::map<std::string, std::vector<Job>> jobs_on;
    std::int64_t now;
};

// Whether the node cannot have its turn and is known to be out of service, so that no run waits or fails for it.
bool is_excused(const NodeRecord& node, const Look& look);

} // namespace slurmwright::maintain
