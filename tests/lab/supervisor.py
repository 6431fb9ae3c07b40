"""Runs each host's systemd-nspawn in a cgroup of its own, so that hosts cannot stop each other's units."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from .system import execute, wait_until

CGROUPS = Path("/sys/fs/cgroup")
IS_UNIFIED = (CGROUPS / "cgroup.controllers").exists()


class SystemdUnit:
    """On a machine that runs systemd, cgroups are systemd's to hand out."""

    def __init__(self, name: str) -> None:
        self.unit = f"slurmwright-lab-{name}.service"

    def start(self, argv: Sequence[str], environment: Mapping[str, str], log: Path) -> None:
        properties = ("Delegate=yes", "KillSignal=SIGKILL", "TasksMax=infinity", f"StandardOutput=file:{log}")
        execute(
            *("systemd-run", "--quiet", "--collect", f"--unit={self.unit}"),
            *(f"--property={setting}" for setting in properties),
            *(f"--setenv={name}={value}" for name, value in environment.items()),
            *argv,
        )

    def kill(self) -> None:
        if execute("systemctl", "show", "--value", "--property=LoadState", self.unit).strip() == "loaded":
            execute("systemctl", "stop", self.unit)


class OwnCgroup:
    """On a machine without systemd, the lab keeps a branch of its own in each hierarchy that systemd uses."""

    def __init__(self, name: str) -> None:
        hierarchies = [CGROUPS] if IS_UNIFIED else [CGROUPS / "unified", CGROUPS / "systemd"]
        self.folders = [hierarchy / "slurmwright-lab" / name for hierarchy in hierarchies]

    def start(self, argv: Sequence[str], environment: Mapping[str, str], log: Path) -> None:
        for folder in self.folders:
            folder.mkdir(parents=True, exist_ok=True)
        with log.open("w") as output:
            subprocess.run(
                ["setsid", "--fork", *argv],
                env={"PATH": os.environ["PATH"], **environment},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd="/",
                preexec_fn=self._join,
                check=True,
            )

    def kill(self) -> None:
        unified = self.folders[0]
        if unified.exists():
            (unified / "cgroup.kill").write_text("1")
            wait_until(lambda: "populated 0" in (unified / "cgroup.events").read_text(), f"{unified} to empty")
        for folder in self.folders:
            for child, _, _ in os.walk(folder, topdown=False):
                Path(child).rmdir()

    def _join(self) -> None:
        for folder in self.folders:
            (folder / "cgroup.procs").write_text(str(os.getpid()))


def supervisor(name: str) -> SystemdUnit | OwnCgroup:
    return SystemdUnit(name) if Path("/run/systemd/system").is_dir() else OwnCgroup(name)
