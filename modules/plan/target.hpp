#pragma once

#include "accounts/plan.hpp"
#include "plan/order.hpp"
#include "slurm/entry.hpp"
#include "slurm/validate.hpp"

namespace slurmwright {

// Everything that the user asked for.
struct Request {
    Declaration declaration;
    RunSettings run;
    // The controller that the plan is made on: the primary, or a backup while that cannot be reached.
    std::string acting_host = declaration.control_host;
    std::string munge_key; // empty: the controller's own
    std::string slurm_key; // likewise
    std::string jwt_key;
    std::string rest_listen;
    DeclaredAccounts accounts;
    std::string accounts_text; // the same, for a step to carry
    OnBusy on_busy = OnBusy::refuse;
    std::int64_t drain_timeout = 0;
    bool force_spool_change = false;
    std::map<std::string, Json> database_options; // by host, from that host's variables
    std::set<std::string> play;                   // every batch of it

    [[nodiscard]] bool stands_in() const { return acting_host != declaration.control_host; }
};

inline constexpr std::size_t shortest_key = 32; // munged takes no less
inline constexpr std::size_t new_key_size = 1024;
// From base64. Empty if the option is.
std::string read_key(const Entry& options, const std::string& name);

Request read_request(const Json& options, const std::string& prefix, Findings& findings);

// What was seen, and what the plan may still ask.
struct World {
    ControllerState controller;
    std::vector<Observation> hosts; // of this batch, those that could be reached
    Strings unreachable;
    SlurmParser parser;
    std::function<Queue(const std::vector<Hazard>&)> read_queue;
    std::function<AccountChanges(const DeclaredAccounts&)> compare_accounts;
    // Adds paths to the controller's observation, once the files say which matter.
    std::function<void(ControllerState&, const Strings&)> look_at;
    // Adds the files that the user's text includes.
    std::function<void(Files&)> read_includes;
    std::string fresh_key; // random, for a cluster that has none
    std::int64_t now = 0;
    bool checking = false;
};

// The files that the controller should have, validated.
struct Target {
    Config before;
    Config after;
    Strings owned;
    bool narrowed = false;
};

Target make_target(const Request& request, const World& world, Findings& findings);

// Keeps the files on disk that mean what ours would, since rewriting them changes nothing but Slurm's hash.
Files keep_equivalent(const Config& declared, const Files& disk, const Files& users_texts);

} // namespace slurmwright
