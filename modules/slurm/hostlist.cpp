#include "slurm/hostlist.hpp"

#include <tuple>

namespace slurmwright {
namespace {

constexpr std::int64_t longest_range = 65536; // Slurm's own limit
constexpr std::size_t most_digits = 18;
constexpr std::size_t longest_name = 255;
constexpr std::string_view digits = "0123456789";

std::string padded(std::int64_t number, std::size_t width) {
    const auto text = std::to_string(number);
    return std::string(width - std::min(width, text.size()), '0') + text;
}

void check_room(std::size_t names, std::size_t most) {
    if (names > most) {
        throw BadHostlist(fmt::format("the limit is {} names", most_hosts));
    }
}

std::int64_t range_bound(std::string_view text) {
    if (text.empty() || text.size() > most_digits || text.find_first_not_of(digits) != std::string_view::npos) {
        throw BadHostlist(fmt::format("\"{}\" is not a number", shortened(text, 40)));
    }
    return parse_integer(text).value_or(0);
}

// The inside of one pair of brackets. A range is as wide as its lower bound.
Strings bracket_numbers(std::string_view inside, std::size_t most) {
    Strings numbers;
    for (const auto range : split(inside, ',')) {
        const auto dash = range.find('-');
        const auto first = range.substr(0, dash);
        const auto low = range_bound(first);
        const auto high = dash == std::string_view::npos ? low : range_bound(range.substr(dash + 1));
        if (high < low || high - low >= longest_range) {
            throw BadHostlist(fmt::format("the range {} must rise, by less than {}", range, longest_range));
        }
        check_room(numbers.size() + static_cast<std::size_t>(high - low + 1), most);
        for (auto number = low; number <= high; ++number) {
            numbers.push_back(padded(number, first.size()));
        }
    }
    return numbers;
}

Strings expand_item(std::string_view item, std::size_t most) {
    if (most > 0 && item.size() <= longest_name && !contains(item, "[") && !contains(item, "]")) {
        return {std::string(item)};
    }
    Strings names{""};
    std::size_t length = 0; // of the longest name
    while (!item.empty()) {
        Strings endings;
        if (item.front() == '[') {
            const auto close = item.find(']');
            if (close == std::string_view::npos) {
                throw BadHostlist("a bracket is not closed");
            }
            endings = bracket_numbers(item.substr(1, close - 1), most);
            item.remove_prefix(close + 1);
        } else {
            endings = {std::string(item.substr(0, item.find('[')))};
            item.remove_prefix(endings[0].size());
        }
        if (contains(endings[0], "]")) {
            throw BadHostlist("a bracket is not opened");
        }
        length += std::ranges::max_element(endings, {}, [](const std::string& each) { return each.size(); })->size();
        if (length > longest_name) {
            throw BadHostlist(fmt::format("a name is longer than {} characters", longest_name));
        }
        check_room(names.size() * endings.size(), most);
        // In Slurm's order the last bracket runs fastest, and then the others from left to right.
        const bool runs_fastest = !contains(item, "[");
        Strings longer(names.size() * endings.size());
        for (std::size_t name = 0; name < names.size(); ++name) {
            for (std::size_t ending = 0; ending < endings.size(); ++ending) {
                longer[runs_fastest ? name * endings.size() + ending : ending * names.size() + name] =
                    names[name] + endings[ending];
            }
        }
        names = std::move(longer);
    }
    return names;
}

struct NumberedName {
    std::string_view prefix;
    std::size_t width; // 0 for a name that cannot be folded
    std::int64_t number;

    explicit NumberedName(std::string_view name) : prefix(name), width(0), number(0) {
        const auto start = name.find_last_not_of(digits) + 1;
        if (start > 0 && start < name.size() && name.size() - start <= most_digits) {
            prefix = name.substr(0, start);
            width = name.size() - start;
            number = range_bound(name.substr(start));
        }
    }
    [[nodiscard]] std::string text() const { return padded(number, width); }
    auto operator<=>(const NumberedName&) const = default;
};

} // namespace

Strings expand_hostlist(std::string_view expression, std::size_t most) {
    Strings names;
    std::size_t start = 0;
    bool inside = false;
    for (std::size_t i = 0; i <= expression.size(); ++i) {
        const char letter = i < expression.size() ? expression[i] : ',';
        inside = i < expression.size() && (letter == '[' || (inside && letter != ']'));
        if (!inside && (letter == ',' || blanks.find(letter) != std::string_view::npos)) {
            if (i > start) {
                append(names, expand_item(expression.substr(start, i - start), most - names.size()));
            }
            start = i + 1;
        }
    }
    return names;
}

Strings listed_hosts(std::string_view expression) {
    if (expression == "(null)" || expression == "None" || expression == "n/a") {
        return {};
    }
    try {
        return expand_hostlist(expression);
    } catch (const BadHostlist&) {
        return {std::string(expression)};
    }
}

std::string short_name(std::string_view name) {
    const bool is_address = name.find_first_not_of("0123456789.") == std::string_view::npos;
    return std::string(is_address ? name : name.substr(0, name.find('.')));
}

std::string fold_hostlist(const Strings& names) {
    std::vector<NumberedName> sorted(names.begin(), names.end());
    std::sort(sorted.begin(), sorted.end());
    sorted.erase(std::unique(sorted.begin(), sorted.end()), sorted.end());
    Strings items;
    for (auto next = sorted.begin(); next != sorted.end();) {
        const auto group = next;
        if (group->width == 0) {
            items.emplace_back((next++)->prefix);
            continue;
        }
        Strings ranges;
        while (next != sorted.end() && next->prefix == group->prefix) {
            const auto low = next++;
            while (next != sorted.end() && next->prefix == group->prefix && next - low < longest_range &&
                   next->text() == padded(low->number + (next - low), low->width)) {
                ++next;
            }
            ranges.push_back(next - low == 1 ? low->text() : low->text() + "-" + (next - 1)->text());
        }
        items.push_back(std::string(group->prefix) + (next - group == 1 ? ranges[0] : "[" + join(ranges, ",") + "]"));
    }
    return join(items, ",");
}

} // namespace slurmwright
