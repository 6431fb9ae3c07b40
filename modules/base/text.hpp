#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace slurmwright {

using Strings = std::vector<std::string>;

inline constexpr std::string_view blanks = " \t\r\n\f\v";

inline constexpr auto is_blank = [](char letter) { return std::ranges::find(blanks, letter) != blanks.end(); };

std::string lower(std::string_view text);
bool same_word(std::string_view left, std::string_view right);
// Alphabetical order, ignoring case.
bool word_before(std::string_view left, std::string_view right);
std::string_view trim(std::string_view text);

inline bool contains(std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
}

template <class Range, class Item>
requires(!std::is_convertible_v<const Range&, std::string_view>) bool contains(const Range& range, const Item& item) {
    return std::find(std::begin(range), std::end(range), item) != std::end(range);
}

template <class Item>
void append(std::vector<Item>& to, const std::vector<Item>& more) {
    to.insert(to.end(), more.begin(), more.end());
}

// The value at `key`, or an empty one.
template <class Map>
const typename Map::mapped_type& lookup(const Map& map, const typename Map::key_type& key) {
    static const typename Map::mapped_type none{};
    const auto found = map.find(key);
    return found == map.end() ? none : found->second;
}

// Every piece between separators, empty ones too.
std::vector<std::string_view> split(std::string_view text, char separator);
// The trimmed, non-empty pieces between any of the separators.
Strings words(std::string_view text, std::string_view separators = blanks);
std::string join(const Strings& parts, std::string_view separator);
// "a, b and c", ending in "and 7 more" past `most`.
std::string prose_list(const Strings& parts, std::size_t most = 8);
std::string replace_all(std::string text, std::string_view from, std::string_view to);
// What follows `opening`, up to any character of `closing`. Empty if `opening` is absent.
std::string_view text_after(std::string_view text, std::string_view opening, std::string_view closing = blanks);
std::string shortened(std::string_view text, std::size_t most = 300);
// "1 job", "2 jobs".
std::string count_of(std::size_t count, std::string_view noun);
Strings sorted_unique(Strings items);

std::optional<std::int64_t> parse_integer(std::string_view text, int base = 10);

// The candidate within a few typing slips of `word`, ignoring case.
std::optional<std::string> closest_word(std::string_view word, const Strings& candidates);
// Whether the two differ, and only in letter case, in one letter, or in the order of two neighbouring ones.
bool is_one_slip_from(std::string_view word, std::string_view meant);

} // namespace slurmwright
