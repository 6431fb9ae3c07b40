// LinuxSystem: names and connections.
#include "system/linux_system.hpp"

#include <boost/asio/ip/tcp.hpp>
#include <unistd.h>

#include <array>

namespace slurmwright {

std::string LinuxSystem::hostname() {
    std::array<char, 256> name{};
    ::gethostname(name.data(), name.size() - 1);
    return std::string(split(name.data(), '.')[0]);
}

std::string LinuxSystem::address_of(const std::string& name) {
    // Through a child, since a resolver can hang.
    const auto fields = words(run({{"getent", "ahosts", "--", name}, Seconds(1)}).out);
    return fields.empty() ? "" : fields[0];
}

bool LinuxSystem::accepts(const std::string& address, int port) {
    boost::asio::ip::tcp::iostream stream;
    stream.expires_after(std::chrono::seconds(1));
    stream.connect(address, std::to_string(port));
    return stream.good();
}

HttpAnswer LinuxSystem::http_get(const std::string& address, const std::string& path, const Strings& headers,
                                 Seconds limit) {
    constexpr std::size_t most = 16384;
    const auto colon = address.rfind(':');
    boost::asio::ip::tcp::iostream stream;
    stream.expires_after(std::chrono::duration_cast<std::chrono::milliseconds>(limit));
    stream.connect(join(words(address.substr(0, colon), "[]"), ""), address.substr(colon + 1));
    auto request = fmt::format("GET {} HTTP/1.1\r\nHost: {}\r\nConnection: close\r\n", path, address);
    for (const auto& header : headers) {
        request += header + "\r\n";
    }
    // In one piece: slurmrestd 24.11 rejects a request whose first line it reads in two.
    stream << request + "\r\n" << std::flush;
    std::string answer(most, '\0');
    answer.resize(static_cast<std::size_t>(stream.read(answer.data(), most).gcount()));
    if (!answer.starts_with("HTTP/")) {
        return {0, answer.empty() ? stream.error().message() : "what answers there does not speak HTTP"};
    }
    return {static_cast<int>(parse_integer(text_after(answer, " ")).value_or(0)),
            join(words(text_after(answer, "\r\n\r\n", "")), " ")};
}

} // namespace slurmwright
