"""Users' jobs that wait until they are told to go on, then start a step and end. Only Slurm judges them."""

import itertools
import re
import shlex
import time
from collections.abc import Sequence
from dataclasses import dataclass

from .system import CHECKOUT, LabError, wait_until
from .witness import Witness

FOLDER = "/srv/shared/jobs.d"
ACTIVE = ("PENDING", "RUNNING", "SUSPENDED", "COMPLETING", "CONFIGURING")
FIELDS = "Name:|,JobID:|,State:|,RestartCnt:|,Reason:|"
# How long a cluster may show no progress before what is left counts as stuck. Its scheduler runs every few seconds.
SILENCE = 10
END_RESERVATIONS = "scontrol -o show reservations | grep -o '^ReservationName=[^ ]*' | xargs -rn1 scontrol delete"
NUMBERS = itertools.count(1)


@dataclass(frozen=True)
class JobKind:
    title: str
    flags: str = ""
    command: str = "sbatch"  # or srun, or salloc
    user: str = "root"
    state: str = "RUNNING"  # that it comes to by itself

    def __str__(self) -> str:
        return f"{self.title} job of {self.user} ({self.command} {self.flags.strip()})"


@dataclass(frozen=True)
class Record:
    id: str
    state: str
    restarts: str
    reason: str


