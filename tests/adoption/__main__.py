"""Starts each configuration by hand, adopts it, runs the role, and makes a bad and a good change under a job."""

import argparse
import logging
import os
import re
import sys
import traceback
from collections import Counter
from pathlib import Path

import yaml

from lab import CHECKOUT, SUITES, Cluster, Image, LabError, Witness
from lab.by_hand import DATABASE_PASSWORD, adopted_site, slurm_view

from .transplant import Transplant

LOGS = CHECKOUT / "build/adoption"


def start_job(witness: Witness, node: str) -> str:
    for partition in witness.controller.output(f"sinfo -ahN -n {node} -o %R").split():
        for flags in ("", "--qos=" + partition, "--gres=gpu:1"):
            if (
                witness.controller.run(
                    f"sbatch --test-only -p {partition} -w {node} -t 10 {flags} --wrap true"
                ).returncode
                == 0
            ):
                return witness.start_job(f"--no-requeue -p {partition} -w {node} -t 10 {flags}")
    raise LabError(f"no partition takes a job for {node}")


def adopt_and_change(cluster: Cluster, hosts: list[str], job: str, folder: Path) -> str:
    witness = Witness(cluster)
    view, started = slurm_view(cluster["ctl"]), witness.invocations()
    files = witness.files()
    site, said = adopted_site(cluster, folder, hosts)
    assert witness.files() == files, "the playbook changed a file"
    assert not any(DATABASE_PASSWORD in path.read_text() for path in folder.rglob("*") if path.is_file()), "a leak"
    first = site.deploy().output
    assert not witness.started_since(started), f"restarted {witness.started_since(started)}"
    assert slurm_view(cluster["ctl"]) == view, f"Slurm sees {slurm_view(cluster['ctl']) ^ view}"
    assert site.deploy().changed == 0, "the rerun changed something"

    settings = yaml.safe_load((folder / "group_vars/all/slurm.yml").read_text())["openhpc_config"]

    def declare(**change: object) -> None:
        (folder / "group_vars/all/zz_change.yml").write_text(yaml.safe_dump({"openhpc_config": settings | change}))

    declare(TaskPlugin="task/nosuch")
    assert not site.fail().missing("task/nosuch is not installed", "Rolled back"), "a bad change was not taken back"
    assert slurm_view(cluster["ctl"]) == view, f"after the rollback, Slurm sees {slurm_view(cluster['ctl']) ^ view}"
    started = witness.invocations()
    declare(KillWait=47)
    site.deploy()
    moved = {line.split()[0] for line in slurm_view(cluster["ctl"]) ^ view}
    assert moved == {"KillWait"}, f"the change moved {slurm_view(cluster['ctl']) ^ view}"
    assert all(cluster[host].run("grep -q KillWait=47 /etc/slurm/slurm.conf").returncode == 0 for host in hosts), (
        "a stale copy"
    )
    assert not witness.started_since(started) - {("ctl2", "slurmctld")}, (
        f"the change restarted {witness.started_since(started)}"
    )
    assert witness.job_state(job) == "RUNNING", "the job was lost"
    assert site.deploy().changed == 0, "the rerun after the change changed something"
    kept = re.findall(r"(?m)^- (\S+) is kept as a file", said)
    return f"{'as files: ' + ', '.join(kept) if kept else ''} {'(reconfigured)' if ': reconfigure' in first else ''}"


def try_site(source: Path, suite: str) -> tuple[str, str]:
    log = logging.FileHandler(LOGS / f"{source.name}-on-{suite}.log", "w")
    logging.getLogger("lab").handlers = [log]
    logging.getLogger("lab").setLevel(logging.INFO)
    with Cluster.boot(f"adoption{os.getpid()}", Image(suite), ["ctl", "c0", "c1", "ctl2"]) as cluster:
        outcome = "did not start by hand"
        try:
            site = Transplant(cluster, source)
            site.start()
            job = start_job(Witness(cluster), site.nodes["c0"])
            outcome = "FAILED"
            return "adopted", adopt_and_change(cluster, [*cluster.hosts], job, LOGS / f"{source.name}-on-{suite}")
        except (AssertionError, LabError, TimeoutError, KeyError) as error:
            journals = (
                host.run(
                    "sinfo -R 2>&1; journalctl -n 25 -o cat -u 'slurm*'; tail /var/log/slurm*.log /var/log/slurm*/*"
                ).stdout
                for host in cluster
            )
            logging.getLogger("lab").info("%s\n%s", traceback.format_exc(), "\n".join(journals))
            return outcome, str(error).splitlines()[0][:200]


parser = argparse.ArgumentParser(prog="scripts/check-adoption", description=__doc__)
parser.add_argument("--suite", choices=SUITES, default="bookworm", help="the hosts' Debian release (default: bookworm)")
parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER", help="a slurm.conf, with the files beside it")
options = parser.parse_args()
LOGS.mkdir(parents=True, exist_ok=True)
counts: Counter[str] = Counter()
for source in options.folders:
    outcome, detail = try_site(source, options.suite)
    counts[outcome] += 1
    print(f"{source.name:44} {outcome} {detail}", flush=True)
print(f"\n{counts.total()} configurations on {options.suite}: {dict(counts)}")
sys.exit("FAILED" in counts)
