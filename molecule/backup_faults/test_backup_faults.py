import contextlib
import hashlib
import io
import json
import os
import re
import subprocess
import tarfile
from pathlib import Path

import backups
import pytest
from backups import run, sql

from lab import CHECKOUT, stalled_plays, wait_until

WIPE = "systemctl stop slurmctld slurmdbd; rm -rf /var/spool/slurmctld /var/lib/slurmwright /etc/slurm/*.conf"
KEY = "/etc/munge/munge.key"


@pytest.fixture(scope="module", autouse=True)
def accounting(site):
    site.config["SlurmdParameters"] = "config_overrides"
    site.vars["openhpc_nodegroups"][0]["node_params"] = {"CPUs": 8, "Sockets": 1, "CoresPerSocket": 8}
    site.config["SelectTypeParameters"] = "CR_Core"
    backups.deploy_with_accounting(site)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "hpc.tar.gz"


@pytest.fixture
def saved(site, file, pending_job):
    run(site.deploy, "backup", file)
    return file


def lose_the_controller(cluster):
    cluster["ctl"].output(WIPE)
    sql(cluster["ctl"], "DROP DATABASE slurm_acct_db")


def everything(cluster, witness):
    places = "/var/spool/slurmctld /var/lib/slurmwright"
    stored = cluster["ctl"].run(f"find {places} -maxdepth 1 -name '*wright*' -o -name '*.json*' | sort").stdout
    return witness.files(), witness.invocations(), stored, sql(cluster["ctl"], "SHOW DATABASES")


def rewritten(file, edit):
    """A copy whose manifest and members `edit` has changed. The digests fit, unless it sets them."""
    with tarfile.open(file) as archive:
        members = {member.name: archive.extractfile(member).read() for member in archive}
    manifest = json.loads(members.pop("manifest.json")) | {"sha256": {}}
    edit(manifest, members)
    manifest["sha256"] = {name: hashlib.sha256(data).hexdigest() for name, data in members.items()} | manifest["sha256"]
    copy = file.with_name("edited.tar.gz")
    copy.write_bytes(packed({"manifest.json": json.dumps(manifest).encode()} | members))
    return copy


def packed(members):
    output = io.BytesIO()
    with tarfile.open(fileobj=output, mode="w:gz") as archive:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return output.getvalue()


def test_check_mode_and_a_live_cluster_change_nothing(cluster, site, witness, saved):
    before, content = everything(cluster, witness), saved.read_bytes()

    assert run(site.deploy, "backup", saved, "--check").missing("would get", "1 pending") == []
    assert run(site.fail, "restore", saved).missing("overwrite a live cluster", "restore_overwrite") == []
    assert run(site.fail, "restore", saved, restore_overwrite="maybe").missing("restore_overwrite.*true or false") == []
    told = run(site.deploy, "restore", saved, "--check", restore_overwrite="Yes")

    assert told.missing("slurmctld on ctl will be stopped", "slurm_acct_db on ctl will be replaced") == []
    assert (everything(cluster, witness), saved.read_bytes()) == (before, content)


def test_a_file_that_is_not_whole_is_refused(cluster, site, witness, saved):
    before, whole, bad = everything(cluster, witness), saved.read_bytes(), saved.with_name("bad.tar.gz")
    middle = len(whole) // 2
    for content, cause in (
        (whole[:middle], "is damaged"),
        (whole[:-4], "is damaged"),
        (whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :], "is damaged"),
        (b"", "no backup"),
        (packed({"notes.txt": b"hello"}), "is no backup"),
    ):
        bad.write_bytes(content)
        assert run(site.fail, "restore", bad, restore_overwrite=True).missing(cause) == []
    for edit, cause in (
        (lambda manifest, _: manifest.update(format=2), "later Slurmwright"),
        (lambda manifest, _: manifest["controller"].update(slurm_version="26.05.1"), "cannot read the backup"),
        (lambda _, members: members.update({"state.tar.gz": packed({"../escaped": b""})}), "outside its folder"),
    ):
        assert run(site.fail, "restore", rewritten(saved, edit), restore_overwrite=True).missing(cause) == []
    assert everything(cluster, witness) == before


