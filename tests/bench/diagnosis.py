"""How long after its death a daemon is diagnosed."""

import json
import os
import time
from collections.abc import Iterator

from lab import RUNTIME, Cluster, Image, LabError, Site

from .figure import PROGRAM, Figure


def measure() -> Iterator[Figure]:
    with Cluster.boot(f"bench{os.getpid()}", Image("bookworm"), ["ctl"]) as cluster:
        host = cluster["ctl"]
        Site(cluster).deploy(tasks=[RUNTIME])
        host.output("systemctl stop slurmctld; echo JobSubmitPlugins=nosuch >>/etc/slurm/slurm.conf")
        delays = []
        for _ in range(5):
            answer = host.run(f"{PROGRAM} slurm_service", json.dumps({"name": "slurmctld", "state": "started"}))
            returned = time.monotonic()
            if "job_submit/nosuch" not in json.loads(answer.stdout)["msg"]:
                raise LabError(f"the cause is not named: {answer.stdout}")
            died = int(host.output("systemctl show --value -p ExecMainExitTimestampMonotonic slurmctld")) / 1e6
            delays.append(returned - died)
        yield Figure("from a daemon's death to its diagnosis, the longest of 5", max(delays), "s", at_most=2)
