#include "slurm/site_files.hpp"

namespace slurmwright {
namespace {

bool can_be_written(const std::string& name) {
    const bool climbs = contains(split(name, '/'), "..") || (contains(name, "/") && !name.starts_with('/'));
    return is_plain_name(name) && !climbs && !name.ends_with('/') && name != "." && name != slurmdbd_conf &&
           name != slurm_key;
}

// YAML reads an unquoted 0644 as the number 420, and a quoted one stays text.
int read_mode(const Entry& entry) {
    constexpr int widest = 07777;
    constexpr int owner_reads = 0400;
    const auto& mode = entry["mode"];
    const auto bits = mode.is_string() ? parse_integer(replace_all(entry.text("mode"), "0o", ""), 8) : as_integer(mode);
    // An unquoted 644 or 755 is a mode that nobody means: it has the sticky bit, and its owner cannot read.
    if (entry.has("mode") &&
        (!bits || *bits <= 0 || *bits > widest || (!mode.is_string() && *bits > 0777 && (*bits & owner_reads) == 0))) {
        entry.error("mode", fmt::format("must be octal, such as \"0644\", not {}.", describe(mode)),
                    "Put it in quotes.");
        return 0;
    }
    return static_cast<int>(bits.value_or(0));
}

SiteFile read_site_file(const Entry& entry, const std::string& name) {
    static const Strings keys{"content", "owner", "group", "mode", "hosts"};
    for (const auto& [key, value] : entry.map().items()) {
        if (!contains(keys, lower(key))) {
            entry.error(shortened(key, 80), "is no key of a file.", suggestion(closest_word(key, keys)));
        }
    }
    if (!entry["content"].is_string()) {
        entry.error("content", "must be text.");
    }
    if (entry.has("hosts") && (!name.starts_with('/') || entry.list("hosts").empty())) {
        entry.error("hosts", "must list groups or hosts, and is only for a file with an absolute path.",
                    "For a gres.conf of its own, set the variable for that group or host.");
    }
    return {entry["content"].is_string() ? entry["content"].get<std::string>() : "", read_file_access(entry),
            entry.list("hosts")};
}

} // namespace

FileAccess read_file_access(const Entry& entry) {
    FileAccess access{entry.text("owner"), entry.text("group"), read_mode(entry)};
    if (contains(access.owner + access.group, ":")) {
        entry.error(contains(access.owner, ":") ? "owner" : "group", "must be one name.",
                    "Give the user as owner, and the group as group.");
    }
    return access;
}

SiteFiles read_site_files(const Entry& options, const std::string& key) {
    SiteFiles files;
    for (const auto& [name, body] : options[key].items()) {
        if (!can_be_written(name)) {
            options.error(key, fmt::format("{} cannot be written.", describe(name)),
                          "Give a file name for the configuration folder, or an absolute path.");
        } else if (body.is_string()) {
            files[name] = {body.get<std::string>()};
        } else if (body.is_object() && !member(body, "content").is_null()) {
            files[name] =
                read_site_file({body, fmt::format("{}[{}].", options.subject(key), name), options.findings()}, name);
        } else {
            options.error(key, fmt::format("the content of {} must be text.", name));
        }
    }
    return files;
}

} // namespace slurmwright