def test_a_file_of_format_1_opens(site, witness):
    sample = CHECKOUT / "tests/recorded/backups/format-1.tar.gz"
    result = run(site.fail, "restore", sample, "--check")
    assert result.missing("overwrite a live cluster" if witness.series() == "22.05" else "Slurm 22.05.8 wrote it") == []


def test_a_failed_backup_leaves_the_earlier_file_and_no_copy(cluster, site, saved, fault):
    content = saved.read_bytes()
    fault("ctl", "mkdir -p /small; mount -t tmpfs -o size=1m none /small", "umount /small")
    assert run(site.fail, "backup", saved, backup_work_dir="/small").missing("no room", "backup_work_dir") == []

    dump = "/usr/local/bin/mariadb-dump"
    cut_short = '#!/bin/sh\\n/usr/bin/mariadb-dump "$@" 2>/dev/null | head -c 9000\\n'
    fault("ctl", f"printf '{cut_short}' >{dump}; chmod +x {dump}", f"rm {dump}")
    assert run(site.fail, "backup", saved).missing("ends before its last line", "as it was") == []

    assert (saved.read_bytes(), list(saved.parent.iterdir())) == (content, [saved])
    assert cluster["ctl"].output(backups.LEFTOVERS) == ""


def test_later_jobs_fare_as_the_restore_says(cluster, site, witness, file):
    ctl = cluster["ctl"]
    going_on, ended = (backups.start_job_that_waits(witness) for _ in range(2))
    wait_until(lambda: backups.starts_of(cluster, going_on) and backups.starts_of(cluster, ended), "the jobs to start")
    restarted, repeated = (backups.start_job_that_waits(witness, "--hold") for _ in range(2))
    run(site.deploy, "backup", file)
    ctl.output(f"scontrol release {restarted},{repeated}")
    killed = backups.start_job_that_waits(witness)
    for job in (ended, repeated):
        backups.let_end(witness, job)
    wait_until(lambda: backups.starts_of(cluster, restarted) and backups.starts_of(cluster, killed), "jobs to start")
    forgotten = witness.submit("--hold")
    wait_until(lambda: backups.recorded_state(cluster, repeated) == "COMPLETED", "accounting to know")
    invocations = witness.invocations()

    refused = run(site.fail, "restore", file, restore_overwrite=True)
    assert (
        refused.missing("kill 2 running jobs on c0", f"job {restarted}:", f"job {killed}:", "restore_lose_jobs") == []
    )
    assert run(site.fail, "restore", file, "--limit=ctl", restore_overwrite=True).missing("jobs run on c0") == []
    assert witness.invocations() == invocations

    result = run(site.deploy, "restore", file, restore_overwrite=True, restore_lose_jobs=True)

    fates = {going_on: "will go on", ended: "on no node now", restarted: "killed, and run again"}
    fates |= {repeated: "will run again", killed: "killed, and must be", forgotten: "must be submitted again"}
    assert result.missing(*(f"job {job}: .*{fate}" for job, fate in fates.items())) == []
    steps = "ps -eo args | grep -o '^slurmstepd: .[0-9]*' | grep -o '[0-9]*'"
    wait_until(lambda: cluster["c0"].run(steps).stdout.split() == [going_on], "Slurm to kill the later jobs")
    assert [witness.job_state(job) for job in fates] == [
        *("RUNNING", "REQUEUED", "PENDING", "PENDING", "UNKNOWN", "UNKNOWN")
    ]
    assert backups.starts_of(cluster, ended) == 1
    assert int(witness.submit("--hold")) > int(forgotten)
    kept = re.search(r"kept in (\S+database.sql.gz)", result.output)[1]
    assert ctl.output(f"zgrep -c ',{killed},' {kept}") != "0"
    backups.let_end(witness, going_on)
    witness.cancel_all_jobs()


