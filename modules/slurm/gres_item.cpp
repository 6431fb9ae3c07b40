#include "slurm/gres_item.hpp"

#include "slurm/hostlist.hpp"
#include "slurm/values.hpp"

namespace slurmwright {
namespace {

// One value is for all of the devices. A list has a value for each entry of `file`, or else for each device.
std::vector<Pairs> device_lines(const Entry& entry, const std::string& file) {
    const auto devices = listed_hosts(file);
    const auto entries = entry["file"].is_array() ? entry.list("file") : Strings{file};
    const auto values_of = [&](const std::string& key) {
        return entry[key].is_array() ? entry.list(key) : Strings{entry.text(key)};
    };
    const auto count = devices.size() > 1 ? std::max(values_of("cores").size(), values_of("links").size()) : 1;
    const auto files = count <= 1 ? Strings{file} : count == entries.size() ? entries : devices;
    std::vector<Pairs> lines;
    std::ranges::transform(files, std::back_inserter(lines), [](const auto& each) { return Pairs{{"File", each}}; });
    for (const std::string key : {"Cores", "Links", "Flags"}) {
        auto values = values_of(lower(key));
        if (devices.size() <= 1 || key == "Flags" || values.empty()) {
            values = {join(values, ",")};
        }
        if (values.size() != 1 && values.size() != files.size()) {
            entry.error(
                lower(key),
                fmt::format("has {} for {}.", count_of(values.size(), "value"), count_of(files.size(), "device")),
                "Give one as text for all, or a list with one for each device or each entry of file.");
        } else if (!std::ranges::all_of(values,
                                        [](const std::string& value) { return spell_value(value).has_value(); })) {
            entry.error(lower(key), "gres.conf cannot hold this value.");
        } else {
            for (std::size_t i = 0; i < lines.size(); ++i) {
                lines[i].push_back({key, join(words(values[values.size() == 1 ? 0 : i], ", "), ",")});
            }
        }
    }
    return lines;
}

} // namespace

std::optional<GresItem> read_gres_item(const Entry& entry, bool autodetected) {
    GresItem item{.conf = entry.name("conf"), .file = join(entry.list("file"), ","), .subject = entry.subject()};
    if (entry["file"].is_string()) { // its commas may stand inside brackets
        item.file = entry.text("file");
    }
    const auto parts = split(item.conf, ':');
    const auto count = slurm_count(parts.back());
    if (item.conf.empty()) {
        return std::nullopt;
    }
    if (parts.size() < 2 || parts.size() > 4 || !count || contains(parts, "")) {
        entry.error("conf", fmt::format("{} is not name:type:count.", describe(item.conf)), "Write it as gpu:A100:2.");
        return std::nullopt;
    }
    item.name = parts[0];
    item.type = parts.size() > 2 && parts[1] != "no_consume" ? parts[1] : "";
    item.count = *count;
    if (item.file.empty() && !autodetected && same_word(item.name, "gpu")) {
        entry.error("file", "is required while autodetection is off.", "List the devices, or set gres_autodetect.");
    }
    try {
        const auto devices = static_cast<std::int64_t>(expand_hostlist(item.file).size());
        if (!spell_value(item.file)) {
            throw BadHostlist("it holds a quote or a line break");
        }
        if (devices > 0 && devices < item.count && item.name != "mps" && item.name != "shard") {
            entry.error("conf", fmt::format("counts {} devices, but file names only {}.", item.count, devices));
        }
    } catch (const BadHostlist& why) {
        entry.error("file", fmt::format("is no valid list of devices: {}.", why.what()));
        return std::nullopt;
    }
    item.lines = device_lines(entry, item.file);
    return item;
}

} // namespace slurmwright
