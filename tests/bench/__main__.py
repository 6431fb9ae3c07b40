"""Prints each figure with its goal, and fails if one is missed."""

import argparse
import os
import sys
from pathlib import Path

from . import accounts, crowd, diagnosis, large, plays, rehearsal

parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
parser.add_argument("--upstream", help="a checkout of stackhpc/ansible-role-openhpc, which `plays` needs")
parser.add_argument("parts", nargs="*", help="plays, diagnosis, large, rehearsal, crowd or accounts; default: all")
options = parser.parse_args()
parts = {
    "plays": lambda: plays.measure(Path(os.environ.get("SLURMWRIGHT_CALLER", "."), options.upstream).resolve()),
    "diagnosis": diagnosis.measure,
    "large": large.measure,
    "rehearsal": rehearsal.measure,
    "crowd": crowd.measure,
    "accounts": accounts.measure,
}
chosen = options.parts or [*parts]
if not parts.keys() >= set(chosen) or ("plays" in chosen and not options.upstream):
    parser.error(f"choose from {', '.join(parts)}; plays needs --upstream")

missed = 0
for part in chosen:
    for figure in parts[part]():
        print(figure, flush=True)
        missed += not figure.holds
sys.exit(missed > 0)
