// Preloaded into the module. Every step of a change ends in a rename, so this kills it between any two of them.
#include <dlfcn.h>

#include <csignal>
#include <cstdlib>

namespace {

void count_down() {
    const char* moment = std::getenv("KILL_AT_MOMENT"); // NOLINT(concurrency-mt-unsafe): there is one thread
    static long left = moment != nullptr ? std::strtol(moment, nullptr, 10) : 0;
    if (--left == 0) {
        static_cast<void>(std::raise(SIGKILL));
    }
}

} // namespace

extern "C" int rename(const char* from, const char* to) noexcept {
    count_down();
    const int result = reinterpret_cast<int (*)(const char*, const char*)>(dlsym(RTLD_NEXT, "rename"))(from, to);
    count_down();
    return result;
}
