#pragma once

#include "play.hpp"

namespace slurmwright::simulation {

// How a play that meets no fault must end.
enum class Ending {
    green,
    green_unless_busy, // jobs may stand in its way
    red,               // the declaration is bad, and the previous one is the way out
    red_until_mended,  // something is wrong with the cluster
};

// A deployed cluster with jobs, and a play that is about to change it.
struct Scenario {
    std::string title;
    Cluster cluster;
    Site before = {};
    Site after = {};
    Reach reach = {};
    Backup backup = Backup::none;
    Ending ending = Ending::green;
    bool deployed = true;
    bool is_healthy = true; // `before` is live as the play begins
    bool restarts_nothing = false;
    std::optional<Site> rival = {}; // of a second play at the same time
    std::function<void(Cluster&)> mend = {};
    std::map<std::string, std::string> admin_drains = {}; // the reason by node
    Files package_files = {};                             // on the controller, by path

    // The default site, deployed, with no job and no change.
    static Scenario plain(const Release& release);
    // The same seed gives the same scenario. The kind of change and the release go round; the rest is drawn.
    static Scenario from_seed(std::size_t seed);
    static const std::string& kind_of(std::size_t seed);
    // So many seeds in a row have every kind of change on both releases.
    static std::size_t seeds_per_round();
};

// Submits jobs now and then, as users do.
void submit_at_random(Cluster& cluster);

} // namespace slurmwright::simulation
