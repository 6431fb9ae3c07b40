#include "daemons/packages.hpp"

#include "base/diagnostic.hpp"

namespace slurmwright {
namespace {

// A package manager that is killed leaves the host half upgraded, so this is far above any real run.
constexpr Seconds package_limit = std::chrono::hours(2);

// SYSTEMD_OFFLINE makes systemctl pass over every start and stop. Unlike a policy-rc.d, it ends with the process.
Command package_command(Strings argv, const Strings& names = {}) {
    append(argv, names);
    return {.argv = std::move(argv),
            .limit = package_limit,
            .environment = {{"LC_ALL", "C"},
                            {"PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"},
                            {"DEBIAN_FRONTEND", "noninteractive"},
                            {"NEEDRESTART_SUSPEND", "1"},
                            {"SYSTEMD_OFFLINE", "1"}}};
}

std::string run_package_tool(System& system, std::string_view doing, Strings argv, const Strings& names = {}) {
    constexpr std::size_t most_evidence = 6;
    auto output = system.run(package_command(argv, names));
    if (output.ok()) {
        return std::move(output.out);
    }
    Diagnostic failure{.summary = fmt::format("{} on {{hosts}} could not {}.", argv[0], doing),
                       .cause = output.complaint(),
                       .remedy = "Mend what it reports, and run again.",
                       .kind = "packages"};
    for (const auto& line : words(output.err + "\n" + output.out, "\n")) {
        const bool tells = line.starts_with("E: ") || line.starts_with("dpkg: ") || line.starts_with("Error") ||
                           contains(line, "Depends: ") || contains(line, "Breaks: ");
        if (tells && failure.evidence.size() < most_evidence) {
            failure.cause = failure.evidence.empty() ? shortened(line) : failure.cause;
            failure.evidence.push_back(fmt::format("{}, {}: {}", system.hostname(), argv[0], shortened(line)));
        }
    }
    throw Failure(failure);
}

Strings names_of_packages(const InstalledPackages& packages) {
    Strings names;
    std::ranges::transform(packages, std::back_inserter(names), &InstalledPackage::name);
    return names;
}

Strings apt_install(const Strings& options) {
    Strings argv{"apt-get", "install", "--only-upgrade", "--yes", "--quiet"};
    append(argv, options);
    return argv;
}

PackageOffer offer_of_apt(System& system, const InstalledPackages& installed, bool refreshes) {
    if (refreshes) { // without the option, a mirror that is away passes for one with nothing new
        run_package_tool(system, "refresh the package lists",
                         {"apt-get", "update", "--quiet", "--option=APT::Update::Error-Mode=any"});
    }
    const auto policy =
        run_package_tool(system, "look up Slurm's packages", {"apt-cache", "policy"}, names_of_packages(installed));
    auto offer = offer_from(PackageManager::apt, installed, parse_apt_candidates(policy));
    if (!offer.names.empty() && offer.held.empty()) {
        add_apt_side_effects(offer, installed,
                             run_package_tool(system, "find a way to upgrade Slurm",
                                              apt_install({"--simulate", "--allow-downgrades"}), offer.names));
    }
    return offer;
}

PackageOffer offer_of_dnf(System& system, const InstalledPackages& installed, bool refreshes) {
    Strings argv{"dnf", "--quiet", "repoquery", "--upgrades", "--latest-limit=1", "--queryformat", dnf_upgrades_format};
    append(argv, refreshes ? Strings{"--refresh"} : Strings{});
    const auto upgrades = run_package_tool(system, "look up Slurm's packages", argv, names_of_packages(installed));
    return offer_from(PackageManager::dnf, installed, parse_dnf_upgrades(upgrades));
}

} // namespace

PackageOffer read_package_offer(System& system, bool refreshes) {
    const auto listing = [&](const Strings& argv) {
        return system.find_program(argv[0]).empty() ? "" : run_package_tool(system, "list the packages", argv);
    };
    if (const auto debs = parse_dpkg_listing(listing({"dpkg-query", "--show", "--showformat", dpkg_listing_format}));
        !debs.empty()) {
        return offer_of_apt(system, debs, refreshes);
    }
    const auto rpms = parse_rpm_listing(listing({"rpm", "--query", "--all", "--queryformat", rpm_listing_format}));
    return rpms.empty() ? PackageOffer{} : offer_of_dnf(system, rpms, refreshes);
}

void fetch_packages(System& system, const PackageOffer& offer) {
    // After a dpkg that was cut short, apt does nothing before this. What it cannot configure, apt mends or names.
    if (offer.manager == PackageManager::apt) {
        system.run(package_command({"dpkg", "--force-confold", "--configure", "--pending"}));
    }
    run_package_tool(system, "download Slurm " + offer.offered,
                     offer.manager == PackageManager::apt
                         ? apt_install({"--download-only", "--option=DPkg::Lock::Timeout=300"})
                         : Strings{"dnf", "upgrade", "--assumeyes", "--downloadonly"},
                     offer.names);
}

void install_packages(System& system, const PackageOffer& offer) {
    const auto doing = "install Slurm " + offer.offered;
    if (offer.manager == PackageManager::dnf) {
        run_package_tool(system, doing, {"dnf", "upgrade", "--assumeyes"}, offer.names);
    } else {
        // The daemons are stopped by now, so there is no time to wait long for a lock.
        run_package_tool(system, doing,
                         apt_install({"--option=DPkg::Lock::Timeout=20", "--option=Dpkg::Options::=--force-confold",
                                      "--option=Dpkg::Use-Pty=0"}),
                         offer.names);
    }
    system.systemctl({"daemon-reload"});
}

} // namespace slurmwright
