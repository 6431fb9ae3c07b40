#include "cluster/observe/facts_file.hpp"

#include "base/remembered.hpp"
#include "slurm/live.hpp"
#include "system/files.hpp"

namespace slurmwright {
namespace {

// Fact gathering runs what it finds in the folder, as root.
constexpr int others_write = 0022;

bool belongs_to_root(System& system) {
    return system.stat(facts_path).owner.starts_with("root:");
}

} // namespace

std::string facts_on_disk(System& system) {
    if ((system.stat(folder_of(facts_path)).mode & others_write) != 0 || !belongs_to_root(system)) {
        return "";
    }
    const auto text = read_file(system, facts_path).value_or("");
    return remembered(text, [&] {
        const auto facts = Json::parse(text, nullptr, false);
        return facts.is_object() ? facts_digest(facts) : "";
    });
}

bool write_facts(System& system, const Json& facts, bool check_only) {
    const bool differs = facts_on_disk(system) != facts_digest(facts);
    // What moves by itself is no change, but is brought up to date.
    if (!check_only) {
        if (const auto mode = system.stat(folder_of(facts_path)).mode; (mode & others_write) != 0) {
            system.set_access(folder_of(facts_path), {.mode = mode & ~others_write});
        }
        write_file(system, facts_path, json_text(facts, 2) + "\n",
                   belongs_to_root(system) ? Access{} : Access{"root:root", 0644});
    }
    return differs;
}

} // namespace slurmwright
