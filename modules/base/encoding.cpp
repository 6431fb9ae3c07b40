#include "base/encoding.hpp"

#include "base/text.hpp"

#include <boost/beast/core/detail/base64.hpp>
#include <boost/uuid/name_generator_sha1.hpp>
#include <boost/uuid/nil_generator.hpp>
#include <boost/uuid/uuid_io.hpp>

namespace slurmwright {

namespace base64 = boost::beast::detail::base64;

std::string to_base64(std::string_view bytes) {
    std::string text(base64::encoded_size(bytes.size()), '\0');
    text.resize(base64::encode(text.data(), bytes.data(), bytes.size()));
    return text;
}

std::optional<std::string> from_base64(std::string_view text) {
    std::string packed(text);
    std::erase_if(packed, is_blank);
    packed.erase(packed.find_last_not_of('=') + 1);
    std::string bytes(packed.size(), '\0');
    const auto [written, read] = base64::decode(bytes.data(), packed.data(), packed.size());
    bytes.resize(written);
    return read == packed.size() && read % 4 != 1 ? std::optional(bytes) : std::nullopt;
}

std::string digest(std::string_view bytes) {
    return to_string(boost::uuids::name_generator_sha1(boost::uuids::nil_uuid())(bytes.data(), bytes.size()));
}

} // namespace slurmwright