def test_a_job_that_became_due_after_the_backup_is_killed_and_runs_again(cluster, site, witness, file):
    due = backups.start_job_that_waits(witness, "--begin=now+12")
    run(site.deploy, "backup", file)
    wait_until(lambda: backups.starts_of(cluster, due), "the job to start")

    result = run(site.deploy, "restore", file, restore_overwrite=True, restore_lose_jobs=True)

    assert result.missing(f"job {due}: started after the backup") == []
    wait_until(lambda: backups.starts_of(cluster, due) == 2, "the job to start again", 120)
    backups.let_end(witness, due)


def test_a_job_that_starts_before_the_controller_stops_is_not_killed(cluster, site, witness, saved, pending_job):
    ctl, late = cluster["ctl"], []

    def start_a_job_during_the_upload():
        if not late and ctl.output(backups.LEFTOVERS):
            with stalled_plays():
                late.append(witness.start_job())

    result = run(site.fail, "restore", saved, restore_overwrite=True, kill_when=start_a_job_during_the_upload)

    assert result.missing(f"job {late[0]}: .*killed") == []
    assert [witness.job_state(job) for job in (late[0], pending_job)] == ["RUNNING", "PENDING"]
    assert witness.unit_state("ctl", "slurmdbd") == "active"
    assert ctl.output(backups.LEFTOVERS) == ""


@pytest.mark.parametrize(
    "moment",
    [
        "test -e /var/lib/slurmwright/restore_slurmctld.json",
        "mariadb -N slurm_acct_db -e 'SHOW TABLES' | grep -q acct_table",
        "systemctl is-active slurmdbd",
        "systemctl is-active slurmctld",
    ],
)
def test_a_killed_restore_goes_on(cluster, site, witness, job, saved, pending_job, moment):
    ctl = cluster["ctl"]
    earlier = sql(ctl, "SELECT COUNT(*) FROM slurm_acct_db.hpc_assoc_table")
    lose_the_controller(cluster)

    assert run(site.play, "restore", saved, kill_when=lambda: ctl.run(moment).returncode == 0).rc is None
    ctl.run("kill -KILL $(pgrep -f '^/var/cache/slurmwright/')")
    result = run(site.deploy, "restore", saved)

    assert result.missing("Going on with") == []
    assert [witness.job_state(each) for each in (job, pending_job)] == ["RUNNING", "PENDING"]
    assert sql(ctl, "SELECT COUNT(*) FROM slurm_acct_db.hpc_assoc_table") == earlier
    assert ctl.output(backups.LEFTOVERS) == ""


def test_the_role_does_not_start_a_half_restored_controller(cluster, site, witness, saved, pending_job):
    ctl, note = cluster["ctl"], "/var/lib/slurmwright/restore_slurmctld.json"
    lose_the_controller(cluster)
    assert run(site.play, "restore", saved, kill_when=lambda: ctl.run(f"test -e {note}").returncode == 0).rc is None
    ctl.run("kill -KILL $(pgrep -f '^/var/cache/slurmwright/')")

    assert site.fail().missing("on ctl has only part of its data", "playbook restore") == []

    assert witness.unit_state("ctl", "slurmctld") == "inactive"
    run(site.deploy, "restore", saved)
    assert witness.job_state(pending_job) == "PENDING"


def test_a_killed_backup_leaves_nothing_after_the_next(cluster, site, file):
    assert run(site.play, "backup", file, kill_when=lambda: list(file.parent.iterdir())).rc is None
    assert not file.exists()

    run(site.deploy, "backup", file)

    assert list(file.parent.iterdir()) == [file]
    assert cluster["ctl"].output(backups.LEFTOVERS) == ""


def test_a_munge_key_that_the_nodes_got_later_stays(cluster, site, witness, saved, pending_job):
    ctl, new_key = cluster["ctl"], os.urandom(32).hex()
    rotate = f"printf {new_key} >{KEY}; systemctl restart munge"
    cluster["c0"].output(rotate)
    lose_the_controller(cluster)

    assert run(site.fail, "restore", saved).missing("munge.key on c0 is not the backup's", "from c0 to ctl") == []
    ctl.output(rotate)
    proofs = "sacct -anXP --name=slurmwright-proof --state=CD -S now-1hour -E now -o JobID"
    run(site.deploy, "restore", saved, openhpc_proof_job=True)

    wait_until(lambda: ctl.output(proofs), "the proof job to be in accounting")
    assert ctl.output(f"cat {KEY}") == new_key
    assert witness.run_on("c0") == ["c0"]


