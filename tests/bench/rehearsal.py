"""How long a rehearsal takes, on a real controller with real jobs."""

import json
import os
from collections.abc import Iterator

from lab import RUNTIME, Cluster, Host, Image, LabError, Site, Witness, wait_until

from .figure import PROGRAM, Figure, seconds

GROUPS, IN_A_GROUP, JOBS = 100, 100, 50_000
# No connection can be made to it, so slurmctld gives each node up at once.
NOWHERE = "127.255.255.255"
# Keeps the live controller, whose nodes all fail, within the host's cap on threads. The rehearsal must do so by itself.
ONE_BRANCH = "TreeWidth=1"
# sbatch would take longer to read the nodes than to submit.
SUBMIT = f"""
grep -viE '^(Node|Partition)' /etc/slurm/slurm.conf >/srv/client.conf
seq {JOBS} | awk '{{ print "-pg" $1 % {GROUPS}, "--mem=" $1 % 997 + 1 }}' |
  SLURM_CONF=/srv/client.conf xargs -L1 -P3 sh -c 'sbatch -QH -o/dev/null --wrap=true "$@" || exit 255' sh
"""


def rehearse(host: Host) -> None:
    """The whole module call that tries a lower limit: it reads the files and the queue, rehearses, and compares."""
    text = host.output("cat /etc/slurm/slurm.conf").replace(ONE_BRANCH, "") + "\nMaxMemPerNode=1000\n"
    arguments = {"dest": "/etc/slurm/slurm.conf", "content": text, "_ansible_check_mode": True, "_ansible_verbosity": 3}
    answer = host.output(f"{PROGRAM} slurm_conf", json.dumps(arguments), 300)
    if "rehearsed in" not in answer or "not rehearsed" in answer:
        raise LabError(f"nothing was rehearsed: {answer[-2000:]}")


def timed(name: str, host: Host, goal: float) -> Figure:
    """Beside it stands a restart of the live controller, which does much of the same work."""

    def restart() -> None:
        host.output("systemctl reset-failed; systemctl restart slurmctld", "", 300)
        wait_until(lambda: host.run("squeue --noheader --format=%i >/dev/null").returncode == 0, "the queue", 300)

    usual = seconds(restart)
    taken = seconds(lambda: rehearse(host), 5)
    return Figure(f"{name}; {taken / usual:.1f} times a restart and an squeue", taken, "s", at_most=goal)


def measure() -> Iterator[Figure]:
    os.environ.setdefault("SLURMWRIGHT_HOST_MEGABYTES", "4096")
    with Cluster.boot(f"bench{os.getpid()}", Image("bookworm"), ["ctl", "c0", "c1"]) as cluster:
        site, host, witness = Site(cluster, ["c0", "c1"]), cluster["ctl"], Witness(cluster)
        site.config["MaxJobCount"] = 2 * JOBS
        site.deploy(tasks=[RUNTIME])
        for flags in ("-w c0", "-w c1"):
            witness.start_job(flags)
        for _ in range(3):
            witness.submit("--hold --mem=100")
        yield timed("a rehearsal with 2 nodes and 5 jobs", host, 1)

        witness.cancel_all_jobs()
        lines = [host.output("cat /etc/slurm/slurm.conf"), ONE_BRANCH]
        for group in range(GROUPS):
            nodes, addresses = f"r{group:02}n[00-{IN_A_GROUP - 1}]", ",".join([NOWHERE] * IN_A_GROUP)
            lines += [f"NodeName={nodes} NodeAddr={addresses} RealMemory=1000", f"PartitionName=g{group} Nodes={nodes}"]
        host.write("/etc/slurm/slurm.conf", "\n".join([*lines, ""]))
        host.output("systemctl reset-failed; systemctl restart slurmctld")
        host.output(SUBMIT, "", 3600)
        yield timed("a rehearsal with 10,000 nodes and 50,000 jobs", host, 15)
