"""Throw-away Slurm hosts with real systemd, sshd, munge and MariaDB, and no Docker. See docs/testing.md."""

from .cluster import Cluster
from .declaration import ROLE, RUNTIME, WITHOUT_CGROUPS, Site
from .host import Host
from .image import SUITES, Image
from .play import PlayResult, stalled_plays
from .system import CHECKOUT, LabError, wait_until
from .witness import Witness

__all__ = [
    "CHECKOUT",
    "ROLE",
    "RUNTIME",
    "SUITES",
    "WITHOUT_CGROUPS",
    "Cluster",
    "Host",
    "Image",
    "LabError",
    "PlayResult",
    "Site",
    "Witness",
    "stalled_plays",
    "wait_until",
]
