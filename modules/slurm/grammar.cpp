#include "slurm/grammar.hpp"

#include "slurm/parameter.hpp"

#include <array>
#include <cctype>

namespace slurmwright {
namespace {

constexpr int deepest_include = 16;
constexpr std::size_t most_includes = 1000;

bool is_key_letter(char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == '.';
}

void skip_blanks(std::string_view& text) {
    text = {std::ranges::find_if_not(text, is_blank), text.end()};
}

// A 16-bit CRC that Slurm runs over signed bytes in an unmasked 32-bit word.
void add_to_hash(std::uint32_t& hash, std::string_view bytes) {
    static constexpr auto eight_steps = [] {
        constexpr std::uint32_t polynomial = 0x1021;
        std::array<std::uint32_t, 256> added{};
        for (std::uint32_t byte = 0; byte < added.size(); ++byte) {
            auto word = byte << 8U;
            for (int bit = 0; bit < 8; ++bit) {
                word = (word << 1U) ^ ((word & 0x8000U) != 0 ? polynomial : 0);
            }
            added.at(byte) = word ^ (byte << 16U);
        }
        return added;
    }();
    for (const char byte : bytes) {
        hash ^= static_cast<std::uint32_t>(static_cast<signed char>(byte) * 256);
        hash = (hash << 8U) ^ eight_steps.at((hash >> 8U) & 0xFFU);
    }
}

std::size_t comment_start(std::string_view line) {
    for (std::size_t i = 0; i < line.size(); i += line[i] == '\\' ? 2 : 1) {
        if (line[i] == '#') {
            return i;
        }
    }
    return line.size();
}

// Drops the backslash, if the line ends in an odd number of them.
bool strip_continuation(std::string_view& line) {
    const auto end = line.find_last_not_of(blanks) + 1;
    const auto backslashes = end - (line.substr(0, end).find_last_not_of('\\') + 1);
    if (backslashes % 2 == 1) {
        line = line.substr(0, end - 1);
    }
    return backslashes % 2 == 1;
}

std::string without_escapes(std::string_view text) {
    std::string plain;
    for (std::size_t i = 0; i < text.size(); ++i) {
        i += text[i] == '\\' ? 1 : 0;
        plain.append(text.substr(i, 1));
    }
    return plain;
}

std::string_view take_value(std::string_view& text) {
    const auto close = text.starts_with('"') ? text.find('"', 1) : std::string_view::npos;
    const bool quoted = close != std::string_view::npos && (close + 1 == text.size() || is_blank(text[close + 1]));
    const auto value =
        quoted ? text.substr(1, close - 1) : std::string_view(text.begin(), std::ranges::find_if(text, is_blank));
    text.remove_prefix(value.size() + (quoted ? 2 : 0));
    return value;
}

void read_pairs(std::string_view text, Line& line) {
    for (skip_blanks(text); !text.empty(); skip_blanks(text)) {
        const std::string key(text.begin(), std::ranges::find_if_not(text, is_key_letter));
        text.remove_prefix(key.size());
        skip_blanks(text);
        if (text.size() > 1 && text[1] == '=' && contains("+-*/", text.substr(0, 1))) {
            text.remove_prefix(1);
        }
        if (key.empty() || !text.starts_with('=')) {
            // The stray text is not shown: it may be the tail of a password.
            line.error = line.pairs.empty() ? "expected Key=value."
                                            : fmt::format("stray text follows the value of {}; a value with blanks "
                                                          "needs double quotes.",
                                                          line.pairs.back().key);
            return;
        }
        text.remove_prefix(1);
        skip_blanks(text);
        if (text.empty()) {
            line.error = fmt::format("{} has no value.", shortened(key, 80));
            return;
        }
        line.pairs.push_back({key, std::string(take_value(text))});
    }
}

class DocumentReader {
public:
    explicit DocumentReader(const Files& files) : files_(files) {}

    void read(const std::string& name, int depth) { // NOLINT(misc-no-recursion): bounded by deepest_include
        std::string_view rest = lookup(files_, name);
        bytes_read_ += rest.size();
        const bool has_old_line_ends = !contains(trim(rest), "\n") && contains(trim(rest), "\r");
        for (int number = 1; !rest.empty() && !gave_up_;) {
            Line line{.file = name, .number = number};
            const auto text = take_logical_line(rest, line, number);
            if (bytes_read_ > largest_config) {
                give_up(line, fmt::format("the configuration is larger than {} MiB.", largest_config >> 20));
            } else if (contains(text, std::string_view("\0", 1))) {
                give_up(line, "the file holds a NUL byte; save it as UTF-8 text.");
            } else if (has_old_line_ends) {
                line.error = "its lines end in a carriage return alone, so Slurm reads one line; save it with LF.";
            } else if (text.starts_with("\xEF\xBB\xBF")) {
                line.error = "Slurm cannot read the byte order mark that opens it; save the file as plain UTF-8.";
            } else if (text.size() > 7 && same_word(text.substr(0, 7), "include") && is_blank(text[7])) {
                if (const auto path = included_path(text.substr(8), line, depth)) {
                    read(*path, depth + 1);
                }
            } else {
                read_pairs(text, line);
                cluster_ = line.value("ClusterName").empty() ? cluster_ : lower(line.value("ClusterName"));
            }
            if (!line.pairs.empty() || !line.error.empty()) {
                document.lines.push_back(std::move(line));
            }
        }
    }

