"""Throw-away Slurm hosts with real systemd, sshd, munge and MariaDB, and no Docker. See docs/testing.md."""

from .cluster import Cluster
from .declaration import ROLE, RUNTIME, WITHOUT_CGROUPS, Site
from .host import Host
from .image import SUITES, Image
from .jobs import JobKind, Jobs, job_fields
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
    "JobKind",
    "Jobs",
    "LabError",
    "PlayResult",
    "Site",
    "Witness",
    "job_fields",
    "stalled_plays",
    "wait_until",
]
