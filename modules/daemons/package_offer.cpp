#include "daemons/package_offer.hpp"

#include "slurm/version.hpp"

namespace slurmwright {
namespace {

// "1:22.05.8-4+deb12u3" is Slurm 22.05.8, and "20.11.7+really20.11.4-2" is 20.11.4.
std::string slurm_version_in(std::string_view version) {
    constexpr std::string_view really = "really";
    version.remove_prefix(version.find(':') + 1);
    version.remove_prefix(contains(version, really) ? version.find(really) + really.size() : 0);
    return std::string(version.substr(0, version.find_first_not_of("0123456789.")));
}

bool is_slurm_library(const std::string& name) {
    return name.starts_with("libslurm");
}

} // namespace

InstalledPackages parse_dpkg_listing(std::string_view output) {
    // Debian's, and SchedMD's own. Its package "slurm" is a network monitor.
    static const Strings sources{"slurm-wlm", "slurm-wlm-contrib", "slurm-llnl", "slurm-smd"};
    InstalledPackages packages;
    for (const auto& line : words(output, "\n")) {
        const auto fields = split(line, '|');
        // The second letter of the status is n or c for one that is gone.
        if (fields.size() == 4 && fields[0].size() > 1 && fields[0][1] != 'n' && fields[0][1] != 'c' &&
            contains(sources, fields[2])) {
            packages.push_back(
                {std::string(fields[1]), std::string(fields[3]), fields[0][0] == 'h', fields[0][1] != 'i'});
        }
    }
    return packages;
}

InstalledPackages parse_rpm_listing(std::string_view output) {
    InstalledPackages packages;
    for (const auto& line : words(output, "\n")) {
        const auto fields = split(line, '|');
        if (fields.size() == 3 && (fields[1].starts_with(fmt::format("slurm-{}-", fields[2])) ||
                                   fields[1].starts_with(fmt::format("slurm-ohpc-{}-", fields[2])))) {
            packages.push_back({std::string(fields[0]), std::string(fields[2])});
        }
    }
    return packages;
}

std::map<std::string, std::string> parse_apt_candidates(std::string_view output) {
    std::map<std::string, std::string> candidates;
    std::string name;
    for (const auto line : split(output, '\n')) {
        if (!line.empty() && !is_blank(line[0])) {
            name = line.substr(0, line.find(':'));
        } else if (const auto version = text_after(line, "  Candidate: "); !version.empty() && version != "(none)") {
            candidates[name] = version;
        }
    }
    return candidates;
}

std::map<std::string, std::string> parse_dnf_upgrades(std::string_view output) {
    std::map<std::string, std::string> candidates;
    for (const auto& line : words(output, "\n")) {
        if (const auto fields = split(line, '|'); fields.size() == 2) {
            candidates[std::string(fields[0])] = fields[1];
        }
    }
    return candidates;
}

PackageOffer offer_from(PackageManager manager, const InstalledPackages& installed,
                        const std::map<std::string, std::string>& candidates) {
    PackageOffer offer{.manager = manager};
    const auto take_newer = [](std::string& known, const std::string& version) {
        if (const auto found = slurm_version_in(version); Version::find_in(found) >= Version::find_in(known)) {
            known = found;
        }
    };
    for (const auto& package : installed) {
        const auto& candidate = lookup(candidates, package.name);
        // The library of an earlier release stays behind under its own name.
        if (!is_slurm_library(package.name) || offer.installed.empty()) {
            take_newer(offer.installed, package.version);
        }
        // dnf lists only upgrades, and one of those may differ in no more than the package's own release.
        if (package.unfinished ||
            (!candidate.empty() && (candidate != package.version || manager == PackageManager::dnf))) {
            offer.names.push_back(package.name);
            take_newer(offer.offered, candidate.empty() ? package.version : candidate);
            append(offer.held, package.held ? Strings{package.name} : Strings{});
        }
    }
    offer.offered = offer.names.empty() ? offer.installed : offer.offered;
    return offer;
}

void add_apt_side_effects(PackageOffer& offer, const InstalledPackages& installed, std::string_view output) {
    for (const auto& line : words(output, "\n")) {
        const auto parts = words(line);
        if (parts.size() < 3) {
            continue;
        }
        const bool is_slurm = std::ranges::find(installed, parts[1], &InstalledPackage::name) != installed.end();
        if (parts[0] == "Inst" && parts[2].starts_with('[') && !is_slurm) { // the brackets hold the old version
            offer.others.push_back(parts[1]);
        } else if (parts[0] == "Remv" && !(is_slurm && is_slurm_library(parts[1]))) {
            offer.removed.push_back(parts[1]);
        }
    }
}

} // namespace slurmwright
