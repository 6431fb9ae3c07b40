"""Runs each host's systemd-nspawn in a capped cgroup of its own, so that no host can harm another or the machine."""

import json
import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from . import cgroup
from .system import execute, wait_until


class SystemdUnit:
    """On a machine that runs systemd, cgroups are systemd's to hand out. The unit joins its caller's slice."""

    def __init__(self, name: str) -> None:
        self.unit = f"slurmwright-lab-{name}.service"

    @property
    def folders(self) -> dict[str, Path]:
        path = execute("systemctl", "show", "--value", "--property=ControlGroup", self.unit).strip().lstrip("/")
        if not path:
            return {}
        return {name: cgroup.CGROUPS / ("" if cgroup.IS_UNIFIED else name) / path for name in cgroup.CONTROLLERS}

    def start(self, argv: Sequence[str], environment: Mapping[str, str], log: Path) -> None:
        processes, megabytes = cgroup.host_cap()
        properties = (
            *("Delegate=yes", "KillSignal=SIGKILL", "OOMPolicy=continue", f"StandardOutput=file:{log}"),
            *(f"TasksMax={processes}", f"MemoryMax={megabytes}M", "MemorySwapMax=0"),
        )
        execute(
            *("systemd-run", "--quiet", "--collect", "--slice-inherit", f"--unit={self.unit}"),
            *(f"--property={setting}" for setting in properties),
            *(f"--setenv={name}={value}" for name, value in environment.items()),
            *argv,
        )

    def kill(self) -> None:
        if execute("systemctl", "show", "--value", "--property=LoadState", self.unit).strip() == "loaded":
            execute("systemctl", "stop", self.unit)


class OwnCgroup:
    """On a machine without systemd, a host's cgroups are children of those of the process that boots it."""

    def __init__(self, name: str, record: Path) -> None:
        self.name = f"slurmwright-lab-{name}"
        # The process that takes the host down may be in other cgroups, so it reads the folders from here.
        self.record = record

    @property
    def folders(self) -> dict[str, Path]:
        if not self.record.exists():
            return {}
        return {hierarchy: Path(folder) for hierarchy, folder in json.loads(self.record.read_text()).items()}

    def start(self, argv: Sequence[str], environment: Mapping[str, str], log: Path) -> None:
        folders = cgroup.create_below(cgroup.cgroups_of(os.getpid()), self.name)
        self.record.write_text(json.dumps(folders, default=str))
        cgroup.set_cap(folders, *cgroup.host_cap())
        with log.open("w") as output:
            subprocess.run(
                ["setsid", "--fork", *argv],
                env={"PATH": os.environ["PATH"], **environment},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd="/",
                preexec_fn=lambda: cgroup.join(folders),
                check=True,
            )

    def kill(self) -> None:
        folders = self.folders
        if folders and folders["unified"].exists():
            (folders["unified"] / "cgroup.kill").write_text("1")
        # Commands that entered the host end with its init, a moment later.
        wait_until(lambda: _try_to_remove(folders), f"the cgroups of {self.name} to empty")
        self.record.unlink(missing_ok=True)


def _try_to_remove(folders: Mapping[str, Path]) -> bool:
    try:
        cgroup.remove(folders)
    except OSError:
        return False
    return True


def supervisor(name: str, record: Path) -> SystemdUnit | OwnCgroup:
    return SystemdUnit(name) if Path("/run/systemd/system").is_dir() else OwnCgroup(name, record)