def test_files_keep_their_owners_where_the_uids_differ(cluster, site, witness, saved, pending_job):
    ctl = cluster["ctl"]
    cluster["c0"].output("systemctl stop slurmd")
    lose_the_controller(cluster)
    for host in cluster:
        host.output("old=$(id -u slurm); usermod -u 777 slurm; find /var/l*/slurm* -uid $old -exec chown 777 {} +")
    ctl.output("mkdir /var/spool/slurmctld; echo mine >/var/spool/slurmctld/notes")

    assert run(site.deploy, "restore", saved).missing("No host of the play runs slurmd") == []

    assert ctl.output("find /var/spool/slurmctld /etc/slurm -nouser; cat /var/spool/slurmctld/notes") == "mine"
    assert witness.job_state(pending_job) == "PENDING"
    site.deploy()
    assert witness.run_on("c0") == ["c0"]


def test_the_history_of_the_backup_joins_that_of_the_new_host(cluster, site, file):
    ctl, history = cluster["ctl"], "/var/lib/slurmwright/history.jsonl"
    ctl.output(f"""echo '{{"by":"before"}}' >{history}""")
    run(site.deploy, "backup", file)
    lose_the_controller(cluster)
    ctl.write(history, '{"by":"after"}\n')

    run(site.deploy, "restore", file)

    assert [json.loads(line)["by"] for line in ctl.output(f"cat {history}").splitlines()][:-1] == ["before", "after"]


def test_memory_does_not_grow_with_the_database(cluster, site, file):
    """A table of random bytes stands in for years of jobs."""
    ctl, peaks = cluster["ctl"], []
    sql(ctl, "CREATE TABLE slurm_acct_db.ballast (data BLOB)")
    for megabytes in (10, 70):
        row = "CONCAT(" + ", ".join(["RANDOM_BYTES(1000)"] * 10) + ")"
        sql(ctl, f"USE slurm_acct_db; INSERT INTO ballast SELECT {row} FROM seq_1_to_{megabytes * 100}")
        checksum = sql(ctl, "CHECKSUM TABLE slurm_acct_db.ballast")
        peak = {}
        watch = lambda: note_peaks(cluster, peak)  # noqa: B023, E731
        seconds = run(site.deploy, "backup", file, kill_when=watch).seconds
        lose_the_controller(cluster)
        seconds = seconds, run(site.deploy, "restore", file, kill_when=watch).seconds
        assert sql(ctl, "CHECKSUM TABLE slurm_acct_db.ballast") == checksum
        print(f"{file.stat().st_size >> 20} MiB in {seconds[0]:.0f} s and {seconds[1]:.0f} s; peaks in MiB: {peak}")
        peaks.append(peak)
    sql(ctl, "DROP TABLE slurm_acct_db.ballast")
    small, large = peaks
    assert {"ansible", "module"} <= large.keys()
    assert {name: peak for name, peak in large.items() if peak > small.get(name, 0) + 25} == {}


def note_peaks(cluster, peaks):
    """The most memory that any one process of each kind has had, in this cluster's network."""
    kinds = {"ansible-playboo": "ansible", "slurmwright-": "module", "mariadb-dump": "dump", "mariadb\n": "client"}
    namespaces = [cluster.network.enter[-1].rpartition("/")[2], cluster.network.namespace_of("ctl").name]
    for namespace in namespaces:
        for pid in subprocess.run(["ip", "netns", "pids", namespace], capture_output=True, text=True).stdout.split():
            with contextlib.suppress(OSError):
                status = Path(f"/proc/{pid}/status").read_text()
                kind = next((kind for name, kind in kinds.items() if status.startswith(f"Name:\t{name}")), None)
                if kind and (peak := re.search(r"VmHWM:\s*(\d+)", status)):
                    peaks[kind] = max(peaks.get(kind, 0), int(peak[1]) >> 10)
