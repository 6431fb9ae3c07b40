"""A round fills the queue, takes some steps, and lets every job finish. Some refused changes are then forced."""

import math
import os
import re
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random

from effects.table import read_table
from lab import Cluster, Image, Jobs, LabError, PlayResult, Site, Witness

from .edits import Editor
from .oracle import differences
from .site import HOSTS, fill_queue, prepare

STEPS_IN_A_ROUND = 10
# An srun that asks for its step just as the gang scheduler suspends its job asks again after up to 310 seconds.
LONGEST_SILENCE = 400
FOR_JOBS, FOR_THE_START = "refused for jobs", "refused for a failed start"
# Leaves the hosts with their packages and their database, and nothing that a daemon or a job has made.
WIPE = """
systemctl kill --signal=KILL slurmctld slurmd; systemctl stop slurmctld slurmd slurmdbd; systemctl reset-failed
pkill -KILL slurmstepd; pkill -KILL -u ada; pkill -KILL -u bob
rm -rf /var/spool/slurmctld /var/spool/slurmd /var/spool/moved /var/spool/state /var/lib/slurmwright /etc/slurm/*.conf
"""


@dataclass
class Tally:
    counts: Counter[str] = field(default_factory=Counter)
    keys: set[str] = field(default_factory=set)
    findings: list[str] = field(default_factory=list)
    needless: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Refusal:
    edits: str
    outcome: str
    before: Site
    after: Site


def hunt(suite: str, steps: int, seed: int, first_round: int = 1, forced_share: float = 0) -> Tally:
    name = f"{os.environ.get('SLURMWRIGHT_PREFIX', os.getpid())}-sequence"
    with Cluster.boot(name, Image(suite), HOSTS) as cluster:
        hunter = Hunter(cluster, forced_share)
        for number, done in enumerate(range(0, steps, STEPS_IN_A_ROUND), first_round):
            hunter.take_round(f"{seed}/{number}", min(STEPS_IN_A_ROUND, steps - done))
        hunter.tally.keys = hunter.editor.drawn
        return hunter.tally


