#include "cluster/state/pam_stack.hpp"

#include "base/coerce.hpp"

#include <cctype>
#include <map>

namespace slurmwright {
namespace {

constexpr std::string_view pam_begin_mark = "# BEGIN Slurmwright";
constexpr std::string_view pam_end_mark = "# END Slurmwright";
constexpr std::string_view pam_ansible_mark = " # Ansible connects as ";

[[noreturn]] void refuse_pam_file(std::string cause, std::string remedy) {
    throw Failure(Diagnostic{.summary = fmt::format("Refused: {} on {{hosts}} was left as it is.", sshd_pam_path),
                             .cause = std::move(cause),
                             .remedy = std::move(remedy),
                             .kind = "refused"});
}

// One line as PAM reads it: without its comment, and with its continuations.
struct PamLine {
    std::size_t offset = 0; // of the comment above it, if it has one
    std::string text = {};
    std::string type = {}; // in lower case, or "@include"
    std::string control = {};
    std::string module = {}; // or the file that it includes

    [[nodiscard]] bool calls(std::string_view name) const { return split(module, '/').back() == name; }
    // The most lines that it can skip.
    [[nodiscard]] std::size_t longest_jump() const {
        std::int64_t longest = 0;
        for (const auto& word : words(control, "[]= \t")) {
            longest = std::max(longest, parse_integer(word).value_or(0));
        }
        return static_cast<std::size_t>(longest);
    }
};

void split_pam_fields(PamLine& line) {
    std::string_view rest = line.text;
    const auto take = [&] {
        rest = trim(rest);
        const auto end = rest.starts_with('[') ? rest.find(']') : rest.find_first_of(blanks);
        const auto field = rest.substr(0, end == std::string_view::npos ? end : end + 1);
        rest.remove_prefix(field.size());
        return std::string(trim(field));
    };
    line.type = lower(take());
    line.type.erase(0, line.type.starts_with('-') ? 1 : 0);
    line.control = line.type == "@include" ? "include" : lower(take());
    line.module = take();
}

std::vector<PamLine> parse_pam_lines(std::string_view text) {
    std::vector<PamLine> lines;
    PamLine line;
    std::size_t next = 0;
    for (const auto row : split(text, '\n')) {
        next += row.size() + 1;
        const auto said = trim(row.substr(0, row.find('#')));
        if (said.empty()) {
            const bool is_heading = trim(row).empty() || row.starts_with("#%PAM");
            line.offset = is_heading && line.text.empty() ? next : line.offset;
        } else if (said.ends_with('\\') && !contains(row, "#")) {
            line.text += fmt::format("{} ", said.substr(0, said.size() - 1));
        } else {
            line.text += said;
            split_pam_fields(line);
            lines.push_back(std::exchange(line, {next}));
        }
    }
    return lines;
}

// The lines of one type that `line` stands for. A jump counts a substack as one line, so that is opened only on
// request. NOLINTNEXTLINE(misc-no-recursion): the depth is limited
std::vector<PamLine> expand_pam_line(const PamLine& line, const std::string& type, const PamReader& read,
                                     bool opens_substacks, int depth = 0) {
    constexpr int deepest = 8;
    if (line.type != type && line.type != "@include") {
        return {};
    }
    if (line.control != "include" && !(opens_substacks && line.control == "substack")) {
        return {line};
    }
    const auto text = depth < deepest ? read(line.module) : std::nullopt;
    if (!text) {
        refuse_pam_file(fmt::format("it includes {}, which {}", describe(line.module),
                                    depth < deepest ? "does not exist" : "includes itself"),
                        "Mend the host's PAM files.");
    }
    std::vector<PamLine> lines;
    for (const auto& inner : parse_pam_lines(*text)) {
        append(lines, expand_pam_line(inner, type, read, opens_substacks, depth + 1));
    }
    return lines;
}

bool leads_to_module(const PamLine& line, const std::string& type, std::string_view module, const PamReader& read) {
    return std::ranges::any_of(expand_pam_line(line, type, read, true),
                               [&](const PamLine& each) { return each.calls(module); });
}

// pam_succeed_if takes these for its own options wherever they stand, but not as part of a list.
std::string pam_name_argument(const std::string& name) {
    static const Strings options{"audit", "debug", "quiet", "quiet_fail", "quiet_success", "use_uid"};
    return contains(options, name) ? name + ":" + name : contains(name, " ") ? "[" + name + "]" : name;
}

// `lines`, after those that take the admins past them. Only a plain "no" goes on to the next test, so a
// pam_succeed_if that is missing or fails lets everyone past. Older PAM takes no list of groups, and no long line.
std::string for_all_but_admins(const std::string& type, const std::string& purpose, const Admins& admins,
                               const Strings& lines) {
    Strings tests{"uid eq 0"};
    for (const auto& user : admins.of_ansible) {
        tests.push_back(fmt::format("user in {}{}{}", pam_name_argument(user), pam_ansible_mark, user));
    }
    for (const auto& user : admins.users) {
        tests.push_back("user in " + pam_name_argument(user));
    }
    for (const auto& group : admins.groups) {
        tests.push_back("user ingroup " + pam_name_argument(group));
    }
    auto text = fmt::format("{}: {}\n# Do not edit this block: each number counts the lines up to its end.\n",
                            pam_begin_mark, purpose);
    auto left = tests.size() + lines.size();
    for (const auto& test : tests) {
        text += fmt::format("{} [auth_err=ignore default={}] pam_succeed_if.so quiet {}\n", type, --left, test);
    }
    return fmt::format("{}{}\n{}\n", text, join(lines, "\n"), pam_end_mark);
}

// By the offset at which each is to stand.
using PamBlocks = std::map<std::size_t, std::string>;

// It comes first, so that no `sufficient` of the site's gets around it. It never grants anything, so all of the
// site's lines still count.
void add_account_block(const std::vector<PamLine>& lines, const Admins& admins, const std::string& node,
                       const PamReader& read, PamBlocks& blocks) {
    for (const auto* module : {"pam_slurm_adopt.so", "pam_slurm.so"}) {
        const auto own = std::ranges::find_if(
            lines, [&](const PamLine& line) { return leads_to_module(line, "account", module, read); });
        if (own != lines.end()) {
            refuse_pam_file(fmt::format("its line {} already calls {}, which could turn the admins away",
                                        describe(join(words(own->text), " ")), module),
                            "Remove that call, or leave the option off and keep the site's own arrangement.");
        }
    }
    const auto first = std::ranges::find_if(
        lines, [&](const PamLine& line) { return !expand_pam_line(line, "account", read, false).empty(); });
    if (first == lines.end()) {
        refuse_pam_file("it has no account line", "Restore the file from the package of sshd.");
    }
    blocks[first->offset] +=
        for_all_but_admins("account", "only admins, and users with a job here, log in.", admins,
                           {"account [success=ignore ignore=ignore default=die] pam_slurm_adopt.so" +
                            (node.empty() ? "" : " nodename=" + node)});
}

// pam_systemd would take the login out of the job's cgroup again. It stands in a file that other services share, so
// users get that file's other lines from here, and then skip the site's line that includes it.
void add_session_blocks(const std::vector<PamLine>& lines, const Admins& admins, const PamReader& read,
                        PamBlocks& blocks) {
    static const std::string systemd = "pam_systemd.so";
    std::size_t place = 0;
    std::size_t farthest_jump = 0;
    for (const auto& line : lines) {
        const auto inner = expand_pam_line(line, "session", read, false);
        bool is_tangled = farthest_jump > place;
        Strings copies;
        for (const auto& each : inner) {
            farthest_jump = std::max(farthest_jump, ++place + each.longest_jump());
            is_tangled |= each.control == "substack" && leads_to_module(each, "session", systemd, read);
            copies.push_back(each.calls(systemd) ? "session [default=ignore] pam_permit.so # in place of pam_systemd"
                                                 : each.text);
        }
        if (!leads_to_module(line, "session", systemd, read)) {
            continue;
        }
        if (is_tangled || farthest_jump > place) {
            refuse_pam_file(fmt::format("pam_systemd would take logins out of their jobs, and a jump or substack at {} "
                                        "leaves no safe way around it",
                                        describe(join(words(line.text), " "))),
                            "Take pam_systemd out of the session lines of sshd.");
        }
        copies.push_back(fmt::format("session [default={}] pam_permit.so", inner.size()));
        blocks[line.offset] +=
            for_all_but_admins("session", "users get the next line without pam_systemd.", admins, copies);
    }
}

} // namespace

bool fits_pam_line(std::string_view name) {
    constexpr std::size_t longest = 255;
    const auto is_special = [](char letter) {
        return std::iscntrl(static_cast<unsigned char>(letter)) != 0 || contains("#:[]", {&letter, 1});
    };
    return !name.empty() && name.size() <= longest && trim(name) == name && !name.starts_with('%') &&
           !name.ends_with('\\') && std::ranges::none_of(name, is_special);
}

bool has_our_pam_lines(std::string_view text) {
    return contains(text, pam_begin_mark) || contains(text, pam_end_mark);
}

std::string without_our_pam_lines(std::string_view text) {
    Strings kept;
    bool is_ours = false;
    bool is_paired = true;
    for (const auto row : split(text, '\n')) {
        const bool begins = trim(row).starts_with(pam_begin_mark);
        const bool ends = trim(row).starts_with(pam_end_mark);
        if (begins || ends) {
            is_paired = is_paired && is_ours == ends;
            is_ours = begins;
        } else if (!is_ours) {
            kept.emplace_back(row);
        }
    }
    if (is_ours || !is_paired) {
        refuse_pam_file(fmt::format(R"(its marks "{}" and "{}" are not in pairs)", pam_begin_mark, pam_end_mark),
                        "Remove what is left of that block by hand.");
    }
    return join(kept, "\n");
}

std::string with_our_pam_lines(std::string_view text, Admins admins, const std::string& node, const PamReader& read) {
    for (const auto row : split(text, '\n')) {
        if (const auto user = trim(text_after(row, pam_ansible_mark, "\n")); fits_pam_line(user)) {
            admins.of_ansible.emplace_back(user);
        }
    }
    std::erase(admins.of_ansible, "root");
    admins.of_ansible = sorted_unique(std::move(admins.of_ansible));
    for (const auto& names : {admins.of_ansible, admins.users, admins.groups, words(node, "")}) {
        if (const auto unfit = std::ranges::find_if_not(names, fits_pam_line); unfit != names.end()) {
            refuse_pam_file(fmt::format("{} cannot be a name in a PAM file", describe(*unfit)), "Use another name.");
        }
    }
    auto result = without_our_pam_lines(text);
    const auto lines = parse_pam_lines(result);
    PamBlocks blocks;
    add_account_block(lines, admins, node, read, blocks);
    add_session_blocks(lines, admins, read, blocks);
    for (auto block = blocks.rbegin(); block != blocks.rend(); ++block) { // NOLINT(modernize-loop-convert)
        result.insert(block->first, block->second);
    }
    return result;
}

} // namespace slurmwright
