"""Asks Slurm and systemd about a test cluster, so that no test has to take the product's word."""

import shlex
from collections.abc import Callable

from .cluster import Cluster
from .system import wait_until

DAEMONS = ("munge", "slurmdbd", "slurmctld", "slurmd", "sackd", "slurmrestd")
SERVING = {"idle", "mixed", "allocated"}


class Witness:
    def __init__(self, cluster: Cluster, controller: str = "ctl") -> None:
        self.cluster = cluster
        self.controller = cluster[controller]

    def series(self) -> str:
        """The installed Slurm's release series, such as 24.11."""
        return ".".join(self.controller.output("slurmd -V").split()[-1].split(".")[:2])

    def live(self, key: str) -> str:
        """A parameter's value in the running controller, as `scontrol show config` spells it."""
        lines = (line.partition("=") for line in self.controller.output("scontrol show config").splitlines())
        return {name.strip().lower(): value.strip() for name, _, value in lines}[key.lower()]

    def node_states(self) -> dict[str, str]:
        """The state of each node that is in a partition."""
        return dict(line.split() for line in self.controller.output("sinfo -ahN -o '%N %T'").splitlines())

    def serving_nodes(self) -> list[str]:
        return sorted(node for node, state in self.node_states().items() if state in SERVING)

    def reason(self, node: str) -> str:
        return self.controller.output(f"sinfo -ahN -n {node} -o %E").splitlines()[0]

    def partitions(self) -> dict[str, str]:
        """Each partition's nodes, as a hostlist."""
        lines = (line.partition(" ") for line in self.controller.output("sinfo -ah -o '%R %N'").splitlines())
        return {name: nodes for name, _, nodes in lines}

    def run_on(self, *nodes: str, origin: str | None = None, flags: str = "") -> list[str]:
        """Runs one job step across these nodes and returns the names that they answer with."""
        host = self.cluster[origin] if origin else self.controller
        return sorted(host.output(f"srun --immediate=40 -N{len(nodes)} -w {','.join(nodes)} {flags} hostname").split())

    def submit(self, flags: str = "", script: str = "sleep 3600") -> str:
        return self.controller.output(f"sbatch --parsable -o /dev/null {flags} --wrap {shlex.quote(script)}")

    def start_job(self, flags: str = "", script: str = "sleep 3600") -> str:
        """Submits a job and waits until its script runs."""
        job = self.submit(flags, f"touch /srv/shared/started-$SLURM_JOB_ID; {script}")
        marker = self.cluster.shared / f"started-{job}"
        wait_until(marker.exists, f"job {job} to start")
        marker.unlink()
        return job

    def job_state(self, job: str) -> str:
        """Slurm's word for the state; REQUEUED if the job has ever been restarted, and UNKNOWN if it is forgotten."""
        fields = self.controller.output("squeue -ah -t all -O JobID,State,RestartCnt").split()
        jobs = {fields[at]: fields[at + 1 : at + 3] for at in range(0, len(fields), 3)}
        state, restarts = jobs.get(job, ["UNKNOWN", "0"])
        return state if restarts == "0" else "REQUEUED"

    def cancel_all_jobs(self) -> None:
        self.controller.output("squeue -ah -o %A | xargs -r scancel")
        wait_until(lambda: not self.controller.output("squeue -ah"), "the queue to empty")

    def unit_state(self, host: str, unit: str) -> str:
        return self.cluster[host].output(f"systemctl show --value -p ActiveState {unit}")

    def invocations(self) -> dict[tuple[str, str], str]:
        """An id for each (host, daemon) that systemd replaces at every start, but not at a reconfigure."""
        found = {}
        for host in self.cluster:
            for block in host.output(f"systemctl show -p Id,InvocationID {' '.join(DAEMONS)}").split("\n\n"):
                unit = dict(line.split("=") for line in block.splitlines())
                found[host.name, unit["Id"].removesuffix(".service")] = unit.get("InvocationID", "")
        return found

    def started_since(self, before: dict[tuple[str, str], str]) -> set[tuple[str, str]]:
        """The (host, daemon) pairs that systemd has started since `invocations` returned `before`."""
        return {daemon for daemon, now in self.invocations().items() if now and now != before[daemon]}

    def start_time(self, host: str, unit: str) -> int:
        """When systemd last began to start a unit, on a clock that all hosts share."""
        return int(self.cluster[host].output(f"systemctl show --value -p InactiveExitTimestampMonotonic {unit}"))

    def start_count(self, host: str, unit: str) -> int:
        """How often systemd has tried to start a unit since the host booted."""
        journal = f"journalctl -b -o cat --output-fields=INVOCATION_ID _PID=1 UNIT={unit}.service"
        return len(set(self.cluster[host].output(journal).split()))

    def follow_journal(self, host: str, unit: str) -> Callable[[], str]:
        """A function that returns what a unit has logged from now on, and systemd about it."""
        now = self.cluster[host].output("journalctl --sync; date +%s.%6N")
        return lambda: self.cluster[host].output(f"journalctl --sync; journalctl -o cat -u {unit} --since=@{now}")

    def files(self) -> dict[str, str]:
        """For each host, the inode, owner, mode and change time of every file that configures a daemon."""
        places = "/etc/slurm /etc/munge /etc/default /etc/sysconfig /etc/systemd/system"
        listing = f"find {places} ! -type d -printf '%p %i %u %m %C@\\n' 2>/dev/null | sort"
        return {host.name: host.output(listing) for host in self.cluster}
