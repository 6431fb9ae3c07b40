"""Caps and peaks of processes and memory, on the hybrid and on the unified cgroup layout."""

import contextlib
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

CGROUPS = Path("/sys/fs/cgroup")
IS_UNIFIED = (CGROUPS / "cgroup.controllers").exists()
CONTROLLERS = ("pids", "memory")
MEGABYTE = 2**20


@dataclass(frozen=True)
class Usage:
    """The kernel counts each thread as a process, and the page cache as memory. None stands for unknown."""

    processes: int | None
    megabytes: int | None


def host_cap() -> tuple[int, int]:
    """The processes and megabytes that one host may have."""
    return int(os.getenv("SLURMWRIGHT_HOST_PROCESSES", "1024")), int(os.getenv("SLURMWRIGHT_HOST_MEGABYTES", "1024"))


def cgroups_of(pid: int) -> dict[str, Path]:
    """A process's folder for each controller, for systemd's own hierarchy and for the unified one, if mounted."""
    folders = {}
    for line in Path(f"/proc/{pid}/cgroup").read_text().splitlines():
        _, hierarchy, path = line.split(":", 2)
        if IS_UNIFIED and not hierarchy:
            folders = dict.fromkeys(("unified", *CONTROLLERS), CGROUPS / path.lstrip("/"))
        elif (name := hierarchy.removeprefix("name=") or "unified") in ("unified", "systemd", *CONTROLLERS):
            folders[name] = CGROUPS / name / path.lstrip("/")
    return {name: folder for name, folder in folders.items() if folder.is_dir()}


def create_below(parents: Mapping[str, Path], name: str) -> dict[str, Path]:
    """Makes a child in each hierarchy, so that the limits of the parents hold for it too."""
    for controller in parents.keys() & CONTROLLERS:
        # The unified layout refuses memory to the children of a cgroup that holds processes. It would grant pids,
        # but no process could then enter a child. So both are asked for in one write, which fails as a whole.
        if (switch := parents[controller] / "cgroup.subtree_control").exists():
            with contextlib.suppress(OSError):
                switch.write_text("+pids +memory")
    folders = {hierarchy: parent / name for hierarchy, parent in parents.items()}
    for folder in folders.values():
        folder.mkdir(exist_ok=True)
    return folders


def join(folders: Mapping[str, Path]) -> None:
    for folder in set(folders.values()):
        (folder / "cgroup.procs").write_text(str(os.getpid()))


def remove(folders: Mapping[str, Path]) -> None:
    for folder in folders.values():
        for child, _, _ in os.walk(folder, topdown=False):
            Path(child).rmdir()


def set_cap(folders: Mapping[str, Path], processes: int, megabytes: int) -> None:
    """Sets what the kernel offers; `cap_of` tells what that was."""
    size = megabytes * MEGABYTE
    for controller, name, value in (
        ("pids", "pids.max", processes),
        ("memory", "memory.max", size),
        ("memory", "memory.swap.max", 0),
        ("memory", "memory.limit_in_bytes", size),
        ("memory", "memory.memsw.limit_in_bytes", size),
    ):
        if controller in folders and (folders[controller] / name).exists():
            (folders[controller] / name).write_text(str(value))


def cap_of(folders: Mapping[str, Path]) -> Usage:
    return _read(folders, "pids.max", "memory.max", "memory.limit_in_bytes")


def peak_of(folders: Mapping[str, Path]) -> Usage:
    return _read(folders, "pids.peak", "memory.peak", "memory.max_usage_in_bytes")


def _read(folders: Mapping[str, Path], pids_file: str, *memory_files: str) -> Usage:
    def number(controller: str, *names: str) -> int | None:
        for name in names:
            with contextlib.suppress(KeyError, FileNotFoundError, ValueError):
                return int((folders[controller] / name).read_text())
        return None

    size = number("memory", *memory_files)
    return Usage(number("pids", pids_file), None if size is None else size // MEGABYTE)
