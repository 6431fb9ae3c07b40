#pragma once

#include "daemons/package_offer.hpp"
#include "system/system.hpp"

// Upgrading Slurm's packages, with apt or dnf. Their checks of signatures are never switched off.
namespace slurmwright {

// With `refreshes`, the package lists are fetched anew first.
PackageOffer read_package_offer(System& system, bool refreshes);

// Into the package manager's cache, once no other program holds its lock.
void fetch_packages(System& system, const PackageOffer& offer);

// No package's script starts or stops a unit, and configuration files stay as they are.
void install_packages(System& system, const PackageOffer& offer);

} // namespace slurmwright
