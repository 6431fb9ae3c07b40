#include "records.hpp"

#include <fstream>
#include <iterator>
#include <map>

namespace slurmwright::simulation {

const std::string& Release::recorded(const std::string& name) const {
    static std::map<std::string, std::string> texts;
    const auto [entry, is_new] = texts.try_emplace(series + "/" + name);
    if (is_new) {
        std::ifstream file(SOURCE_ROOT "/tests/recorded/" + entry->first);
        if (!file) {
            fmt::print(stderr, "tests/recorded/{} is missing.\n", entry->first);
            std::abort(); // an exception would pass for a failure of the simulated host
        }
        entry->second.assign(std::istreambuf_iterator<char>(file), {});
    }
    return entry->second;
}

} // namespace slurmwright::simulation
