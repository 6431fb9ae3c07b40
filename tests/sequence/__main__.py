"""Hunts for edits that lose or strand a job, and for refusals that were not needed, on a real cluster."""

import argparse
import sys

from lab import SUITES

from .hunt import FOR_JOBS, hunt

MOST_NEEDLESS = 0.05

parser = argparse.ArgumentParser(
    prog="scripts/check-sequence", description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
)
parser.add_argument("--steps", type=int, default=500, help="each is a few edits and a play")
parser.add_argument("--seed", type=int, default=1, help="fixes the throws; where a kill lands still depends on timing")
parser.add_argument("--first-round", type=int, default=1, help="to replay a round, or to share out a long hunt")
parser.add_argument("--suite", choices=SUITES, default="bookworm", help="the hosts' Debian release")
parser.add_argument("--forced", type=float, default=0.3, help="the share of refused changes that is tried by force")
options = parser.parse_args()

tally = hunt(options.suite, options.steps, options.seed, options.first_round, options.forced)
print(f"Seed {options.seed} on {options.suite}, from round {options.first_round}")
for outcome, count in sorted(tally.counts.items()):
    print(f"{count:5} {outcome}")
print(f"{len(tally.keys):5} keys of the parameter table drawn: {', '.join(sorted(tally.keys))}")
print(*tally.needless, *(finding.splitlines()[0] for finding in tally.findings), sep="\n")
sys.exit(bool(tally.findings) or len(tally.needless) > MOST_NEEDLESS * tally.counts[f"forced after being {FOR_JOBS}"])
