"""What the scenarios of the playbook maintain share."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from lab import RUNTIME, PlayResult, Site, Witness, wait_until

NODES = ["c0", "c1", "ctl"]
# One line for each turn: the host, the jobs that Slurm has on its node, and the drained nodes.
NOTE_TURN = {
    "name": "Note the turn",
    "ansible.builtin.shell": "echo {{ inventory_hostname }}:$(squeue -ah -w $(hostname) -o %i):"
    "$(sinfo -ahN -t drain -o %N) >>/srv/shared/turns",
}


class Maintenance:
    """Runs the playbook with none of the role's variables."""

    def __init__(self, site: Site, folder: Path) -> None:
        self.site = site.copy()
        self.site.vars.clear()
        self.file = folder / "patch.yml"
        self.log = site.cluster.shared / "turns"
        self.set_tasks(NOTE_TURN)

    def set_tasks(self, *tasks: dict[str, Any]) -> None:
        self.file.write_text(json.dumps(tasks))

    def play(self, *flags: str, kill_when: Any = None, **variables: Any) -> PlayResult:
        given = {f"maintain_{name}": value for name, value in {"tasks": str(self.file), **variables}.items()}
        self.site.vars["maintain_gather_facts"] = False  # it takes a second on each node
        return self.site.play(*flags, "-e", json.dumps(given), playbook="slurmwright.hpc.maintain", kill_when=kill_when)

    def turns(self) -> list[list[str]]:
        return [line.split(":") for line in self.log.read_text().splitlines()] if self.log.exists() else []

    def order(self) -> list[str]:
        """The hosts that have had a turn, none of them under a job or in service."""
        assert [turn for turn in self.turns() if turn[1] or not turn[2]] == []
        return [turn[0] for turn in self.turns()]


@pytest.fixture(scope="session")
def three_nodes(site: Site) -> None:
    def add_controller(site: Site) -> None:
        site.tasks = [RUNTIME]
        site.groups["hpc_compute"] = [*NODES]
        site.vars["openhpc_enable"]["batch"] = True
        site.config["ReturnToService"] = 0  # so that Slurm brings back no node by itself

    site.ensure(add_controller)


@pytest.fixture
def maintenance(site: Site, witness: Witness, three_nodes: None, tmp_path: Path) -> Iterator[Maintenance]:
    yield (maintenance := Maintenance(site, tmp_path))
    witness.cancel_all_jobs()
    witness.controller.run("rm /var/lib/slurmwright/maintenance.json")
    witness.controller.run("sinfo -hR -o %n | xargs -I{} scontrol update NodeName={} State=RESUME")
    maintenance.log.unlink(missing_ok=True)
    wait_until(lambda: witness.serving_nodes() == NODES, "every node to serve again")
