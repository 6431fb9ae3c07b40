#pragma once

#include "upkeep/backup/plan_tasks.hpp"
#include "upkeep/backup/transfer.hpp"

namespace slurmwright::recovery {

// One host's share of a backup.
struct Share {
    Manifest manifest;    // with this share added
    Fields contents;      // of the small members, in base64
    std::string download; // the member that waits on the host
    std::size_t download_size = 0;
    Strings says;
};
SLURMWRIGHT_JSON(Share, manifest, contents, download, download_size, says)

// In check mode, these only find out whether the copy could be made.
Share save_controller(System& system, const std::string& conf_path, const Transfer& transfer, bool check_only);
Share save_database(System& system, const std::string& conf_path, const Transfer& transfer, Manifest manifest,
                    bool check_only);

} // namespace slurmwright::recovery
