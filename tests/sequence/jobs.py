"""The users' jobs: each must live until the test ends it."""

from dataclasses import dataclass
from random import Random

from lab import LabError, Witness, wait_until

from .model import Model

# It ends well when told to, which proves that its processes and their way back to slurmctld have lasted.
SCRIPT = "until [ -e /srv/shared/end-$SLURM_JOB_ID ]; do sleep 0.5; done"
FIELDS = "JobID:|,State:|,RestartCnt:|,PriorityLong:|,NodeList:|"


@dataclass
class Job:
    id: str
    partition: str
    required_node: str = ""
    node: str = ""  # once it runs


class Jobs:
    def __init__(self, witness: Witness) -> None:
        self.witness = witness
        self.alive: list[Job] = []
        self.submitted = self.completed = 0

    def submit(self, model: Model, dice: Random) -> None:
        """A job that runs as soon as it finds a core, or one that waits for tomorrow."""
        partition = dice.choice([name for name in model.partitions if model.nodes_of(name)])
        node = dice.choice(["", *sorted(model.nodes_of(partition))])
        flags = f"-p {partition} --time=600 {node and '-w ' + node} {dice.choice(['', '', '--begin=now+1day'])}"
        self.alive.append(Job(self.witness.submit(flags, SCRIPT), partition, node))
        self.submitted += 1

    def end(self, job: Job) -> None:
        self.witness.controller.output(f"touch /srv/shared/end-{job.id}; scancel --state=PENDING {job.id} || true")
        active = ("PENDING", "RUNNING", "COMPLETING")
        wait_until(lambda: self.witness.job_state(job.id) not in active, f"job {job.id} to end")
        state = self.witness.job_state(job.id)
        if state != "COMPLETED" and (job.node or state != "CANCELLED"):
            raise LabError(f"{job} ended as {state}")
        self.completed += state == "COMPLETED"
        self.alive.remove(job)

    def check(self) -> None:
        """Notes where jobs have started, and fails if one is lost, restarted or held."""
        lines = self.witness.controller.output(f"squeue -ah -t all -O '{FIELDS}'").splitlines()
        records = {fields[0]: fields[1:5] for fields in (line.split("|") for line in lines)}
        for job in self.alive:
            state, restarts, priority, node = records.get(job.id, ["forgotten", "", "", ""])
            waits = state == "PENDING" and not job.node and priority != "0"
            if restarts != "0" or not (waits or state == "RUNNING"):
                raise LabError(f"{job} is lost: {state}, {restarts} restarts, priority {priority}")
            job.node = node
