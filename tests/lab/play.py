"""Runs ansible-playbook to its end, to a deadline, or until a test wants it killed."""

import contextlib
import logging
import os
import re
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

RECAP = re.compile(r"^(\S+) +: (ok=\d+.*)$", re.MULTILINE)
ROUTINE = re.compile(r"^(PLAY|TASK|RUNNING HANDLER|included:|(ok|changed|skipping): \[[^]]*\]$|\S+ +: ok=\d)")


@dataclass(frozen=True)
class PlayResult:
    rc: int | None  # None if the play was killed
    output: str
    seconds: float

    def count(self, column: str) -> dict[str, int]:
        """A column of the recap (ok, changed, failed, unreachable...), for the hosts where it is not zero."""
        counts = {host: dict(cell.split("=") for cell in row.split()) for host, row in RECAP.findall(self.output)}
        return {host: int(row[column]) for host, row in counts.items() if row[column] != "0"}

    @property
    def changed(self) -> int:
        return sum(self.count("changed").values())

    @property
    def messages(self) -> str:
        """The output without Ansible's own titles, bare statuses and recap, which name every host anyway."""
        return "\n".join(line for line in self.output.splitlines() if line and not ROUTINE.match(line))

    def missing(self, *patterns: str) -> list[str]:
        """The regular expressions that match nothing in `messages`."""
        return [pattern for pattern in patterns if not re.search(pattern, self.messages)]


def run_playbook(
    argv: Sequence[str],
    folder: Path,
    environment: Mapping[str, str],
    kill_when: Callable[[], object] | None = None,
    timeout: float = 300,
) -> PlayResult:
    started = time.monotonic()
    with tempfile.NamedTemporaryFile("r", errors="replace") as log, Path(log.name).open("a") as output:
        play = subprocess.Popen(
            argv, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
        try:
            while (rc := play.poll()) is None and not (kill_when and kill_when()):
                if time.monotonic() - started > timeout:
                    raise TimeoutError(f"the play still ran after {timeout:.0f} s:\n{log.read()}")
                time.sleep(0.02)
        finally:
            if play.poll() is None:
                _kill_with_descendants(play.pid)
                play.wait()
        result = PlayResult(rc, log.read(), time.monotonic() - started)
    # pytest shows this when a test fails.
    logging.getLogger("lab").info("%s exited with %s:\n%s", " ".join(argv), rc, result.output)
    return result


def _kill_with_descendants(pid: int) -> None:
    """Ansible's workers leave the process group, so a signal to the group would let them finish their task."""
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, signal.SIGSTOP)
        children = subprocess.run(["ps", "-o", "pid=", "--ppid", str(pid)], capture_output=True, check=False).stdout
        for child in children.split():
            _kill_with_descendants(int(child))
        os.kill(pid, signal.SIGKILL)
