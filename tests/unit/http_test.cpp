#include "host/this_host.hpp"
#include "support.hpp"

#include <boost/asio/ip/tcp.hpp>

#include <future>

namespace slurmwright::testing {

TEST_CASE("a request reaches the server in one piece") {
    namespace ip = boost::asio::ip;
    boost::asio::io_context context;
    ip::tcp::acceptor server(context, {ip::address_v4::loopback(), 0});
    const auto address = fmt::format("127.0.0.1:{}", server.local_endpoint().port());
    // A request in pieces is often whole by the time that it is read.
    for (int attempt = 0; attempt < 200; ++attempt) {
        auto answer = std::async(std::launch::async, [&] { return http_get(address, "/a", {"B: c"}, Seconds(30)); });
        auto peer = server.accept();
        std::string piece(1000, '\0');
        piece.resize(peer.read_some(boost::asio::buffer(piece)));
        peer.send(boost::asio::buffer(std::string("HTTP/1.1 200 OK\r\n\r\nfine")));
        peer.close();
        REQUIRE(piece == "GET /a HTTP/1.1\r\nHost: " + address + "\r\nConnection: close\r\nB: c\r\n\r\n");
        REQUIRE(answer.get().text == "fine");
    }
}

} // namespace slurmwright::testing
