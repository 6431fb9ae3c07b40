import itertools
import os
import subprocess
from pathlib import Path

import pytest

# Only the small tmpfs may be filled: the host's own disk is the machine's.
FILL = """set -e
cp -a {0} /tmp/kept
mount -t tmpfs -o size=256k full {0}
cp -a /tmp/kept/. {0}
rm -r /tmp/kept
! head -c 1M /dev/zero >{0}/filler"""
STATE = "/var/lib/slurmwright"


@pytest.mark.parametrize(
    ("script", "folder", "cause"),
    [
        (FILL, "/etc/slurm", "No space left on device"),
        (FILL, STATE, "No space left on device"),
        ("mount --bind -o ro {0} {0}", "/etc/slurm", "Read-only file system"),
    ],
    ids=["full", "state-full", "read-only"],
)
def test_a_folder_that_takes_no_write(cluster, draft, witness, fault, script, folder, cause):
    before = cluster["ctl"].output("cat /etc/slurm/*.conf")
    fault("ctl", script.format(folder), f"umount {folder}")
    draft.config["KillWait"] = 41
    assert draft.fail().missing(cause, folder) == []
    assert cluster["ctl"].output(f"cat /etc/slurm/*.conf; find {folder} -name '.slurmwright-staged-*'") == before
    assert witness.live("KillWait") == "30 sec"


def test_a_damaged_record_restarts_nothing(cluster, site, witness):
    invocations = witness.invocations()
    for host in cluster:
        host.output(f"truncate --size=20 {STATE}/*.json")
    assert site.deploy().missing("damaged") == []
    assert witness.invocations() == invocations
    assert site.deploy().missing("damaged") == ["damaged"]


def test_a_link_in_place_of_a_file_is_replaced_and_never_followed(cluster, site):
    links = {"ctl": "/etc/slurm/slurm.conf", "c1": "/etc/munge/munge.key"}
    for host, path in links.items():
        cluster[host].output(f"cp -a {path} /srv/target && ln -sf /srv/target {path}")
    targets = [cluster[host].output("sha256sum /srv/target") for host in links]
    site.config["MinJobAge"] = 301
    site.deploy()
    assert [cluster[host].output(f"stat -c %F {path}") for host, path in links.items()] == ["regular file"] * 2
    assert [cluster[host].output("sha256sum /srv/target") for host in links] == targets
    assert site.deploy().changed == 0


def test_a_tampered_program_is_never_run(cluster, site):
    cached = "/var/cache/slurmwright/slurmwright-*"
    cluster["c0"].output(f"""for f in {cached}; do printf '#!/bin/sh\\ntouch /tmp/ran\\n' >"$f"; done""")
    assert site.deploy().changed == 0
    assert cluster["c0"].run("test -e /tmp/ran").returncode != 0


def test_a_record_from_a_later_release_is_refused(draft, fault, nothing_is_touched):
    record = f"{STATE}/cluster.json"
    edit = f"""cp -p {record} /tmp/record && sed -i -E 's/"format": ?[0-9]+/"format": 99/' {record}"""
    fault("ctl", edit, f"mv /tmp/record {record}")
    draft.config["KillWait"] = 42
    assert draft.fail().missing("format 99", "Upgrade Slurmwright") == []


def test_a_module_killed_between_any_two_steps(cluster, site, witness):
    source = Path(__file__).with_name("kill_at_rename.cpp")
    subprocess.run(["g++", "-shared", "-fPIC", source, "-o", cluster.shared / "kill.so"], check=True)
    for moment in itertools.count(1, 1 if os.environ.get("SLURMWRIGHT_THOROUGH") else 3):
        scheduler = "sched/backfill" if site.config.get("SchedulerType") == "sched/builtin" else "sched/builtin"
        site.config.update({"SchedulerType": scheduler, "KillWait": 50 + moment})
        play = site.play(keywords={"environment": {"LD_PRELOAD": "/srv/shared/kill.so", "KILL_AT_MOMENT": moment}})
        if play.rc == 0:
            break
        assert play.missing("killed") == []
        site.deploy()
        assert (witness.live("KillWait"), witness.live("SchedulerType")) == (f"{50 + moment} sec", scheduler)
    assert moment > 6
    assert site.deploy().changed == 0
