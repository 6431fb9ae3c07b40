"""The steps: users come and go, the admin edits, and a play runs in full, limited, or until it is killed."""

import math
import os
import time
from collections import Counter
from collections.abc import Callable
from copy import deepcopy
from random import Random

from lab import Cluster, Image, LabError, PlayResult, Witness

from . import oracle
from .jobs import Job, Jobs
from .model import GROUPS, Model, edit

MOST_JOBS = 5
# The hosts come with their packages.
RUNTIME = ({"ansible.builtin.import_role": {"name": "openhpc", "tasks_from": "runtime.yml"}},)


def run_sequence(suite: str, steps: int, seed: int, host_count: int = 3) -> Counter[str]:
    """Returns how often each outcome occurred. Raises LabError or TimeoutError at the first fault."""
    hosts = [f"c{number}" for number in range(host_count - 1)]
    name = f"{os.environ.get('SLURMWRIGHT_PREFIX', os.getpid())}-sequence"
    with Cluster.boot(name, Image(suite), ["ctl", *hosts]) as cluster:
        return Walk(cluster, hosts, seed).take(steps)


class Walk:
    def __init__(self, cluster: Cluster, hosts: list[str], seed: int) -> None:
        self.cluster, self.hosts, self.seed = cluster, hosts, seed
        self.witness = Witness(cluster)
        self.jobs = Jobs(self.witness)
        self.model = Model({hosts[0]: GROUPS[0]}, Random(seed).randbytes(64))
        # The model of the last green full run, then those that partial runs may have applied since.
        self.maybe_live: list[Model] = []
        self.outcomes: Counter[str] = Counter()
        self.play_seconds = 0.0

    def take(self, steps: int) -> Counter[str]:
        self._settle(self.model.site(self.cluster).deploy(tasks=RUNTIME))
        for number in range(1, steps + 1):
            # Dice of its own for each step, so that the timing of one does not change the throws of the next.
            dice = Random(f"{self.seed}/{number}")
            if self._is_settled():
                self._turn_jobs_over(dice)
            edits = [edit(self.model, dice, self.hosts) for _ in range(dice.choice([1, 1, 2, 3]))]
            print(f"step {number}: {', '.join(edits)}", flush=True)
            plays = (self._full_play, self._limited_play, self._killed_play)
            (self._full_play if number == steps else dice.choices(plays, (5, 2, 3))[0])(dice)
        for job in [*self.jobs.alive]:
            self.jobs.end(job)
        self.outcomes.update({"jobs submitted": self.jobs.submitted, "jobs completed": self.jobs.completed})
        return self.outcomes

    def _is_settled(self) -> bool:
        return len(self.maybe_live) == 1

    def _turn_jobs_over(self, dice: Random) -> None:
        self.jobs.check()
        if self.jobs.alive and dice.random() < len(self.jobs.alive) / MOST_JOBS:
            self.jobs.end(dice.choice(self.jobs.alive))
        while len(self.jobs.alive) < 2 or (len(self.jobs.alive) < MOST_JOBS and dice.random() < 0.5):
            self.jobs.submit(self.model, dice)

    def _full_play(self, dice: Random) -> None:
        doomed = []
        if self._is_settled():
            self.jobs.check()
            doomed = [job for job in self.jobs.alive if oracle.would_lose(job, self.maybe_live[0], self.model)]
        result = self._play()
        if result.rc == 0 and doomed:
            raise LabError(f"the play was green in spite of {doomed}:\n{result.output}")
        if result.rc and self._is_settled() and dice.random() < 0.4:
            self._count("edit withdrawn")
            self.model = deepcopy(self.maybe_live[0])
            return
        while result.rc:
            # A job that was waiting for a core may take the place of the one that ends.
            while obstacles := self._obstacles():
                self.jobs.end(obstacles[0])
            result = self._play()
        self._settle(result)
        if dice.random() < 0.25:
            self._rerun()

    def _limited_play(self, dice: Random) -> None:
        node = dice.choice(sorted(self.model.group_of))
        limit = dice.choice(["ctl", node, f"ctl,{node}"])
        print(f"  --limit {limit}", flush=True)
        if self._play(limit).rc == 0:
            self._count("limited run green")
        self.maybe_live.append(deepcopy(self.model))

    def _killed_play(self, dice: Random) -> None:
        """Most of a play writes nothing, so the fuse is lit by the controller's first write."""
        written = self.cluster["ctl"].root / "etc/slurm/slurm.conf"
        old_text, fuse = written.read_text(), dice.random() ** 2 * self.play_seconds / 2
        deadline = math.inf

        def is_due() -> bool:
            nonlocal deadline
            if deadline == math.inf and written.read_text() != old_text:
                deadline = time.monotonic() + fuse
            return time.monotonic() > deadline

        if (result := self._play(kill_when=is_due)).rc == 0:
            self._settle(result)
        else:
            self.maybe_live.append(deepcopy(self.model))

    def _play(self, limit: str = "", kill_when: Callable[[], bool] | None = None) -> PlayResult:
        """Fails unless the play is green, killed, or rightly refused."""
        files = self.witness.files()
        flags = [f"--limit={limit}"] if limit else []
        result = self.model.site(self.cluster).play(*flags, tasks=RUNTIME, kill_when=kill_when)
        if result.rc is None:
            self._count("killed after a write")
            return result
        try:
            self.jobs.check()
            if result.rc:
                self._judge_refusal(result, limit, files)
        except LabError as error:
            raise LabError(f"{error}\n{result.output}") from None
        return result

    def _judge_refusal(self, result: PlayResult, limit: str, files: dict[str, str]) -> None:
        names_a_job = any(job.id in result.messages for job in self._obstacles())
        series = self.witness.series()
        lacks_hosts = limit and any(oracle.needs_more_hosts(old, self.model, series) for old in self.maybe_live)
        if not names_a_job and not lacks_hosts:
            raise LabError("the play failed, though no job or missing host stood in its way")
        # After a kill, a module that the play had started may still be writing.
        if self._is_settled() and files != self.witness.files():
            raise LabError("the refused play changed a file")
        self._count("refused for a job" if names_a_job else "refused for its limit")

    def _obstacles(self) -> list[Job]:
        self.jobs.check()
        return oracle.in_the_way(self.jobs.alive, self.maybe_live, self.model)

    def _settle(self, result: PlayResult) -> None:
        if differences := oracle.differences(self.witness, self.model):
            raise LabError("\n".join(["the cluster differs after a green run:", *differences, result.output]))
        self.play_seconds = result.seconds
        self.maybe_live = [deepcopy(self.model)]
        self._count("full run green")

    def _rerun(self) -> None:
        before = self.witness.files(), self.witness.invocations()
        result = self.model.site(self.cluster).deploy(tasks=RUNTIME)
        if result.changed or before != (self.witness.files(), self.witness.invocations()):
            raise LabError(f"a second run changed something:\n{result.output}")
        self._count("rerun unchanged")

    def _count(self, outcome: str) -> None:
        print(f"  {outcome}", flush=True)
        self.outcomes[outcome] += 1