class Hunter:
    def __init__(self, cluster: Cluster, forced_share: float) -> None:
        self.cluster, self.forced_share = cluster, forced_share
        self.witness = Witness(cluster)
        self.editor = Editor(read_table(), self.witness.series())
        self.first_site = prepare(cluster)
        self.tally = Tally()

    def take_round(self, seed: str, steps: int) -> None:
        print(f"round {seed}", flush=True)
        jobs = self._start_afresh(seed)
        site, refusals, applied = self.first_site, [], []
        try:
            for number in range(steps):
                # Dice of its own for each step, so that the timing of one does not change the throws of the next.
                dice, draft = Random(f"{seed}/{number}"), site.copy()
                edits = ", ".join(self.editor.edit(draft, dice) for _ in range(dice.choice([1, 2, 2, 3])))
                outcome = self._take_step(site, draft, dice)
                self._count(f"steps {outcome}", edits)
                if outcome == "applied":
                    site = draft
                    applied.append(edits)
                elif outcome in (FOR_JOBS, FOR_THE_START) and dice.random() < self.forced_share:
                    refusals.append(Refusal(edits, outcome, site, draft))
                if harmed := jobs.harmed():
                    raise LabError("\n".join([f"{edits} ({outcome})", *harmed]))
            count = len(jobs.alive)
            if faults := jobs.finish(silence=LONGEST_SILENCE):
                nodes = self.witness.controller.output("sinfo -aN -o '%N %t %C %E'")
                raise LabError("\n".join([*applied, *faults, nodes, jobs.output_of_all()]))
            self.tally.counts["jobs completed"] += count
        except LabError as error:
            self.tally.findings.append(f"FOUND in round {seed}: {error}")
            print(self.tally.findings[-1], flush=True)
        for refusal in refusals:
            self._force(seed, refusal)

    def _start_afresh(self, seed: str) -> Jobs:
        """A new cluster, with the same jobs for the same seed."""
        for host in self.cluster:
            host.run(WIPE)
        self.cluster["ctl"].output("rm -rf /srv/shared/jobs.d")
        self.first_site.deploy()
        jobs = Jobs(self.witness)
        fill_queue(jobs, Random(seed))
        return jobs

    def _take_step(self, site: Site, draft: Site, dice: Random) -> str:
        """One play in ten is first run on some hosts only, or killed."""
        throw, was_partial = dice.random(), True
        if throw < 0.05:
            draft.play(f"--limit={dice.choice(['ctl', 'c0', 'ctl,c1'])}")
        elif throw < 0.1:
            draft.play(kill_when=self._fuse(dice))
        else:
            was_partial = False
        self.tally.counts["plays limited or killed"] += was_partial
        result = draft.play()
        if result.rc == 0:
            if found := differences(self.witness, draft):
                raise LabError("\n".join(["the cluster differs after a green run:", *found, result.output]))
            if re.search("not rehearsed|differs from its files", result.messages):
                raise LabError(f"a warning without cause:\n{result.messages}")
            return "applied"
        print(f"    {_gist(result)}", flush=True)
        if (was_partial or result.changed) and "Nothing was changed" not in result.messages:
            site.play()  # as an admin would, who takes the edit back
        refusals = {FOR_JOBS: r"Refused: .* would lose", FOR_THE_START: "If only the sandbox is the cause"}
        return next((name for name, words in refusals.items() if re.search(words, result.messages)), "turned down")

    def _fuse(self, dice: Random) -> Callable[[], bool]:
        """Most of a play writes nothing, so the fuse is lit by the controller's first write."""
        written = self.cluster["ctl"].root / "etc/slurm/slurm.conf"
        old_text, delay, deadline = written.read_text(), dice.random() ** 2 * 2, math.inf

        def is_due() -> bool:
            nonlocal deadline
            if deadline == math.inf and written.read_text() != old_text:
                deadline = time.monotonic() + delay
            return time.monotonic() > deadline

        return is_due

    def _force(self, seed: str, refusal: Refusal) -> None:
        """The refusal was needless if the change goes through and every job completes all the same."""
        jobs = self._start_afresh(seed)
        if refusal.before is not self.first_site and refusal.before.play().rc:
            self._count("forced changes that could not be set up", refusal.edits)
            return
        result = refusal.after.play("--extra-vars=openhpc_on_busy=force")
        try:
            faults = self._start_faults(result) if refusal.outcome == FOR_THE_START else jobs.finish()
        except LabError as error:
            faults = [str(error)]
        if not faults and result.rc:
            self._count("forced changes that failed anyway", f"{refusal.edits}: {_gist(result)}")
            return
        self._count(
            f"forced after being {refusal.outcome}", f"{refusal.edits}: {faults[0][:200] if faults else 'NEEDLESS'}"
        )
        if not faults:
            self.tally.needless.append(f"needless in round {seed}: {refusal.edits}: {_gist(result)}")

    def _start_faults(self, forced: PlayResult) -> list[str]:
        """Before 23.11 a reconfigure can pass with files on which slurmctld would never start again."""
        if forced.rc:
            return [_gist(forced)]
        self.witness.controller.output("systemctl reset-failed; systemctl restart slurmctld && squeue")
        return []

    def _count(self, outcome: str, detail: str) -> None:
        print(f"  {outcome}: {detail}", flush=True)
        self.tally.counts[outcome] += 1


def _gist(result: PlayResult) -> str:
    lines = re.findall(r"(?m)^(?:Refused: |at risk: |  cause +|  now +).*", result.messages)
    lines = lines or re.findall(r"(?m)^\[ERROR\]: .*", result.messages)
    return " | ".join(dict.fromkeys(line[:220] for line in lines[:3]))
