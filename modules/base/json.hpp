#pragma once

#include <boost/preprocessor/seq/for_each.hpp>
#include <boost/preprocessor/stringize.hpp>
#include <boost/preprocessor/variadic/to_seq.hpp>
#include <nlohmann/json.hpp>

namespace slurmwright {

// The library's ordered map copies every value, with all that is below it, each time that it grows. This moves them.
template <class Key, class Value, class Less, class Allocator>
struct OrderedMembers : nlohmann::ordered_map<Key, Value, Less, Allocator> {
    using nlohmann::ordered_map<Key, Value, Less, Allocator>::ordered_map;

    std::pair<typename std::vector<std::pair<const Key, Value>, Allocator>::iterator, bool> emplace(Key key,
                                                                                                    Value value) {
        if (const auto found = this->find(key); found != this->end()) {
            return {found, false};
        }
        if (this->size() == this->capacity()) {
            OrderedMembers larger;
            larger.reserve(std::max<std::size_t>(2 * this->size(), 4));
            for (auto& member : *this) {
                larger.emplace_back(member.first, std::move(member.second));
            }
            this->swap(larger);
        }
        this->emplace_back(std::move(key), std::move(value));
        return {std::prev(this->end()), true};
    }
    Value& operator[](Key key) { return emplace(std::move(key), {}).first->second; }
};

// Ordered, because users expect their keys in slurm.conf in the order they wrote them.
using Json = nlohmann::basic_json<OrderedMembers>;

// Bytes that are not UTF-8, which logs can hold, become U+FFFD.
inline std::string json_text(const Json& value, int indent = -1) {
    return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

} // namespace slurmwright

#define SLURMWRIGHT_PUT(r, data, field) json[BOOST_PP_STRINGIZE(field)] = value.field;
#define SLURMWRIGHT_GET(r, data, field)                                                                                \
    if (const auto found = json.find(BOOST_PP_STRINGIZE(field)); found != json.end() && !found->is_null()) {           \
        found->get_to(value.field);                                                                                    \
    }

// Maps a struct to a JSON object. An absent key keeps the member's default, so stored data can gain fields.
#define SLURMWRIGHT_JSON(Type, ...)                                                                                    \
    inline void to_json(Json& json, const Type& value) {                                                               \
        BOOST_PP_SEQ_FOR_EACH(SLURMWRIGHT_PUT, _, BOOST_PP_VARIADIC_TO_SEQ(__VA_ARGS__))                               \
    }                                                                                                                  \
    inline void from_json(const Json& json, Type& value) { /* NOLINT(bugprone-macro-parentheses) */                    \
        BOOST_PP_SEQ_FOR_EACH(SLURMWRIGHT_GET, _, BOOST_PP_VARIADIC_TO_SEQ(__VA_ARGS__))                               \
    }

#define SLURMWRIGHT_ENUMERATOR(r, Type, name) {Type::name, BOOST_PP_STRINGIZE(name)},

// Maps the enumerators to their names.
#define SLURMWRIGHT_JSON_ENUM(Type, ...)                                                                               \
    NLOHMANN_JSON_SERIALIZE_ENUM(                                                                                      \
        Type, {BOOST_PP_SEQ_FOR_EACH(SLURMWRIGHT_ENUMERATOR, Type, BOOST_PP_VARIADIC_TO_SEQ(__VA_ARGS__))})
