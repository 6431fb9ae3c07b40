"""slurm_accounts over 5,000 users, on a real slurmdbd."""

import json
import os
from collections.abc import Iterator

from lab import CHECKOUT, Cluster, Image, LabError, Site

from .figure import PROGRAM, Figure, seconds

ACCOUNTS, USERS_IN_EACH = 50, 100


def declaration() -> dict[str, object]:
    def account(number: int) -> dict[str, object]:
        limits = {"MaxJobs": 10, "MaxWall": "12:00:00", "MaxTRES": "cpu=64,mem=256G"}
        users = [{"name": f"user{number}-{index}", "params": limits} for index in range(USERS_IN_EACH)]
        return {"name": f"project{number}", "params": {"QOS": "normal,short", "Fairshare": number}, "users": users}

    return {"qos": ["short"], "accounts": [account(number) for number in range(ACCOUNTS)]}


def measure() -> Iterator[Figure]:
    with Cluster.boot(f"bench{os.getpid()}", Image("bookworm"), ["ctl"]) as cluster:
        site, host = Site(cluster, ["ctl"]), cluster["ctl"]
        site.deploy(playbook=CHECKOUT / "molecule/accounts/converge.yml")
        arguments = json.dumps(declaration())
        variables = cluster.folder / "accounts.json"
        variables.write_text(arguments)

        def run_module(changes: bool) -> None:
            result = host.output(f"{PROGRAM} slurm_accounts", arguments, 1800)
            if json.loads(result)["changed"] != changes:
                raise LabError(f"the module's answer is wrong: {result[:500]}")

        def run_play() -> None:
            task = {"slurm_accounts": {"qos": "{{ qos }}", "accounts": "{{ accounts }}"}}
            if site.deploy(f"--extra-vars=@{variables}", tasks=[task]).changed:
                raise LabError("the rerun changed something")

        def list_associations() -> None:
            if host.output("sacctmgr -nP show assoc").count("|user") != ACCOUNTS * USERS_IN_EACH:
                raise LabError("the database lacks users")

        yield Figure("slurm_accounts, adding 5,000 users", seconds(lambda: run_module(changes=True), 1), "s")
        yield Figure("its rerun", seconds(lambda: run_module(changes=False)), "s", at_most=5)
        yield Figure("the rerun as a whole play", seconds(run_play), "s")
        yield Figure("sacctmgr show assoc alone", seconds(list_associations), "s")
