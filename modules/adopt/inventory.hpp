#pragma once

#include "adopt/found.hpp"

namespace slurmwright {

// A YAML file with a comment above its data, or else plain text. In `data`, {"__ansible_unsafe": TEXT} stands for text
// that Ansible must not take for a template.
struct InventoryFile {
    std::string path; // below the folder of the inventory
    std::string text;
    Json data = {};
    bool is_private = false;
};
SLURMWRIGHT_JSON(InventoryFile, path, text, data, is_private)

struct AdoptedInventory {
    std::vector<InventoryFile> files;
    std::string summary;
    Strings differences;
    Strings notes;
};

// The inventory from which the role arrives at the cluster as it is. That is tried before it is returned.
AdoptedInventory write_inventory(const FoundCluster& found);

} // namespace slurmwright
