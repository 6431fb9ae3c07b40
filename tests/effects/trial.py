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
IN_THE_WAY = {Needs.nothing: (), Needs.no_running_jobs: ("running",), Needs.empty_queue: ("running", "pending")}
NODES_BY_RECONFIGURE = "24.11"
PATIENCE = 20
# The hosts come with their packages.
RUNTIME = ({"ansible.builtin.import_role": {"name": "openhpc", "tasks_from": "runtime.yml"}},)


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise LabError(complaint)


class Trial:
    """Controller ctl and node c0, with one running and one pending job. Host c1 joins only to be added and removed."""

    def __init__(self, cluster: Cluster, table: dict[str, Row], *edits: Callable[[Site], object]) -> None:
        self.cluster, self.table = cluster, table
        self.witness = Witness(cluster)
        self.series = self.witness.series()
        self.site = self._first_declaration()
        for edit in edits:
            edit(self.site)
        self.observed: list[str] = []
        self.failures: list[str] = []
        self._prepare_hosts()
        self.site.deploy(tasks=RUNTIME)
        self.jobs: dict[str, str] = {}  # ids by state
        self._submit("running", "-p tuned")
        self._submit("pending")

    def try_settings(self, settings: Sequence[Setting]) -> None:
        """Keys that a reconfigure should settle share a play. Any other has its own, so that none hides behind it."""
        batch: list[Setting] = []
        for setting in settings:
            row = self.table[setting.label]
            if not row.exists_in(self.series) or self.series > setting.until:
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
                state = change.refused_for[0] if change.refused_for else "running"
                self._cancel(state)
                self._submit(state, change.job)
            require(not self._succeeds(change.proof), "the proof holds before the change")
            self._play(change.edit, change.starts[self.series >= NODES_BY_RECONFIGURE], change.refused_for)
            wait_until(lambda: self._succeeds(change.proof), f"`{change.proof}` to succeed", PATIENCE)
            self.observed += [f"change {change.title}", *change.rows]

    def _try_together(self, settings: Sequence[Setting], effect: Effect, needs: Needs) -> None:
        if not settings:
            return
        title = settings[0].label + (f" and {len(settings) - 1} more" if settings[1:] else "")
        print(title, flush=True)
        with self._noting_failure(title):
            before = self._shown()
            self._play(lambda site: [setting.declare(site) for setting in settings], STARTS[effect], IN_THE_WAY[needs])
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

    def _play(self, edit: Callable[[Site], object], starts: Set[tuple[str, str]], refused_for: Sequence[str]) -> None:
        site = self.site.copy()
        edit(site)
        before = self.witness.invocations()
        try:
            for state in refused_for:
                self._expect_refusal(site, self.jobs[state])
                self._cancel(state)
            site.deploy(tasks=RUNTIME)
            self.site = site
            require(self._jobs_are_intact(), "a job did not survive the change")
            started = self.witness.started_since(before)
            require(started == starts, f"systemd started {sorted(started)}, not {sorted(starts)}")
            require(self.witness.serving_nodes() == site.nodes, "the play was green before every node served")
        finally:
            for state in {"running", "pending"} - self.jobs.keys():
                self._submit(state)

    def _expect_refusal(self, site: Site, job: str) -> None:
        before = self.witness.files(), self.witness.invocations()
        result = site.fail(tasks=RUNTIME)
        require(job in result.messages, f"the refusal does not name job {job}:\n{result.messages}")
        require((self.witness.files(), self.witness.invocations()) == before, "the refused play changed a host")
        require(self._jobs_are_intact(), "a job did not survive the refusal")

    def _jobs_are_intact(self) -> bool:
        if any(self.witness.job_state(job) != state.upper() for state, job in self.jobs.items()):
            return False
        return "running" not in self.jobs or any(host.run("pgrep -x sleep").returncode == 0 for host in self.cluster)

    def _shown(self) -> dict[str, str]:
        return {command: self.witness.controller.output(command) for command in set(SHOW.values())}

    def _succeeds(self, command: str) -> bool:
        return self.witness.controller.run(command).returncode == 0

    def _submit(self, state: str, flags: str = "") -> None:
        flags += " --mem=50 --time=600"
        if state == "running":
            self.jobs[state] = self.witness.start_job(flags)
        else:
            self.jobs[state] = self.witness.submit(f"{flags} -p main --begin=now+1day")

    def _cancel(self, state: str) -> None:
        job = self.jobs.pop(state)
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
