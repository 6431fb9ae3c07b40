"""Runs random edits and plays on a real cluster with jobs, and fails at the first lost job or wrong outcome."""

import argparse
import sys

from lab import SUITES, LabError

from . import run_sequence

parser = argparse.ArgumentParser(
    prog="scripts/check-sequence", description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
)
parser.add_argument("--steps", type=int, default=100, help="rounds of edits, each with its play")
parser.add_argument("--seed", type=int, default=1, help="fixes the throws; where a kill lands still depends on timing")
parser.add_argument("--suite", choices=SUITES, default="bookworm", help="the hosts' Debian release")
parser.add_argument("--hosts", type=int, choices=range(3, 11), default=3, help="hosts in all, with the controller")
options = parser.parse_args()

try:
    outcomes = run_sequence(options.suite, options.steps, options.seed, options.hosts)
except (LabError, TimeoutError) as error:
    sys.exit(f"{error}\nFAILED with seed {options.seed} on {options.suite}")
print(f"{options.steps} steps passed with seed {options.seed} on {options.suite}")
for outcome, count in sorted(outcomes.items()):
    print(f"{count:5} {outcome}")
