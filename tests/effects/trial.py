"""Makes changes through the role under jobs, and judges them by asking Slurm and systemd."""

from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import contextmanager

from lab import Cluster, LabError, Site, Witness, wait_until

from .changes import CONTROLLER, NODE, NOTHING, Change
from .settings import HOOKS, SHOW, Setting
from .table import Effect, Needs, Row

STARTS = {
    Effect.reconfigure: NOTHING,
    Effect.restart_controller: CONTROLLER,
    Effect.restart_all: CONTROLLER | NODE,
    Effect.stop_all: CONTROLLER | NODE,
}
NODES_BY_RECONFIGURE = "24.11"
PATIENCE = 20


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise LabError(complaint)


class Trial:
    """Controller ctl and node c0, with one running and one pending job. Host c1 joins only to be added and removed."""

    def __init__(self, cluster: Cluster, table: dict[str, Row]) -> None:
        self.cluster, self.table = cluster, table
        self.witness = Witness(cluster)
        self.series = self.witness.series()
        self.site = self._first_declaration()
        self.observed: list[str] = []
        self.failures: list[str] = []
        self._prepare_hosts()
        self.site.deploy()
        self.running = self._start_job("-p tuned")
        self.pending = self._queue_job()

    def try_settings(self, settings: Sequence[Setting]) -> None:
        """Keys that a reconfigure should settle share a play. Any other has its own, so that none hides behind it."""
        batch: list[Setting] = []
        for setting in settings:
            row = self.table[setting.label]
            if not row.exists_in(self.series):
                continue
            if (row.effect(self.series), row.needs(self.series)) != (Effect.reconfigure, Needs.nothing):
                self._try_together([setting], row.effect(self.series), row.needs(self.series))
            else:
                batch.append(setting)
        self._try_together(batch, Effect.reconfigure, Needs.nothing)

    def try_change(self, change: Change) -> None:
        print(change.title, flush=True)
        with self._noting_failure(change.title):
            if change.job:
                self._cancel(self.running)
                self.running = self._start_job(change.job)
            require(not self._succeeds(change.proof), "the proof holds before the change")
            self._play(change.edit, change.starts[self.series >= NODES_BY_RECONFIGURE], change.needs)
            wait_until(lambda: self._succeeds(change.proof), f"`{change.proof}` to succeed", PATIENCE)
            self.observed += [f"change {change.title}", *change.rows]

    def _try_together(self, settings: Sequence[Setting], effect: Effect, needs: Needs) -> None:
        if not settings:
            return
        title = settings[0].label + (f" and {len(settings) - 1} more" if settings[1:] else "")
        print(title, flush=True)
        with self._noting_failure(title):
            before = self._shown()
            self._play(lambda site: [setting.declare(site) for setting in settings], STARTS[effect], needs)
            after = self._shown()
            cached = self.cluster["c0"].output("cat /run/slurm/conf/slurm.conf") + "\n"
            for setting in settings:
                with self._noting_failure(setting.label):
                    self._check_live(setting, before[SHOW[setting.scope]], after[SHOW[setting.scope]], cached)

    def _check_live(self, setting: Setting, before: str, after: str, cached: str) -> None:
        require(not setting.is_shown(before), "the value was live before the change")
        nearest = [line for line in after.splitlines() if setting.key.lower() in line.lower()]
        require(setting.is_shown(after), f"the controller does not show {setting.value}: {nearest}")
        require(setting.is_written(cached), f"the node's copy of the configuration lacks {setting.value}")
        if setting.proof:
            wait_until(lambda: self._succeeds(setting.proof), f"`{setting.proof}` to succeed", PATIENCE)
        self.observed.append(setting.label)

    def _play(self, edit: Callable[[Site], object], starts: Set[tuple[str, str]], needs: Needs) -> None:
        site = self.site.copy()
        edit(site)
        before = self.witness.invocations()
        try:
            if needs != Needs.nothing:
                self._expect_refusal(site, self.running)
                require(self._jobs_are_intact(), "a job did not survive the refusal")
                self._cancel(self.running)
                self.running = ""
            if needs == Needs.empty_queue:
                self._expect_refusal(site, self.pending)
                self._cancel(self.pending)
                self.pending = ""
            site.deploy()
            self.site = site
            require(self._jobs_are_intact(), "a job did not survive the change")
            started = self.witness.started_since(before)
            require(started == starts, f"systemd started {sorted(started)}, not {sorted(starts)}")
            require(self.witness.serving_nodes() == site.nodes, f"nodes are {self.witness.node_states()}")
        finally:
            self.running = self.running or self._start_job()
            self.pending = self.pending or self._queue_job()

    def _expect_refusal(self, site: Site, job: str) -> None:
        before = self.witness.files(), self.witness.invocations()
        result = site.fail()
        require(job in result.messages, f"the refusal does not name job {job}:\n{result.messages}")
        require((self.witness.files(), self.witness.invocations()) == before, "the refused play changed a host")

    def _jobs_are_intact(self) -> bool:
        jobs = {self.running: "RUNNING", self.pending: "PENDING"}
        if any(job and self.witness.job_state(job) != state for job, state in jobs.items()):
            return False
        return not self.running or any(host.run("pgrep -x sleep").returncode == 0 for host in self.cluster)

    def _shown(self) -> dict[str, str]:
        return {command: self.witness.controller.output(command) for command in set(SHOW.values())}

    def _succeeds(self, command: str) -> bool:
        return self.witness.controller.run(command).returncode == 0

    def _start_job(self, flags: str = "") -> str:
        return self.witness.start_job(f"--mem=50 --time=600 {flags}")

    def _queue_job(self) -> str:
        return self.witness.submit("--mem=50 --time=600 -p main --begin=now+1day")

    def _cancel(self, job: str) -> None:
        self.witness.controller.output(f"scancel {job}")
        wait_until(lambda: job not in self.witness.controller.output("squeue -ah -o %A"), f"job {job} to end")

    @contextmanager
    def _noting_failure(self, title: str) -> Iterator[None]:
        try:
            yield
        except (LabError, TimeoutError) as error:
            self.failures.append(title)
            print(f"FAILED {title}: {error}", flush=True)

    def _first_declaration(self) -> Site:
        site = Site(self.cluster, ["c0"])
        # Declared hardware keeps the cases the same on any machine.
        site.config.update(SlurmdParameters="config_overrides", PriorityType="priority/basic")
        site.vars["openhpc_nodegroups"] = [
            {"name": "compute", "node_params": {"Sockets": 1, "CoresPerSocket": 2, "ThreadsPerCore": 1}},
            {"name": "spare"},
        ]
        site.vars["openhpc_partitions"] = [
            {"name": "main", "nodegroups": ["compute"], "partition_params": {"DisableRootJobs": "NO"}},
            {"name": "tuned", "nodegroups": ["compute"], "default": "NO", "partition_params": {}},
        ]
        return site

    def _prepare_hosts(self) -> None:
        for hook in HOOKS:
            program = self.cluster.shared / hook.key
            program.write_text(f"#!/bin/sh\ntouch {hook.value}.ran\n")
            program.chmod(0o755)
        self.cluster["c0"].output("ln -s /dev/full /dev/gpu0 && ln -s /dev/zero /dev/gpu1")
