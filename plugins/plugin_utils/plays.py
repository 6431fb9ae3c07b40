"""Names the plays on the control machine, by which the controller tells a waiting play's drains from a killed one's."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path

# Ansible imports this before it forks its workers.
OWN_PID = os.getpid()


def plays_on_this_machine() -> dict[str, str | list[str]]:
    """Empty where there is no /proc."""
    names = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):  # it has just ended
            if b"ansible" in (folder / "cmdline").read_bytes():
                started = (folder / "stat").read_text(errors="replace").rpartition(")")[2].split()[19]
                boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
                names[int(folder.name)] = f"{boot}/{folder.name}/{started}"
    return {"play": names.pop(OWN_PID, ""), "other_plays": list(names.values())}
