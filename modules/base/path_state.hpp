#pragma once

#include "base/json.hpp"

namespace slurmwright {

// A file or folder, without what would differ between two hosts that are alike.
struct PathState {
    bool exists = false;
    bool link = false;      // a symbolic link to a file; the other members describe that file
    std::string owner = {}; // user:group
    int mode = 0;
    std::string digest = {}; // of the content, where that was asked for
    std::string ids = {};    // the owner again, in numbers

    auto operator<=>(const PathState&) const = default;
};
SLURMWRIGHT_JSON(PathState, exists, link, owner, mode, digest, ids)

} // namespace slurmwright
