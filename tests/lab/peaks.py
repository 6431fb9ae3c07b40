"""Measures the most processes and memory that a command and the hosts that it boots ever had."""

import contextlib
import json
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from . import cgroup
from .cgroup import Usage

LEDGER = "SLURMWRIGHT_PEAKS"


def note_peak(host: str, peak: Usage) -> None:
    """A host's cgroups go when it is powered off, so it hands its peak to the `measure` that it runs under."""
    if LEDGER in os.environ:
        with Path(os.environ[LEDGER]).open("a") as ledger:
            ledger.write(json.dumps([host, peak.processes, peak.megabytes]) + "\n")


def measure(argv: Sequence[str]) -> tuple[int, str]:
    """Runs a command, and returns its exit status and one line of peaks."""
    # Only where hosts become children of their caller's cgroups can one cgroup count them together with Ansible.
    nests = not cgroup.IS_UNIFIED and not Path("/run/systemd/system").is_dir()
    own = {name: folder for name, folder in cgroup.cgroups_of(os.getpid()).items() if name in cgroup.CONTROLLERS}
    folders = cgroup.create_below(own, f"slurmwright-measure-{os.getpid()}") if nests else {}
    with tempfile.NamedTemporaryFile("r") as ledger:
        try:
            environment = os.environ | {LEDGER: ledger.name}
            done = subprocess.run(argv, env=environment, preexec_fn=lambda: cgroup.join(folders), check=False)
            whole = cgroup.peak_of(folders)
        finally:
            for name, folder in folders.items():
                _dissolve(folder, own[name])
        boots: dict[str, list[Usage]] = {}
        for host, processes, megabytes in map(json.loads, ledger):
            boots.setdefault(host, []).append(Usage(processes, megabytes))
    hosts = [_combine(max, peaks) for peaks in boots.values()]
    figures = {"hosts": _combine(sum, hosts), "largest": _combine(max, hosts), "with Ansible": whole}
    return done.returncode, "  ".join(
        f"{name} {peak.processes or '?':>4} procs {peak.megabytes or '?':>4} MB" for name, peak in figures.items()
    )


def _combine(how: Callable[[list[int]], int], peaks: Sequence[Usage]) -> Usage:
    def of(values: Iterable[int | None]) -> int | None:
        known = [value for value in values if value is not None]
        return how(known) if known else None

    return Usage(of(peak.processes for peak in peaks), of(peak.megabytes for peak in peaks))


def _dissolve(folder: Path, parent: Path) -> None:
    """What the command left running goes back to the parent. A host that is still up keeps the folder in place."""
    for pid in (folder / "cgroup.procs").read_text().split():
        with contextlib.suppress(ProcessLookupError):
            (parent / "cgroup.procs").write_text(pid)
    with contextlib.suppress(OSError):
        folder.rmdir()
