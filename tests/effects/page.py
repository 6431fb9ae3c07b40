"""Writes docs/effects.md from the table and from what the recorded runs observed."""

from collections import defaultdict
from collections.abc import Iterator, Set
from pathlib import Path

from lab import CHECKOUT

from .changes import CHANGES
from .table import NO_FIRST_RELEASE, NO_LAST_RELEASE, Effect, HarmsSrun, Needs, Row, Scope

RECORDS = Path(__file__).with_name("observed")
PAGE = CHECKOUT / "docs/effects.md"

HEADINGS = {
    Scope.slurm: "slurm.conf",
    Scope.node: "Node lines",
    Scope.partition: "Partition lines",
    Scope.cgroup: "cgroup.conf",
    Scope.gres: "gres.conf",
}
EFFECTS = {
    Effect.reconfigure: "reconfigure",
    Effect.restart_controller: "restart slurmctld",
    Effect.restart_all: "restart all",
    Effect.stop_all: "stop all, then start",
}
GUARDS = {Needs.nothing: "", Needs.no_running_jobs: "; **no running jobs**", Needs.empty_queue: "; **empty queue**"}
SRUNS = {HarmsSrun.none: "", HarmsSrun.waiting: "; **no waiting srun**", HarmsSrun.all: "; **no srun**"}


def record(series: str, part: str, labels: list[str]) -> None:
    (RECORDS / series).mkdir(parents=True, exist_ok=True)
    (RECORDS / series / f"{part}.txt").write_text("".join(f"{label}\n" for label in sorted(set(labels))))


def render(table: dict[str, Row]) -> str:
    observed = {
        folder.name: {label for part in folder.iterdir() for label in part.read_text().splitlines()}
        for folder in sorted(RECORDS.iterdir())
    }
    counts = ", ".join(f"{len(labels & table.keys())} on {series}" for series, labels in observed.items())
    introduction = Path(__file__).with_name("introduction.md").read_text().format(rows=len(table), counts=counts)
    lines = [introduction, *_changes(observed)]
    for scope, heading in HEADINGS.items():
        lines += [
            "",
            f"## {heading}",
            "",
            *_parameters([row for row in table.values() if row.scope == scope], observed),
        ]
    return "\n".join(lines) + "\n"


def _evidence(label: str, observed: dict[str, set[str]]) -> str:
    return ", ".join(series for series, labels in observed.items() if label in labels) or "*docs and source*"


def _changes(observed: dict[str, set[str]]) -> Iterator[str]:
    yield "| Change | Starts on 22.05 | Starts on 24.11 | Under a job that depends on it | Observed on |"
    yield "|---|---|---|---|---|"
    for change in CHANGES:
        guard = f"**refused** for a {change.refused_for[0]} job" if change.refused_for else "applied"
        guard += "".join(f"; on 22.05 **refused** for a {job}" for job in change.formerly_refused_for)
        cells = (change.title, *map(_daemons, change.starts), guard, _evidence(f"change {change.title}", observed))
        yield f"| {' | '.join(cells)} |"


def _daemons(started: Set[tuple[str, str]]) -> str:
    names = {f"the new node's {daemon}" if host == "c1" else daemon for host, daemon in started}
    return ", ".join(sorted(names - {"the new node's munge"})) or "nothing"


def _parameters(rows: list[Row], observed: dict[str, set[str]]) -> Iterator[str]:
    """Keys that agree in every column share a line, with the strongest actions first."""
    groups = defaultdict(list)
    for row in sorted(rows, key=lambda row: [-cell.value for cell in (*row.guards[::-1], *row.effects[::-1])]):
        srun = SRUNS[row.harms_srun]
        actions = (
            EFFECTS[effect] + GUARDS[needs] + srun for effect, needs in zip(row.effects, row.guards, strict=True)
        )
        groups[*actions, _evidence(row.label, observed)].append(f"`{row.name}`{_releases(row)}")
    yield "| Before 23.11 | From 23.11 | Observed on | Keys |"
    yield "|---|---|---|---|"
    for cells, names in groups.items():
        yield f"| {' | '.join(cells)} | {', '.join(names)} |"


def _releases(row: Row) -> str:
    bounds = [f"from {row.since}"] * (row.since != NO_FIRST_RELEASE)
    bounds += [f"to {row.until}"] * (row.until != NO_LAST_RELEASE)
    return f" ({' '.join(bounds)})" if bounds else ""
