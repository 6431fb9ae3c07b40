"""What each host costs in a play of 100 and of 1,000, all aliases of one real host, and all failing alike."""

import os
import resource
from collections.abc import Iterator

from lab import RUNTIME, Cluster, Image, LabError, Site

from .figure import Figure

COUNTING_SSH = '#!/bin/sh\ntee -a "$0.bytes" | ssh "$@" | tee -a "$0.bytes"\n'


def cost(site: Site, hosts: int) -> tuple[float, float, float]:
    """For each host: the control machine's user and kernel seconds, and the bytes of arguments and results."""
    site = site.copy()
    site.groups["hpc_compute"] = [f"n{number}" for number in range(hosts)]
    site.host_vars = {name: {"ansible_host": "c0"} for name in site.nodes}
    site.config["KillWait"] = hosts
    # Declared, so that the nodes need neither a slurmd nor names that resolve.
    site.vars["openhpc_nodegroups"] = [{"name": "compute", "node_params": {"State": "FUTURE"}}]
    counted = site.cluster.folder / "counting-ssh.bytes"
    counted.write_text("")
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    play = site.fail("--forks=8", timeout=3600)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if len(play.count("failed")) != hosts or play.output.count("\n  cause ") != 1:
        raise LabError(f"{hosts} hosts did not fail with one diagnosis:\n{play.messages[:3000]}")
    user, kernel = after.ru_utime - before.ru_utime, after.ru_stime - before.ru_stime
    return user / hosts, kernel / hosts, counted.stat().st_size / hosts


def measure() -> Iterator[Figure]:
    with Cluster.boot(f"bench{os.getpid()}", Image("bookworm"), ["ctl", "c0"]) as cluster:
        site = Site(cluster, ["c0"])
        site.tasks = [RUNTIME]
        site.vars["openhpc_enable"]["batch"] = False
        site.deploy()
        cluster["c0"].output("mount --bind -o ro /etc/ansible /etc/ansible")
        ssh = cluster.folder / "counting-ssh"
        ssh.write_text(COUNTING_SSH)
        ssh.chmod(0o755)
        site.vars["ansible_ssh_executable"] = str(ssh)
        measures = [("user CPU", "s", 2), ("kernel CPU", "s", 2), ("bytes", "B", 1)]
        for (name, unit, growth), few, many in zip(measures, cost(site, 100), cost(site, 1000), strict=True):
            yield Figure(f"{name} for each of 1,000 hosts; of 100, {few:.2f} {unit}", many, unit, at_most=few * growth)
