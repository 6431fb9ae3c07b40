"""Four plays on eight hosts, against stackhpc.openhpc and against the least that Ansible can do."""

import os
from collections.abc import Iterator
from pathlib import Path

from lab import CHECKOUT, RUNTIME, Cluster, Image, LabError, Site, Witness, wait_until

from .figure import ROUNDS, Figure, median_ratio, seconds

NODES = [f"c{number}" for number in range(6)]
# Upstream knows no other layout.
AS_ENTERPRISE_LINUX = "[Unit]\nConditionPathExists=\n[Service]\nEnvironmentFile=-/etc/sysconfig/slurmd\n"
WITH_FACTS = {"gather_facts": True}


def race(role: Path) -> dict[str, float]:
    """Wall seconds by play, on hosts of its own."""
    with Cluster.boot(f"bench{os.getpid()}", Image("bookworm"), ["ctl", *NODES, "new"]) as cluster:
        for host in cluster:
            host.write("/etc/systemd/system/slurmd.service.d/el.conf", AS_ENTERPRISE_LINUX)
            host.output("install /bin/true /etc/slurm/slurm.epilog.clean; mkdir /etc/sysconfig")
            host.output("systemctl daemon-reload")
        site = Site(cluster, NODES)
        # Ansible compresses by default, which the lab's own options for ssh leave out.
        site.vars["ansible_ssh_args"] = f"-C -F {cluster.ssh_config}"
        (cluster.folder / "openhpc").symlink_to(role)
        site.environment["ANSIBLE_ROLES_PATH"] = str(cluster.folder)

        def play() -> None:
            site.deploy(tasks=[RUNTIME], keywords=WITH_FACTS, timeout=900)

        times = {"deploy": seconds(play, 1), "rerun": seconds(play, 1)}
        times["floor"] = seconds(lambda: site.deploy(tasks=[{"ping": {}}], keywords=WITH_FACTS), 1)
        site.config["KillWait"] = 47
        times["one changed parameter"] = seconds(play, 1)
        site.nodes.append("new")
        times["one added node"] = seconds(play, 1)
        witness = Witness(cluster)
        wait_until(lambda: witness.serving_nodes() == site.nodes, "every node to serve")
        if witness.live("KillWait") != "47 sec":
            raise LabError(f"{role} did not make the change")
        return times


def measure(upstream: Path) -> Iterator[Figure]:
    rounds = [(race(upstream), race(CHECKOUT / "roles/openhpc")) for _ in range(ROUNDS)]
    for play in ("deploy", "rerun", "one changed parameter", "one added node"):
        ratio, times = median_ratio([(theirs[play], ours[play]) for theirs, ours in rounds])
        yield Figure(f"{play}, upstream's time over ours: {times}", ratio, "x", at_least=7)
    ratio, times = median_ratio([(ours["rerun"], ours["floor"]) for _, ours in rounds])
    yield Figure(f"our rerun over facts and a ping: {times}", ratio, "x", at_most=1)
