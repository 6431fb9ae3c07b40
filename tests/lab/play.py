"""Runs ansible-playbook to its end, to a deadline, or until a test wants it killed."""

import contextlib
import logging
import os
import re
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

RECAP = re.compile(r"^(\S+) +: (ok=\d+.*)$", re.MULTILINE)
ROUTINE = re.compile(r"^(PLAY|TASK|RUNNING HANDLER|included:|(ok|changed|skipping): \[[^]]*\]$|\S+ +: ok=\d)")

_under_way: set[subprocess.Popen[bytes]] = set()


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
    # Output and warnings share one log, where tests read their order.
    environment = {**environment, "PYTHONUNBUFFERED": "1"}
    started = time.monotonic()
    with tempfile.NamedTemporaryFile("r", errors="replace") as log, Path(log.name).open("a") as output:
        play = subprocess.Popen(
            argv, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
        _under_way.add(play)
        try:
            while (rc := play.poll()) is None and not (kill_when and kill_when()):
                if time.monotonic() - started > timeout:
                    raise TimeoutError(f"the play still ran after {timeout:.0f} s:\n{log.read()}")
                time.sleep(0.02)
        finally:
            _under_way.remove(play)
            if play.poll() is None:
                _signal(_stop_with_descendants(play.pid), signal.SIGKILL)
                play.wait()
        result = PlayResult(rc, log.read(), time.monotonic() - started)
    # pytest shows this when a test fails.
    logging.getLogger("lab").info("%s exited with %s:\n%s", " ".join(argv), rc, result.output)
    return result


@contextlib.contextmanager
def stalled_plays() -> Iterator[None]:
    """Suspends the plays that this process has under way. What they have started on a host runs to its end."""
    pids = [pid for play in list(_under_way) if play.poll() is None for pid in _stop_with_descendants(play.pid)]
    try:
        yield
    finally:
        _signal(pids, signal.SIGCONT)


def _stop_with_descendants(pid: int) -> list[int]:
    """Ansible's workers leave the process group, so a signal to the group would let them finish their task.

    A stopped parent reaps no child, so none of the pids that this returns can go to another process.
    """
    _signal([pid], signal.SIGSTOP)
    children = subprocess.run(["ps", "-o", "pid=", "--ppid", str(pid)], capture_output=True, check=False).stdout
    return [*(each for child in children.split() for each in _stop_with_descendants(int(child))), pid]


def _signal(pids: Sequence[int], number: int) -> None:
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)
