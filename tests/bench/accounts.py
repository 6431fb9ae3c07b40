"""Times slurm_accounts over 5,000 users. Run as root: PYTHONPATH=tests python3 tests/bench/accounts.py [SUITE]"""

import json
import os
import statistics
import sys
import time
from collections.abc import Callable

from lab import CHECKOUT, Cluster, Image, LabError, Site

ACCOUNTS, USERS_IN_EACH = 50, 100
LONGEST_RERUN = 5


def declaration() -> dict[str, object]:
    def account(number: int) -> dict[str, object]:
        limits = {"MaxJobs": 10, "MaxWall": "12:00:00", "MaxTRES": "cpu=64,mem=256G"}
        users = [{"name": f"user{number}-{index}", "params": limits} for index in range(USERS_IN_EACH)]
        return {"name": f"project{number}", "params": {"QOS": "normal,short", "Fairshare": number}, "users": users}

    return {"qos": ["short"], "accounts": [account(number) for number in range(ACCOUNTS)]}


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The median."""
    times = []
    for _ in range(repeats):
        started = time.monotonic()
        work()
        times.append(time.monotonic() - started)
    return statistics.median(times)


def measure(suite: str = "bookworm") -> dict[str, float]:
    """Wall seconds, by what was timed."""
    with Cluster.boot(f"bench-accounts-{os.getpid()}", Image(suite), ["ctl"]) as cluster:
        site, host = Site(cluster, ["ctl"]), cluster["ctl"]
        site.deploy(playbook=CHECKOUT / "molecule/accounts/converge.yml")
        arguments = json.dumps(declaration())
        variables = cluster.folder / "accounts.json"
        variables.write_text(arguments)

        def run_module(changes: bool) -> None:
            result = host.output("/var/cache/slurmwright/slurmwright-* slurm_accounts", arguments, 1800)
            if json.loads(result)["changed"] != changes:
                raise LabError(f"the module's answer is wrong: {result[:500]}")

        def run_play() -> None:
            task = {"slurm_accounts": {"qos": "{{ qos }}", "accounts": "{{ accounts }}"}}
            if site.deploy(f"--extra-vars=@{variables}", tasks=[task]).changed:
                raise LabError("the rerun changed something")

        def list_associations() -> None:
            if host.output("sacctmgr -nP show assoc").count("|user") != ACCOUNTS * USERS_IN_EACH:
                raise LabError("the database lacks users")

        return {
            "first run": seconds(lambda: run_module(changes=True), repeats=1),
            "rerun": seconds(lambda: run_module(changes=False)),
            "rerun as a whole play": seconds(run_play),
            "sacctmgr show assoc": seconds(list_associations),
        }


if __name__ == "__main__":
    figures = measure(*sys.argv[1:])
    for name, figure in figures.items():
        print(f"{figure:7.2f} s  {name}")
    sys.exit(figures["rerun"] >= LONGEST_RERUN)
