// LinuxSystem: time and chance.
#include "system/linux_system.hpp"

#include <sys/random.h>

#include <thread>

namespace slurmwright {

double LinuxSystem::now() {
    return Seconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

Seconds LinuxSystem::uptime() {
    return std::chrono::steady_clock::now().time_since_epoch();
}

void LinuxSystem::sleep(Seconds time) {
    std::this_thread::sleep_for(time);
}

std::string LinuxSystem::random_bytes(std::size_t count) {
    std::string bytes(count, '\0');
    // Only a signal cuts a request short, and this program handles none.
    if (::getrandom(bytes.data(), count, 0) != static_cast<ssize_t>(count)) {
        fail_with_errno("get", "random bytes");
    }
    return bytes;
}

} // namespace slurmwright
