"""Names who runs this play, and the plays on the control machine, by which a killed one's drains are known."""

from __future__ import annotations

import contextlib
import os
import platform
import pwd
from pathlib import Path

# Ansible imports this before it forks its workers.
OWN_PID = os.getpid()


def who_plays() -> str:
    """For the history. A pipeline, whose account is no person's, can name one in SLURMWRIGHT_BY."""
    user = str(os.getuid())
    with contextlib.suppress(KeyError):  # a container may have no name for its user
        user = pwd.getpwuid(os.getuid()).pw_name
    return os.environ.get("SLURMWRIGHT_BY") or f"{os.environ.get('SUDO_USER') or user}@{platform.node()}"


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
