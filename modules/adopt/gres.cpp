#include "adopt/gres.hpp"

namespace slurmwright {
namespace {

// One value if the lines agree, else a list with that of each.
void add_of_lines(Json& item, const std::string& key, const std::vector<const Line*>& lines, bool always_list) {
    Strings values;
    std::ranges::transform(lines, std::back_inserter(values), [&](const Line* line) { return line->value(key); });
    if (const auto distinct = sorted_unique(values); !distinct.empty() && distinct != Strings{""}) {
        item[lower(key)] =
            values.size() == 1 || (distinct.size() == 1 && !always_list) ? Json(values[0]) : Json(values);
    }
}

} // namespace

std::map<std::string, std::vector<Line>> gres_lines_by_node(const Config& config) {
    std::map<std::string, std::vector<Line>> by_node;
    for (const auto& line : parse_document(config.files, gres_conf).lines) {
        const auto nodes = line.value("NodeName");
        for (const auto& node : nodes.empty() ? Strings{""} : listed_hosts(nodes)) {
            by_node[node].push_back(line);
        }
    }
    return by_node;
}

Json declared_gres(const std::string& gres, const std::vector<Line>& lines) {
    Json keys = Json::object();
    for (const auto& conf : words(gres, ",")) {
        const auto parts = words(conf, ":");
        std::vector<const Line*> own;
        for (const auto& line : lines) {
            if (line.value("Name") == parts[0] && (parts.size() < 3 || line.value("Type") == parts[1])) {
                own.push_back(&line);
            }
        }
        Json item{{"conf", conf}};
        add_of_lines(item, "File", own, true);
        add_of_lines(item, "Cores", own, true);
        add_of_lines(item, "Links", own, true);
        add_of_lines(item, "Flags", own, false);
        keys["gres"].push_back(item);
    }
    if (const auto mechanism = lines.empty() ? "" : lines[0].value("AutoDetect"); !mechanism.empty()) {
        keys["gres_autodetect"] = mechanism;
    }
    return keys;
}

} // namespace slurmwright
