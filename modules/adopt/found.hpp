#pragma once

#include "accounts/database.hpp"
#include "cluster/state/observation.hpp"
#include "cluster/state/step.hpp"

// A cluster that somebody else built, as it was found.
namespace slurmwright {

struct FoundFile {
    Bytes content = {};
    std::string owner = {}; // user:group
    int mode = 0;
    std::string digest = {};
    std::string stays_because = {}; // if not empty, the content has not left the host

    auto operator<=>(const FoundFile&) const = default;
};
SLURMWRIGHT_JSON(FoundFile, content, owner, mode, digest, stays_because)
using FoundFiles = std::map<std::string, FoundFile>;

// Holds nothing particular to one host unless it must, so that equal hosts fold into one.
struct FoundHost {
    Observation seen = {}; // its duties are the daemons that run
    bool has_slurm = false;
    bool has_copies = false; // it has a slurm.conf of its own, and reads that
    std::string conf_path = {};
    std::string conf_digest = {}; // of what that slurm.conf means
    std::string node = {};        // if its slurmd is told its name
    Fields settings = {};         // of that slurm.conf, less the secret ones
    FoundFiles files = {};        // those beside it by name, and the site's programs by path
    Pairs slurmdbd = {};          // slurmdbd.conf, less its secrets
};
SLURMWRIGHT_JSON(Pair, key, value)
SLURMWRIGHT_JSON(FoundHost, seen, has_slurm, has_copies, conf_path, conf_digest, node, settings, files, slurmdbd)

struct FoundCluster {
    std::string controller; // by its name in the inventory
    std::vector<FoundHost> hosts = {};
    Fields lost = {}; // why, by each host that told nothing
    Inventory groups = {};
    ControllerState state = {};
    Config config = {};
    std::optional<Accounts> accounts = {};
    std::string accounts_unread = {}; // why
};

} // namespace slurmwright
