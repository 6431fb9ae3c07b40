"""Changes parameters, nodes and partitions through the role under jobs, and writes docs/effects.md."""

import argparse
import os
import sys

from lab import SUITES, Cluster, Image

from . import page, settings
from .changes import CHANGES
from .table import Row, read_table
from .trial import Trial


def check(suite: str, table: dict[str, Row]) -> bool:
    with Cluster.boot(f"effects{os.getpid()}", Image(suite), ["ctl", "c0", "c1"]) as cluster:
        trial = Trial(cluster, table)
        for group in settings.BEFORE_CHANGES:
            trial.try_settings(group)
        for change in CHANGES:
            trial.try_change(change)
        for group in settings.AFTER_CHANGES:
            trial.try_settings(group)
    page.record(trial.series, trial.observed)
    keys = table.keys() & trial.observed
    changes = set(trial.observed) - keys
    print(f"Slurm {trial.series}: {len(keys)} keys and {len(changes)} kinds of change observed")
    print(f"{len(trial.failures)} failed", *trial.failures, sep="\n  ")
    return not trial.failures


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/check-effects", description=__doc__)
    parser.add_argument("--suite", action="append", choices=SUITES, help="repeatable; default: bookworm and trixie")
    parser.add_argument("--page-only", action="store_true", help="write the page from the recorded runs")
    options = parser.parse_args()
    table = read_table()
    suites = [] if options.page_only else options.suite or ["bookworm", "trixie"]
    verdicts = [check(suite, table) for suite in suites]
    page.PAGE.write_text(page.render(table))
    return 0 if all(verdicts) else 1


sys.exit(main())
