#include "survey/survey.hpp"

#include <array>
#include <map>

namespace slurmwright::survey {
namespace {

constexpr std::array result_names{"failed", "not run", "changed", "passed", "noted"};

} // namespace

std::string result_name(Result result) {
    return result_names.at(static_cast<std::size_t>(result));
}

void to_json(Json& json, Result result) {
    json = result_name(result);
}

void from_json(const Json& json, Result& result) {
    const auto* found = std::ranges::find(result_names, json.get<std::string>());
    result = found == result_names.end() ? Result::not_run : static_cast<Result>(found - result_names.begin());
}

Rows fold_rows(const Rows& rows) {
    constexpr std::size_t most_examples = 3;
    Rows folded;
    std::map<std::tuple<Result, std::string, std::string>, std::pair<std::size_t, std::size_t>> seen;
    for (const auto& row : rows) {
        auto& [place, examples] = seen.try_emplace({row.result, row.check, row.detail}, folded.size(), 0).first->second;
        if (place == folded.size()) {
            folded.push_back({row.result, row.check, row.detail});
        }
        auto& kept = folded[place];
        append(kept.hosts, row.hosts);
        if (!row.evidence.empty() && row.evidence != kept.evidence && examples++ < most_examples) {
            append(kept.evidence, row.evidence);
        }
    }
    for (auto& row : folded) {
        row.hosts = sorted_unique(std::move(row.hosts));
    }
    std::ranges::stable_sort(folded, {}, [](const Row& row) { return std::tie(row.result, row.check); });
    return folded;
}

Facts fold_facts(const Facts& facts) {
    std::map<std::tuple<std::string, bool, Strings>, Strings> hosts;
    for (const auto& fact : facts) {
        append(hosts[{fact.topic, fact.known, fact.values}], fact.hosts);
    }
    Facts folded;
    for (const auto& [key, names] : hosts) {
        const auto& [topic, known, values] = key;
        folded.push_back({topic, values, known, sorted_unique(names)});
    }
    return folded;
}

std::string printable(std::string_view text) {
    std::string line(text);
    std::ranges::replace_if(
        line, [](char letter) { return static_cast<unsigned char>(letter) < ' ' || letter == '\x7f'; }, ' ');
    return std::string(trim(line));
}

Strings last_lines(std::string_view output, std::size_t most) {
    constexpr std::size_t longest_tail = 65536;
    Strings lines;
    for (const auto& line : words(output.substr(output.size() - std::min(output.size(), longest_tail)), "\n")) {
        if (line.find_first_not_of("-=*") != std::string::npos) {
            lines.push_back(shortened(line));
        }
    }
    lines.erase(lines.begin(), lines.end() - static_cast<std::ptrdiff_t>(std::min(most, lines.size())));
    return lines;
}

std::string public_url(std::string_view url) {
    std::string shown(url);
    if (const auto scheme = shown.find("://"); scheme != std::string::npos) {
        const auto host = scheme + 3;
        if (const auto at = shown.rfind('@', shown.find('/', host)); at != std::string::npos && at >= host) {
            shown.erase(host, at + 1 - host);
        }
    }
    const auto query = shown.find('?');
    return query == std::string::npos ? shown : shown.substr(0, query) + "?...";
}

} // namespace slurmwright::survey
