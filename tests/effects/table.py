"""The product's parameter table, read by compiling it."""

import tempfile
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from lab import CHECKOUT
from lab.system import execute

# In the order of modules/slurm/parameter.hpp.
Scope = Enum("Scope", "slurm node partition cgroup gres", start=0)
Kind = Enum("Kind", "text word flags names boolean number duration", start=0)
Effect = Enum("Effect", "reconfigure restart_controller restart_all stop_all", start=0)
Needs = Enum("Needs", "nothing no_running_jobs empty_queue", start=0)
HarmsSrun = Enum("HarmsSrun", "none waiting all", start=0)

RECONFIGURE_BY_EXEC = "23.11"
NO_FIRST_RELEASE, NO_LAST_RELEASE = "00.00", "99.99"


@dataclass(frozen=True)
class Row:
    """Releases are texts such as 22.05, which sort as they should."""

    scope: Scope
    name: str
    effects: tuple[Effect, Effect]
    guards: tuple[Needs, Needs]
    since: str
    until: str
    kind: Kind
    harms_srun: HarmsSrun

    @property
    def label(self) -> str:
        return f"{self.scope.name} {self.name}"

    def exists_in(self, series: str) -> bool:
        return self.since <= series <= self.until

    def effect(self, series: str) -> Effect:
        return self.effects[series >= RECONFIGURE_BY_EXEC]

    def needs(self, series: str) -> Needs:
        return self.guards[series >= RECONFIGURE_BY_EXEC]


def read_table() -> dict[str, Row]:
    """The rows by label."""
    sources = (Path(__file__).with_name("print_table.cpp"), CHECKOUT / "modules/slurm/parameter_table.cpp")
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "print_table"
        execute("g++", "-std=c++20", "-I", CHECKOUT / "modules", *sources, "-o", program)
        return {row.label: row for row in map(_parse_row, execute(program).splitlines())}


def _parse_row(line: str) -> Row:
    name, *fields = line.split()
    scope, old_effect, new_effect, old_needs, new_needs, *releases, kind, harms_srun = map(int, fields)
    return Row(
        Scope(scope),
        name,
        (Effect(old_effect), Effect(new_effect)),
        (Needs(old_needs), Needs(new_needs)),
        "{:02}.{:02}".format(*releases[:2]),
        "{:02}.{:02}".format(*releases[2:]),
        Kind(kind),
        HarmsSrun(harms_srun),
    )
