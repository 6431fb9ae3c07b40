#pragma once

#include <map>

namespace slurmwright {

// What `work` gives, worked out once for each key and place in the source. It must depend on the key alone.
// Nothing is forgotten: the program lives for one module call, which reads the same few files many times.
template <class Key, class Work>
const auto& remembered(const Key& key, Work work) {
    static std::map<Key, decltype(work())> results;
    const auto found = results.find(key);
    return (found != results.end() ? found : results.emplace(key, work()).first)->second;
}

} // namespace slurmwright
