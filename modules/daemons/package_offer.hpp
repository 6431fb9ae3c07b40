#pragma once

#include "base/json.hpp"
#include "base/text.hpp"

// What a host's package manager has of Slurm, and what it would make of it. The parsers take its output.
namespace slurmwright {

enum class PackageManager { none, apt, dnf };
SLURMWRIGHT_JSON_ENUM(PackageManager, none, apt, dnf)

struct PackageOffer {
    PackageManager manager = PackageManager::none; // none where Slurm came from no package
    std::string installed = {};                    // such as "22.05.8"
    std::string offered = {};                      // the same, unless a package has a newer one
    Strings names = {};                            // of Slurm's packages that are behind, or half installed
    Strings held = {};                             // those of them that an admin has put on hold
    Strings others = {};                           // further packages that would be upgraded with them
    Strings removed = {};                          // but for Slurm's own libraries
};
SLURMWRIGHT_JSON(PackageOffer, manager, installed, offered, names, held, others, removed)

struct InstalledPackage {
    std::string name;
    std::string version; // as the package manager spells it
    bool held = false;
    bool unfinished = false;
};
using InstalledPackages = std::vector<InstalledPackage>;

inline const std::string dpkg_listing_format = "${db:Status-Abbrev}|${Package}|${source:Package}|${Version}\n";
inline const std::string rpm_listing_format = "%{NAME}|%{SOURCERPM}|%{VERSION}\n";
// Only those that were built from Slurm's source.
InstalledPackages parse_dpkg_listing(std::string_view output);
InstalledPackages parse_rpm_listing(std::string_view output);

// `apt-cache policy`: what apt would install of each package.
std::map<std::string, std::string> parse_apt_candidates(std::string_view output);
inline const std::string dnf_upgrades_format = "%{name}|%{version}\n";
std::map<std::string, std::string> parse_dnf_upgrades(std::string_view output);

// `candidates` lacks a package of which there is no newer one, or has it with its present version.
PackageOffer offer_from(PackageManager manager, const InstalledPackages& installed,
                        const std::map<std::string, std::string>& candidates);
// Fills in `others` and `removed`, from `apt-get --simulate install`.
void add_apt_side_effects(PackageOffer& offer, const InstalledPackages& installed, std::string_view output);

} // namespace slurmwright