    Document document;

private:
    std::string take_logical_line(std::string_view& rest, Line& line, int& number) {
        std::string joined;
        for (bool continued = true; continued && !rest.empty(); ++number) {
            auto physical = rest.substr(0, std::min(rest.find('\n'), rest.size() - 1) + 1);
            rest.remove_prefix(physical.size());
            add_to_hash(document.hash, physical);
            const auto comment = comment_start(physical);
            line.comment = trim(physical.substr(std::min(comment + 1, physical.size())));
            physical = physical.substr(0, comment);
            continued = strip_continuation(physical);
            joined += physical;
        }
        return contains(joined, "\\") ? without_escapes(joined) : std::move(joined);
    }

    std::optional<std::string> included_path(std::string_view text, Line& line, int depth) {
        const auto named = words(text);
        const auto path = named.empty() ? "" : replace_all(named[0], "%c", cluster_);
        if (depth >= deepest_include) {
            give_up(line, fmt::format("Includes nest more than {} deep; does a file include itself?", deepest_include));
        } else if (++includes_met_ > most_includes) {
            give_up(line, fmt::format("more than {} files are included.", most_includes));
        } else if (path.empty()) {
            line.error = "Include names no file.";
        } else if (!files_.contains(path)) {
            line.error = fmt::format("the included file {} does not exist.", shortened(path));
        }
        if (!path.empty() && !contains(document.includes, path)) {
            document.includes.push_back(path);
        }
        return line.error.empty() ? std::optional(path) : std::nullopt;
    }

    void give_up(Line& line, std::string why) {
        line.error = std::move(why);
        gave_up_ = true;
    }

    const Files& files_;
    std::string cluster_;
    std::size_t bytes_read_ = 0;
    std::size_t includes_met_ = 0; // a file counts each time, or a few files could be read millions of times
    bool gave_up_ = false;
};

} // namespace

std::string Line::value(std::string_view key) const {
    const auto found =
        std::find_if(pairs.rbegin(), pairs.rend(), [&](const Pair& pair) { return same_word(pair.key, key); });
    return found == pairs.rend() ? "" : found->value;
}

Document parse_document(const Files& files, const std::string& name) {
    DocumentReader reader(files);
    reader.read(name, 0);
    return std::move(reader.document);
}

Document parse_text(const std::string& name, std::string text) {
    return parse_document({{name, std::move(text)}}, name);
}

bool is_record_key(std::string_view key) {
    static const Strings keys{"nodename", "partitionname", "nodeset", "downnodes", "frontendname", "poweraction"};
    return std::ranges::any_of(keys, [&](const std::string& each) { return same_word(each, key); });
}

bool is_valid_key(std::string_view key) {
    return !key.empty() && std::ranges::all_of(key, is_key_letter);
}

std::optional<std::string> spell_value(std::string_view value) {
    const bool needs_quotes = value.empty() || value.find_first_of(blanks) != std::string_view::npos;
    const bool looks_quoted = value.starts_with('"');
    const bool has_control = std::ranges::any_of(
        value, [](char letter) { return letter != '\t' && std::iscntrl(static_cast<unsigned char>(letter)) != 0; });
    if (has_control || looks_quoted || (needs_quotes && contains(value, "\""))) {
        return std::nullopt;
    }
    const auto escaped = replace_all(replace_all(std::string(value), "\\", "\\\\"), "#", "\\#");
    return needs_quotes ? '"' + escaped + '"' : escaped;
}

std::string spell_line(const Pairs& pairs) {
    Strings spelled;
    for (const auto& [key, value] : pairs) {
        spelled.push_back(key + "=" + spell_value(value).value_or("\"\""));
    }
    return join(spelled, " ");
}

std::string mask_secret_values(std::string_view text) {
    Strings lines;
    bool continued = false;
    for (auto line : split(text, '\n')) {
        auto shown = continued ? 0 : std::string_view::npos;
        for (auto equals = line.find('='); equals < shown; equals = line.find('=', equals + 1)) {
            const auto before = trim(line.substr(0, equals));
            if (is_secret_parameter(before.substr(before.size() - std::min<std::size_t>(before.size(), 8)))) {
                shown = equals + 1;
            }
        }
        const bool masked = shown != std::string_view::npos;
        lines.push_back(std::string(line.substr(0, shown)) + (masked ? "********" : ""));
        continued = masked && strip_continuation(line);
    }
    return join(lines, "\n");
}

std::string folder_of(const std::string& path) {
    return path.substr(0, std::max<std::size_t>(path.rfind('/'), 1));
}

std::string config_path(const std::string& conf_path, const std::string& name) {
    if (name == slurm_conf) {
        return conf_path;
    }
    return name.starts_with('/') ? name : folder_of(conf_path) + "/" + name;
}

} // namespace slurmwright