class Jobs:
    def __init__(self, witness: Witness) -> None:
        self.cluster = witness.cluster
        self.controller = witness.controller
        self.folder = witness.cluster.shared / "jobs.d"
        self.folder.mkdir(exist_ok=True)
        self.folder.chmod(0o1777)
        self.alive: dict[str, JobKind] = {}  # by the job's name

    def submit(self, kinds: Sequence[JobKind]) -> list[str]:
        """Returns their names once each is in its state. `$last` in the flags is the id of the batch job before."""
        named = {f"job{next(NUMBERS)}": kind for kind in kinds}
        self.controller.output("sh -e", "\n".join(_submission(name, kind) for name, kind in named.items()))
        self.alive |= named

        def has_arrived() -> bool:
            records = self.records()
            states = {name: {record.state for record in records.get(name, [])} for name in named}
            return all(kind.state in states[name] and self._node_agrees(name) for name, kind in named.items())

        try:
            wait_until(has_arrived, "the jobs to take their places", 30)
        except TimeoutError as error:
            raise LabError(f"{error}: {named} {self.records()}") from None
        return [*named]

    def _node_agrees(self, name: str) -> bool:
        """slurmctld reports a state before the node has brought it about."""
        if self.alive[name].state == "RUNNING":
            return (self.folder / f"{name}.began").exists()
        if self.alive[name].state != "SUSPENDED":
            return True
        # The job runs on for two seconds. An srun that it starts in those is refused, and is slow to ask again.
        job, node = self.controller.output(f"squeue -h --name={name} -o '%A %B'").split()
        listed = self.cluster[node].run(f"scontrol listpids {job} | awk 'NR > 1 {{ print $1 }}' | xargs -r ps -o s=")
        return "T" in listed.stdout.split()

    def records(self) -> dict[str, list[Record]]:
        """By the job's name. An array has several."""
        found: dict[str, list[Record]] = {}
        for line in self.controller.output(f"squeue -ah -t all -O '{FIELDS}'").splitlines():
            name, *cells = line.split("|")
            found.setdefault(name, []).append(Record(*cells[:4]))
        return found

    def id_of(self, name: str) -> str:
        return self.records()[name][0].id

    def harmed(self) -> list[str]:
        """Each job that has ended otherwise than well, or has been started again."""
        records = self.records()
        return [
            f"{kind}: {record}"
            for name, kind in self.alive.items()
            for record in records.get(name, [Record("", "forgotten", "", "")])
            if record.restarts != "0" or record.state not in (*ACTIVE, "COMPLETED")
        ]

    def cancel(self, name: str) -> None:
        self.controller.output(f"scancel --name={name}")
        wait_until(lambda: all(each.state not in ACTIVE for each in self.records()[name]), f"{name} to end")
        del self.alive[name]

    def finish(self, names: Sequence[str] = (), silence: float = SILENCE) -> list[str]:
        """Lets these jobs, or all, go on. Returns each that does not complete, or not exactly once."""
        names = [*(names or self.alive)]
        for name in names:
            (self.folder / f"{name}.go").touch()
        if not (faults := self.harmed()):
            self._release(names)
            faults = self._await_end(names, silence)
        for name in names:
            del self.alive[name]
        return faults

    def _release(self, names: Sequence[str]) -> None:
        """Takes back what the users and the admin did to hold them. That is all the help that they get."""
        records = self.records()
        verbs = {"--hold": "release ", "--begin": "update starttime=now jobid="}
        lines = [
            f"scontrol {verb}{record.id}"
            for name in names
            for record in records[name]
            for flag, verb in verbs.items()
            if flag in self.alive[name].flags and record.reason != "BadConstraints"
        ]
        self.controller.run("\n".join(lines))

    def _await_end(self, names: Sequence[str], silence: float) -> list[str]:
        progress: list[tuple[str, str]] = []
        since = time.monotonic()
        while not (faults := self.harmed()):
            records = self.records()
            open_names = [name for name in names if any(each.state != "COMPLETED" for each in records[name])]
            open_names += [name for name in names if self._lacks_exit_status(name)]
            if not open_names:
                return self._wrong_endings(names)
            if not any("--reservation" in self.alive[name].flags for name in open_names):
                self.controller.run(END_RESERVATIONS)
            left = {each: name for name in open_names for each in records[name]}
            # Jobs that only take turns get nowhere.
            now = [(each.id, each.state.replace("SUSPENDED", "RUNNING")) for each in left]
            if sorted(now) != progress:
                since, progress = time.monotonic(), sorted(now)
            elif time.monotonic() - since > silence:
                stuck = sorted(left, key=lambda each: each.state == "COMPLETED")
                return [f"{self.alive[left[each]]}: {each}" for each in stuck]
            time.sleep(0.3)
        return faults

    def _lacks_exit_status(self, name: str) -> bool:
        status = self.folder / f"{name}.status"
        return self.alive[name].command != "sbatch" and not (status.exists() and status.read_text())

    def _wrong_endings(self, names: Sequence[str]) -> list[str]:
        faults = []
        for name in names:
            kind, began = self.alive[name], (self.folder / f"{name}.began").read_text().split()
            if len(began) != len(set(began)):
                faults.append(f"{kind}: began twice")
            if kind.command != "sbatch" and (self.folder / f"{name}.status").read_text().strip() != "0":
                faults.append(f"{kind}: {(self.folder / f'{name}.out').read_text()}")
        return faults

    def output_of_all(self) -> str:
        return "".join(f"{path.stem}: {text}" for path in self.folder.glob("*.out") if (text := path.read_text()))


def job_fields() -> list[str]:
    """The columns that the product asks squeue for."""
    source = (CHECKOUT / "modules/slurm/queue.cpp").read_text()
    return re.findall(r'"([\w-]+)"', source.partition("job_fields =")[2].partition(";")[0])


def _submission(name: str, kind: JobKind) -> str:
    base = f"{FOLDER}/{name}"
    script = f"echo $SLURM_JOB_ID >>{base}.began; until [ -e {base}.go ]; do sleep 0.5; done"
    user = f"setpriv --reuid={kind.user} --regid={kind.user} --init-groups"
    command = f"{user} {kind.command} --job-name={name} {kind.flags}"
    if kind.command == "sbatch":
        return f"last=$({command} --parsable --output={base}.out --wrap={shlex.quote(script + '; srun true')})"
    task = shlex.quote(script if kind.command == "srun" else script + "; srun true")
    return (
        f"setsid sh -c {shlex.quote(f'{command} sh -c {task}; echo $? >{base}.status')} </dev/null >{base}.out 2>&1 &"
    )
