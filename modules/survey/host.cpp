#include "survey/host.hpp"

#include "base/coerce.hpp"
#include "base/encoding.hpp"

#include <array>
#include <map>

namespace slurmwright::survey {
namespace {

using Stanza = std::map<std::string, std::string>;

std::string without_secrets(std::string_view text) {
    auto parts = words(text);
    for (auto& part : parts) {
        part = public_url(part);
    }
    return join(parts, " ");
}

// dnf's sections, each with its name under "[", or apt's paragraphs. Keys are in lower case.
std::vector<Stanza> stanzas(std::string_view text, char separator) {
    std::vector<Stanza> found(1);
    std::string key;
    for (const auto raw : split(text, '\n')) {
        const auto line = trim(raw);
        if (line.starts_with('#') || line.starts_with(';')) {
            continue;
        }
        if (separator == '=' ? line.starts_with('[') : line.empty()) {
            found.push_back({{"[", std::string(text_after(line, "[", "]"))}});
            key.clear();
        } else if (!key.empty() && (raw.starts_with(' ') || raw.starts_with('\t'))) {
            found.back()[key] += " " + std::string(line);
        } else if (const auto at = line.find(separator); at != std::string_view::npos) {
            key = lower(trim(line.substr(0, at)));
            found.back()[key] = trim(line.substr(at + 1));
        }
    }
    std::erase_if(found, [](const Stanza& stanza) { return !as_boolean(lookup(stanza, "enabled")).value_or(true); });
    return found;
}

std::string unescaped_mount_field(std::string field) {
    for (const auto& [code, letter] : {std::pair{"\\040", " "}, {"\\011", "\t"}, {"\\012", "\n"}, {"\\134", "\\"}}) {
        field = replace_all(field, code, letter);
    }
    return field;
}

} // namespace

std::string os_name(std::string_view os_release) {
    return join(words(text_after("\n" + std::string(os_release), "\nPRETTY_NAME=", "\n"), "\"'"), " ");
}

Strings module_names(std::string_view output) {
    auto names = words(output, "\n");
    // Folders, headings and Lmod's own remarks.
    std::erase_if(names, [](const std::string& name) {
        return name.ends_with('/') || name.ends_with(':') || contains(name, " ") || name.starts_with('-');
    });
    return sorted_unique(std::move(names));
}

std::string key_fingerprint(std::string_view line) {
    const auto fields = words(line);
    return fields.size() < 3 ? "" : fmt::format("{} {}", text_after(fields.back(), "(", ")"), fields[1]);
}

Strings enabled_repositories(std::string_view file_name, std::string_view text) {
    Strings found;
    if (file_name.ends_with(".repo")) {
        for (const auto& repo : stanzas(text, '=')) {
            for (const auto* key : {"baseurl", "mirrorlist", "metalink"}) {
                if (repo.contains(key)) {
                    found.push_back(without_secrets(lookup(repo, "[") + " " + repo.at(key)));
                    break;
                }
            }
        }
    }
    // Both of apt's formats get one spelling, since a new release moves from one to the other.
    const auto add = [&](const std::string& type, const std::string& address, const std::string& suite,
                         const std::string& components) {
        const auto bare = address.substr(0, address.find_last_not_of('/') + 1);
        found.push_back(without_secrets(join({type, bare, suite, components}, " ")));
    };
    if (file_name.ends_with(".sources")) {
        for (const auto& source : stanzas(text, ':')) {
            for (const auto& type : words(lookup(source, "types"))) {
                for (const auto& address : words(lookup(source, "uris"))) {
                    for (const auto& suite : words(lookup(source, "suites"))) {
                        add(type, address, suite, lookup(source, "components"));
                    }
                }
            }
        }
    }
    for (auto line : words(file_name.ends_with(".list") ? text : "", "\n")) {
        line = line.substr(0, line.find('#'));
        if (const auto open = line.find(" ["); open != std::string::npos && line.find(']', open) != std::string::npos) {
            line.erase(open, line.find(']', open) + 1 - open);
        }
        if (const auto fields = words(line); fields.size() > 2 && fields[0].starts_with("deb")) {
            add(fields[0], fields[1], fields[2], join({fields.begin() + 3, fields.end()}, " "));
        }
    }
    return found;
}

Strings recorded_output(std::string_view output) {
    constexpr std::size_t most_bytes = 65536;
    output = trim(output);
    Strings lines;
    for (const auto line : split(output.substr(0, most_bytes), '\n')) {
        lines.push_back(printable(line));
    }
    std::erase(lines, "");
    if (output.size() > most_bytes) {
        lines.push_back(fmt::format("(and {} bytes with the digest {})", output.size() - most_bytes,
                                    digest(output.substr(most_bytes))));
    }
    return lines;
}

std::string Mount::text() const {
    return fmt::format("{} ({} {}{})", path, type, source, read_only ? ", read-only" : "");
}

std::vector<Mount> shared_mounts(std::string_view table, const Strings& also) {
    static constexpr auto shared_types = std::to_array<std::string_view>(
        {"nfs", "nfs4", "lustre", "gpfs", "beegfs", "ceph", "cifs", "smb3", "wekafs", "panfs", "pvfs2", "virtiofs",
         "9p", "fuse.ceph-fuse", "fuse.glusterfs", "fuse.daos", "gfs2", "ocfs2", "autofs"});
    std::map<std::string, Mount> by_path; // a later mount hides an earlier one
    Strings automatic;
    for (const auto line : split(table, '\n')) {
        const auto fields = words(line);
        if (fields.size() < 4) {
            continue;
        }
        const Mount mount{unescaped_mount_field(fields[1]), fields[2], unescaped_mount_field(fields[0]),
                          contains(split(fields[3], ','), "ro")};
        // What the automounter has mounted just now is chance.
        const bool by_chance = std::ranges::any_of(automatic, [&](const std::string& folder) {
            return mount.path == folder || mount.path.starts_with(folder + "/");
        });
        if (mount.type == "autofs") {
            automatic.push_back(mount.path);
        }
        const bool shared = contains(shared_types, mount.type) && !mount.path.starts_with("/proc/");
        if (by_chance ? contains(also, mount.path) && !by_path.contains(mount.path)
                      : shared || contains(also, mount.path)) {
            by_path[mount.path] = mount;
        }
    }
    std::vector<Mount> mounts;
    mounts.reserve(by_path.size());
    for (const auto& [path, mount] : by_path) {
        mounts.push_back(mount);
    }
    return mounts;
}

Row judge_linking(const std::string& path, std::string_view output, bool succeeded) {
    Strings lacking;
    for (const auto& line : words(output, "\n")) {
        if (line.ends_with("=> not found")) {
            lacking.push_back(words(line)[0]);
        } else if (contains(line, "version `") && contains(line, "' not found")) {
            lacking.emplace_back(text_after(line, "version `", "'"));
        }
    }
    // A library that is missing takes all its symbols along.
    if (lacking.empty()) {
        for (const auto& line : words(output, "\n")) {
            if (contains(line, "undefined symbol: ")) {
                lacking.push_back("the symbol " + std::string(text_after(line, "undefined symbol: ", " \t,")));
            }
        }
    }
    if (!lacking.empty()) {
        return {Result::failed, "binaries", fmt::format("{} lacks {}", path, prose_list(sorted_unique(lacking), 4))};
    }
    if (contains(output, "not a dynamic executable")) {
        return {Result::not_run, "binaries",
                path + " is a script, static, or for another architecture: run it as a job"};
    }
    if (!succeeded) {
        const bool absent = contains(output, "No such file or directory");
        return {Result::failed, "binaries", path + (absent ? " does not exist" : " cannot be examined"),
                absent ? Strings{} : last_lines(output)};
    }
    return {Result::passed, "binaries", path + " links"};
}

} // namespace slurmwright::survey
