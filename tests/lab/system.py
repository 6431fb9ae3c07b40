"""The machine that carries the test hosts: folders, commands and waiting."""

import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

CHECKOUT = Path(__file__).resolve().parents[2]
LAB_DIR = Path(os.environ.get("SLURMWRIGHT_LAB_DIR", "/var/tmp/slurmwright-lab"))

T = TypeVar("T")


class LabError(Exception):
    """The lab could not do what a test asked."""


def lab_folder(name: str) -> Path:
    """Returns a folder in the lab's directory, which only root may enter since root runs what it holds."""
    if os.geteuid() != 0:
        raise LabError("test hosts need root: they mount file systems and create network namespaces")
    LAB_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
    if LAB_DIR.lstat().st_uid != 0:
        raise LabError(f"{LAB_DIR} does not belong to root; set SLURMWRIGHT_LAB_DIR to another place")
    (LAB_DIR / name).mkdir(exist_ok=True)
    return LAB_DIR / name


def execute(*argv: str | Path) -> str:
    """Runs a program on this machine and returns what it printed."""
    done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise LabError(f"{' '.join(map(str, argv))} exited with {done.returncode}:\n{done.stderr[-4000:]}")
    return done.stdout


def wait_until(condition: Callable[[], T], what: str, timeout: float = 60) -> T:
    """Returns the first true value of the condition; `what` completes the sentence "waited for ..."."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout:.0f} s for {what}")
        time.sleep(0.1)
    return value
