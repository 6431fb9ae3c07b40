#include "host/http.hpp"

#include <boost/asio/ip/tcp.hpp>

namespace slurmwright {

HttpAnswer http_get(const std::string& address, const std::string& path, const Strings& headers, Seconds limit) {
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
