#include "cluster/state/step.hpp"

#include "base/encoding.hpp"

#include <boost/mp11/algorithm.hpp>

namespace slurmwright {

void to_json(Json& json, const Bytes& bytes) {
    json = to_base64(bytes.text());
}

void from_json(const Json& json, Bytes& bytes) {
    const auto decoded = from_base64(json.get<std::string>());
    if (!decoded) {
        throw std::invalid_argument("the content of a file is not base64");
    }
    bytes = *decoded;
}

std::string_view Step::name() const {
    return std::visit([](const auto& kind) { return kind.name; }, action);
}

std::string Step::subject() const {
    return std::visit(
        [](const auto& kind) -> std::string {
            if constexpr (requires { kind.path; }) {
                return kind.path;
            } else if constexpr (requires { kind.daemon; }) {
                return name_of(kind.daemon);
            } else {
                return "";
            }
        },
        action);
}

std::string Step::text() const {
    return replace_all(std::string(std::visit([](const auto& kind) { return kind.phrase; }, action)), "{}", subject());
}

bool Step::operator<(const Step& other) const {
    return action == other.action ? reason < other.reason : action < other.action;
}

bool Step::operator==(const Step& other) const {
    return action == other.action && reason == other.reason;
}

void to_json(Json& json, const Step& step) {
    json = {{"action", step.name()}, {"reason", step.reason}};
    std::visit(
        [&]<class Kind>(const Kind& kind) {
            if constexpr (!std::is_empty_v<Kind>) {
                to_json(json, kind);
            }
        },
        step.action);
}

void from_json(const Json& json, Step& step) {
    const auto name = json.at("action").get<std::string>();
    boost::mp11::mp_for_each<Action>([&]<class Kind>(Kind kind) {
        if (Kind::name == name) {
            if constexpr (!std::is_empty_v<Kind>) {
                from_json(json, kind);
            }
            step = {std::move(kind), json.value("reason", "")};
        }
    });
    if (step.name() != name) {
        throw std::invalid_argument("there is no step " + name);
    }
}

} // namespace slurmwright
