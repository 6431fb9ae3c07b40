"""Rewrites tests/recorded/*/accounts.txt. Run as root: PYTHONPATH=tests python3 -m record_failures.accounts"""

import json
import os
import sys

from lab import CHECKOUT, SUITES, Cluster, Image, Site, Witness

BY_HAND = """
add qos long MaxWall=2-0 MaxTRESPerUser=cpu=8,mem=1536M Flags=NoDecay,DenyOnLimit UsageFactor=0.5 GraceTime=90
modify qos long set Preempt=short,normal PreemptMode=requeue Description="a|b"
modify account physics set MaxJobs=20 MaxWall=600 GrpTRESMins=cpu=100000
modify user grace set QOS+=long
add account chemistry Organization="x|y" Fairshare=parent
add user root,ada account=chemistry
add user root account=physics partition=compute MaxJobs=3
"""
# Stands before each program, and notes the module's question and Slurm's answer.
NOTE_TAKER = """#!/bin/sh
echo "\\$ ${0##*/} $*" >>/tmp/answers
"/usr/bin/${0##*/}" "$@" | tee -a /tmp/answers
"""
RAISES_EVERY_QUESTION = {"accounts": [{"name": "physics", "params": {"Organization": "x", "GrpTRESMins": "cpu=1"}}]}


def record(suite: str) -> None:
    with Cluster.boot(f"record-{os.getpid()}", Image(suite), ["ctl"]) as cluster:
        site, witness, host = Site(cluster, ["ctl"]), Witness(cluster), cluster["ctl"]
        site.deploy(playbook=CHECKOUT / "molecule/accounts/converge.yml")
        for command in BY_HAND.strip().splitlines():
            host.output(f"sacctmgr -i {command}")
        witness.start_job("-A physics --qos=short --time=30")
        witness.submit("-A chemistry --time=2:00:00 --hold --array=1-3 --ntasks=2")
        for program in ("sacctmgr", "squeue", "scontrol"):
            host.write(f"/srv/noting/{program}", NOTE_TAKER)
        host.output("chmod +x /srv/noting/*")
        arguments = RAISES_EVERY_QUESTION | {"bin_dir": "/srv/noting", "_ansible_check_mode": True}
        host.run("/var/cache/slurmwright/slurmwright-* slurm_accounts", json.dumps(arguments))
        answers = ("\n" + host.output("cat /tmp/answers")).split("\n$ ")[1:]
        text = "".join(f"$ {answer}\n" for answer in answers if not answer.startswith("scontrol show config"))
        (CHECKOUT / "tests/recorded" / witness.series() / "accounts.txt").write_text(text)


if __name__ == "__main__":
    for name in sys.argv[1:] or SUITES[:2]:
        record(name)
