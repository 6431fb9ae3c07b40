"""Debian root file systems for the test hosts, built once and cached."""

import fcntl
import hashlib
import shutil
from dataclasses import dataclass
from pathlib import Path

from .system import LabError, execute, lab_folder

# forky and sid hold the newest Slurm in Debian.
SUITES = ("bookworm", "trixie", "forky", "sid")

BASE_PACKAGES = (
    *("systemd", "systemd-sysv", "dbus", "openssh-server", "iproute2", "procps", "sudo"),
    *("python3", "python3-apt", "python3-pymysql"),
)
SLURM_PACKAGES = ("munge", "slurmctld", "slurmd", "slurmdbd", "slurm-client", "mariadb-server")
DPKG_OPTIONS = ("force-unsafe-io", *(f"path-exclude=/usr/share/{name}/*" for name in ("doc", "locale")))

# Debian enables what it installs and bakes keys in; a host must start blank and unlike its neighbours.
REMOVED_FILES = (
    *(f"etc/systemd/system/*.wants/{unit}*" for unit in ("slurm", "sackd", "munge", "mariadb")),
    "etc/systemd/system/timers.target.wants/*",
    "etc/ssh/ssh_host_*",
    "etc/munge/munge.key",
    "etc/resolv.conf",
)


@dataclass(frozen=True)
class Image:
    """A Debian suite with Slurm, munge and MariaDB installed but not enabled, or with none of them."""

    suite: str
    slurm: bool = True
    extra_packages: tuple[str, ...] = ()

    @property
    def packages(self) -> list[str]:
        packages = {*BASE_PACKAGES, *self.extra_packages}
        if self.slurm:
            packages.update(SLURM_PACKAGES)
            if self.suite != "bookworm":
                packages.add("sackd")
        return sorted(packages)

    def build(self) -> Path:
        """Returns the root file system, building it first unless the cache has it."""
        if self.suite not in SUITES:
            raise LabError(f"unknown suite {self.suite!r}; choose from {', '.join(SUITES)}")
        recipe = hashlib.sha256(repr((self.packages, DPKG_OPTIONS, REMOVED_FILES)).encode()).hexdigest()[:8]
        root = lab_folder("images") / f"{self.suite}-{recipe}"
        with root.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not root.exists():
                self._bootstrap(root.with_suffix(".partial")).rename(root)
        return root

    def _bootstrap(self, root: Path) -> Path:
        shutil.rmtree(root, ignore_errors=True)
        # A mount namespace of its own, so that an interrupted build leaves no /dev or /sys mounted in the folder.
        execute(
            *("unshare", "--mount", "mmdebstrap", "--variant=apt", f"--include={','.join(self.packages)}"),
            *(f"--dpkgopt={option}" for option in DPKG_OPTIONS),
            *(self.suite, root, debian_mirror()),
        )
        for pattern in REMOVED_FILES:
            for path in root.glob(pattern):
                path.unlink()
        return root


def debian_mirror() -> str:
    """The mirror that this machine's apt uses."""
    mirrors = execute("apt-get", "indextargets", "--format", "$(REPO_URI)", "Origin: Debian", "Label: Debian").split()
    if not mirrors:
        raise LabError("apt knows no Debian mirror; run `apt-get update`")
    return mirrors[0]
