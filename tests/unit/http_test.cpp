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
        auto answer = std::async(std::launch::async,
                                 [&] { return LinuxSystem().http_get(address, "/a", {"B: c"}, Seconds(30)); });
        auto peer = server.accept();
        std::string piece(1000, '\0');
        piece.resize(peer.read_some(boost::asio::buffer(piece)));
        peer.send(boost::asio::buffer(std::string("HTTP/1.1 200 OK\r\n\r\nfine")));
        peer.close();
        REQUIRE(piece == "GET /a HTTP/1.1\r\nHost: " + address + "\r\nConnection: close\r\nB: c\r\n\r\n");
        REQUIRE(answer.get().text == "fine");
    }
}

TEST_CASE("a port accepts connections only while something listens") {
    namespace ip = boost::asio::ip;
    boost::asio::io_context context;
    ip::tcp::acceptor server(context, {ip::address_v4::loopback(), 0});
    CHECK(LinuxSystem().accepts("127.0.0.1", server.local_endpoint().port()));
    const ip::tcp::socket only_bound(context, {ip::address_v4::loopback(), 0});
    CHECK_FALSE(LinuxSystem().accepts("127.0.0.1", only_bound.local_endpoint().port()));
}

} // namespace slurmwright::testing
