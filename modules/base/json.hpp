#pragma once

#include <boost/preprocessor/seq/for_each.hpp>
#include <boost/preprocessor/stringize.hpp>
#include <boost/preprocessor/variadic/size.hpp>
#include <boost/preprocessor/variadic/to_seq.hpp>
#include <nlohmann/json.hpp>

namespace slurmwright {

// Ordered, because users expect their keys in slurm.conf in the order they wrote them.
using Json = nlohmann::ordered_json;

// Bytes that are not UTF-8, which logs can hold, become U+FFFD.
inline std::string json_text(const Json& value, int indent = -1) {
    return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

// An ordered map copies all that it holds each time that it grows.
inline void make_room(Json& object, std::size_t more) {
    if (!object.is_object()) {
        object = Json::object();
    }
    object.get_ref<Json::object_t&>().reserve(object.size() + more);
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
        make_room(json, BOOST_PP_VARIADIC_SIZE(__VA_ARGS__));                                                          \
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
