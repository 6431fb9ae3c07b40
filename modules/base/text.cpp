#include "base/text.hpp"

#include <boost/algorithm/string/replace.hpp>

#include <cctype>
#include <charconv>
#include <numeric>

namespace slurmwright {
namespace {

constexpr auto lower_letter = [](char letter) {
    return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
};

std::size_t edit_distance(std::string_view from, std::string_view to) {
    std::vector<std::size_t> row(to.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : from) {
        std::size_t diagonal = row[0]++;
        for (std::size_t i = 1; i <= to.size(); ++i) {
            const std::size_t replaced = diagonal + (lower_letter(letter) == lower_letter(to[i - 1]) ? 0 : 1);
            diagonal = row[i];
            row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
        }
    }
    return row.back();
}

} // namespace

std::string lower(std::string_view text) {
    std::string result(text);
    std::ranges::transform(result, result.begin(), lower_letter);
    return result;
}

bool same_word(std::string_view left, std::string_view right) {
    return std::ranges::equal(left, right, {}, lower_letter, lower_letter);
}

bool word_before(std::string_view left, std::string_view right) {
    return std::ranges::lexicographical_compare(left, right, {}, lower_letter, lower_letter);
}

std::string_view trim(std::string_view text) {
    while (!text.empty() && is_blank(text.back())) {
        text.remove_suffix(1);
    }
    return {std::ranges::find_if_not(text, is_blank), text.end()};
}

std::vector<std::string_view> split(std::string_view text, char separator) {
    std::vector<std::string_view> pieces;
    pieces.reserve(static_cast<std::size_t>(std::ranges::count(text, separator)) + 1);
    for (auto end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
        pieces.push_back(text.substr(0, end));
        text.remove_prefix(end + 1);
    }
    pieces.push_back(text);
    return pieces;
}

Strings words(std::string_view text, std::string_view separators) {
    Strings found;
    while (!text.empty()) {
        const auto end = static_cast<std::size_t>(std::ranges::find_first_of(text, separators) - text.begin());
        if (const auto word = trim(text.substr(0, end)); !word.empty()) {
            found.emplace_back(word);
        }
        text.remove_prefix(std::min(end + 1, text.size()));
    }
    return found;
}

std::string join(const Strings& parts, std::string_view separator) {
    std::string text;
    for (const auto& part : parts) {
        text.append(&part == parts.data() ? "" : separator).append(part);
    }
    return text;
}

std::string prose_list(const Strings& parts, std::size_t most) {
    if (parts.size() < 2) {
        return join(parts, "");
    }
    const bool cut = parts.size() > most;
    const Strings head(parts.begin(), parts.begin() + static_cast<std::ptrdiff_t>(cut ? most : parts.size() - 1));
    return join(head, ", ") + " and " + (cut ? fmt::format("{} more", parts.size() - most) : parts.back());
}

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
    if (contains(text, from)) { // Boost allocates before it looks
        boost::algorithm::replace_all(text, from, to);
    }
    return text;
}

std::string_view text_after(std::string_view text, std::string_view opening, std::string_view closing) {
    const auto start = text.find(opening);
    if (start == std::string_view::npos) {
        return "";
    }
    text.remove_prefix(start + opening.size());
    return text.substr(0, text.find_first_of(closing));
}

std::string shortened(std::string_view text, std::size_t most) {
    return text.size() <= most ? std::string(text) : std::string(text.substr(0, most)) + "...";
}

std::string count_of(std::size_t count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

Strings sorted_unique(Strings items) {
    std::sort(items.begin(), items.end());
    items.erase(std::unique(items.begin(), items.end()), items.end());
    return items;
}

std::optional<std::int64_t> parse_integer(std::string_view text, int base) {
    std::int64_t number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base);
    return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

std::optional<std::string> closest_word(std::string_view word, const Strings& candidates) {
    constexpr std::size_t longest_word = 64;
    if (word.size() > longest_word) {
        return std::nullopt;
    }
    std::optional<std::string> best;
    std::size_t to_beat = std::clamp<std::size_t>(word.size() / 3, 1, 4) + 1;
    for (const auto& candidate : candidates) {
        if (candidate.size() >= word.size() + to_beat || word.size() >= candidate.size() + to_beat) {
            continue; // the lengths alone differ by too much
        }
        if (const auto distance = edit_distance(word, candidate); distance < to_beat) {
            best = candidate;
            to_beat = distance;
        }
    }
    return best;
}

bool is_one_slip_from(std::string_view word, std::string_view meant) {
    if (word == meant || word.size() > meant.size() + 1 || meant.size() > word.size() + 1) {
        return false;
    }
    auto swapped = lower(word);
    const auto slip = std::ranges::mismatch(swapped, lower(meant)).in1;
    if (swapped.end() - slip > 1) {
        std::iter_swap(slip, slip + 1);
    }
    return same_word(swapped, meant) || edit_distance(word, meant) <= 1;
}

} // namespace slurmwright
