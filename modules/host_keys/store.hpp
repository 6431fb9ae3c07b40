#pragma once

#include "host_keys/folder.hpp"

namespace slurmwright {

struct KeptIdentity {
    Identity identity;
    std::string folder; // that `to_save` goes to
};

// Settles a host's identity with the store in `folder`, and saves there what it lacks.
// It refuses a store whose volume is not mounted, and an empty one that this server knows to have had keys.
KeptIdentity keep_identity(System& system, const std::string& folder, const std::string& server,
                           const std::vector<KeyOffer>& offers, bool shared, bool check_only);

// A host's folder in the appliance's earlier store. It notes a missing volume, which matters only if its keys do.
KeyFolder read_old_store(System& system, const std::string& folder, const std::string& host);

} // namespace slurmwright
