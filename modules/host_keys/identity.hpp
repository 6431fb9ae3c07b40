#pragma once

#include "base/diagnostic.hpp"

#include <map>

namespace slurmwright {

// One SSH host key that is known to work, as the text of its files.
struct HostKey {
    std::string secret; // base64
    std::string public_line;
    std::string certificate = {};
    bool operator==(const HostKey&) const = default;
};
SLURMWRIGHT_JSON(HostKey, secret, public_line, certificate)

// By the name of the private file, such as ssh_host_ed25519_key.
using HostKeys = std::map<std::string, HostKey>;

struct KeyFolder {
    std::string place; // host:path
    HostKeys keys = {};
    Strings damage = {};             // a phrase for each key that cannot be used
    std::string missing_volume = {}; // the mount point, if the folder lies on a volume that is not mounted

    [[nodiscard]] bool is_used() const { return !keys.empty() || !damage.empty(); }
};
SLURMWRIGHT_JSON(KeyFolder, place, keys, damage, missing_volume)

// What a host brings to the store.
struct KeyOffer {
    std::string name;
    KeyFolder live;
    KeyFolder old_store = {}; // the appliance's earlier layout, which each host mounts itself
};
SLURMWRIGHT_JSON(KeyOffer, name, live, old_store)

struct KeyStore {
    KeyFolder top;            // keys that hosts share
    bool top_is_ours = false; // else the appliance made them, and gave them to every host
    KeyFolder own = {};       // the folder of the first offer's host
};

struct Identity {
    HostKeys keys;    // what the host is to present
    HostKeys to_save; // those that the store lacks
};

// `offers` has the host's own; for a shared identity, those of the hosts that may found it, in order.
// A Failure if the keys that count are damaged or not mounted, or if there are none.
Identity choose_identity(const KeyStore& store, const std::vector<KeyOffer>& offers, bool shared);

Diagnostic unmounted_store(const std::string& place, const std::string& volume);

// The type and the key of a public line, without its comment.
std::string public_part(std::string_view line);

} // namespace slurmwright
