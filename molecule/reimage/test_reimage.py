"""One upgrade from start to end. Each step needs the hosts as the one before left them, so they make one test."""

import contextlib
import dataclasses
import gzip
import json
import re
import subprocess

from lab import Image, wait_until

VOLUMES = ("/var/lib/state", "/var/lib/mysql")
SLURM_DAEMONS = {"slurmdbd", "slurmctld", "slurmd"}


def sql(cluster, statement):
    return cluster["ctl"].output("mariadb --skip-column-names slurm_acct_db", statement)


def schema(cluster):
    return int(sql(cluster, "select version from convert_version_table"))


def start_database_server(cluster):
    cluster["ctl"].output("chown -R mysql: /var/lib/mysql && systemctl start mariadb", timeout=120)


def reimage_controller(cluster, image, keep=VOLUMES):
    # A newer MariaDB cannot recover from an older one's crash.
    cluster["ctl"].output("systemctl stop slurmctld slurmdbd mariadb")
    cluster.reimage("ctl", image=image, keep=keep)


def accounted(cluster, job):
    """Asks by time, as `snapshot` does. By id, a short job can show seconds earlier, before its start is recorded."""
    lines = cluster["ctl"].run("sacct -nXP -o JobID,State -S now-1days").stdout.splitlines()
    return dict(line.split("|") for line in lines).get(str(job))


def dumps(cluster):
    return [gzip.decompress(file.read_bytes()).decode() for file in cluster.shared.glob("dump-*")]


def ever_started(witness, host):
    return {daemon for daemon in SLURM_DAEMONS if witness.start_count(host, daemon)}


def presented_keys(cluster):
    return sorted(cluster["ctl"].output("ssh-keyscan -t ed25519 ctl c0 c1 2>/dev/null").splitlines())


@contextlib.contextmanager
def slow_job_table(cluster):
    """An open transaction lets a dump read the table, and keeps a conversion from altering it."""
    argv = cluster["ctl"].command("mariadb", "--unbuffered", "--skip-column-names", "slurm_acct_db")
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as client:
        client.stdin.write("begin; select count(*) from hpc_job_table;\n")
        assert int(client.stdout.readline()) > 0
        yield client.stdin.close


def the_old_cluster_runs_jobs_and_is_recorded(cluster, site, witness, jobs):
    start_database_server(cluster)
    password = site.vars["openhpc_slurmdbd_mysql_password"]
    grant = f"grant all on slurm_acct_db.* to slurm@localhost identified by '{password}'"
    cluster["ctl"].output("mariadb", f"create database slurm_acct_db; {grant}")
    cluster["ctl"].output("cp /usr/bin/NPopenmpi /srv/shared/old-NPopenmpi")

    site.deploy()

    assert (witness.series(), dumps(cluster)) == ("20.11", [])
    jobs["finished"] = witness.submit(script="true")
    jobs["running"] = witness.start_job("-w c0", "until [ -e /srv/shared/finish ]; do sleep 1; done")
    jobs["pending"] = witness.submit("--hold", "true")
    wait_until(lambda: accounted(cluster, jobs["finished"]) == "COMPLETED", "the job to reach accounting")
    (cluster.folder / "keys").write_text(json.dumps(presented_keys(cluster)))
    site.deploy(playbook="slurmwright.hpc.snapshot")


def a_node_newer_than_its_controller_is_refused(cluster, slurm_only, witness, newer):
    cluster.reimage("c1", image=newer)
    assert slurm_only.fail().missing("slurmd on c1 is Slurm 22.05, newer than its controller's 20.11") == []
    assert ever_started(witness, "c1") == set()


def a_controller_without_its_state_volume_is_refused(cluster, slurm_only, witness, newer):
    reimage_controller(cluster, newer)
    cluster["ctl"].output("mv /var/lib/state /var/lib/unmounted")
    files = witness.files()

    assert slurm_only.fail().missing("holds no saved state, but jobs still run on c0") == []

    assert (ever_started(witness, "ctl"), witness.files()) == (set(), files)
    cluster["ctl"].output("mv -T /var/lib/unmounted /var/lib/state")


def without_its_backup_slurmdbd_does_not_start(cluster, slurm_only, witness):
    """The server is still down. A slurmdbd would wait for it, and convert the moment that it came up."""
    assert slurm_only.fail().missing("backup command failed on ctl", "mysqldump: .*connect") == []
    assert ever_started(witness, "ctl") == set()
    cluster["ctl"].output("rm /srv/shared/dump-*")


def the_database_is_backed_up_once_and_its_conversion_outlasts_a_play(cluster, site, slurm_only, witness, jobs):
    def release_once_awaited():
        if "check slurmdbd" in cluster["ctl"].output("journalctl -t slurmwright"):
            release()

    start_database_server(cluster)
    impatient = slurm_only.copy()
    impatient.vars["openhpc_slurm_accounting_storage_backup_timeout"] = 5
    with slow_job_table(cluster) as release:
        assert impatient.fail().missing("still converting the database, and was left running") == []
        assert (schema(cluster), ever_started(witness, "ctl")) == (9, {"slurmdbd"})
        site.deploy(kill_when=release_once_awaited)

    assert (schema(cluster), witness.start_count("ctl", "slurmdbd")) == (12, 1)
    (dump,) = dumps(cluster)
    assert re.search(r"INSERT INTO `convert_version_table` VALUES\s*\(\d+,9\)", dump)
    assert f",{jobs['finished']}," in dump
    starts = [witness.start_time(*each) for each in (("ctl", "slurmdbd"), ("ctl", "slurmctld"), ("c1", "slurmd"))]
    assert starts == sorted(starts)


def the_new_controller_has_the_queue_and_the_old_node_finishes_its_job(cluster, witness, jobs):
    assert witness.live("SLURM_VERSION").startswith("22.05")
    assert [witness.job_state(jobs[name]) for name in ("running", "pending")] == ["RUNNING", "PENDING"]
    (cluster.shared / "finish").touch()
    wait_until(lambda: accounted(cluster, jobs["running"]) == "COMPLETED", "the job on the old node to complete")


def the_last_node_rejoins(cluster, site, witness, jobs, newer):
    cluster.reimage("c0", image=newer)

    site.deploy()

    assert witness.run_on("c0", "c1") == ["c0", "c1"]
    assert presented_keys(cluster) == json.loads((cluster.folder / "keys").read_text())
    cluster["ctl"].output(f"scontrol release {jobs['pending']}")
    wait_until(lambda: {accounted(cluster, job) for job in jobs.values()} == {"COMPLETED"}, "all jobs to complete")
    assert (site.deploy().changed, len(dumps(cluster))) == (0, 1)


def verify_finds_the_same_cluster_on_newer_software(cluster, site):
    site.deploy(playbook="slurmwright.hpc.verify")

    report = json.loads((cluster.folder / "report.json").read_text())
    passed, changed = (
        {row["check"] for row in report["checks"] if row["result"] == result} for result in ("passed", "changed")
    )
    assert report["result"] == "passed"
    assert passed >= {"jobs", "mpi", "history", "binaries", "logs", "host keys"}
    assert changed >= {"os", "slurm version", "mpi version"}
    assert changed.isdisjoint({"host keys", "partitions", "node state"})


def a_jump_outside_the_window_is_refused(cluster, slurm_only, witness):
    reimage_controller(cluster, Image("trixie"), keep=(*VOLUMES, "/etc/slurm"))
    start_database_server(cluster)

    assert slurm_only.fail().missing("ctl from Slurm 22.05 to 24.11 is outside Slurm's window") == []
    database_alone = slurm_only.fail("--limit=ctl", tasks=[{"slurmwright.hpc.slurmdbd_conversion": {}}])

    assert database_alone.missing("database is outside the window of slurmdbd 24.11") == []
    assert (schema(cluster), ever_started(witness, "ctl")) == (12, set())


def a_downgrade_is_refused(cluster, slurm_only, witness):
    reimage_controller(cluster, cluster.image, keep=["/var/lib/state"])
    assert slurm_only.fail().missing("ctl has Slurm 20.11, a downgrade from the 22.05 that wrote its state") == []
    assert ever_started(witness, "ctl") == set()


def test_an_upgrade_by_reimaging(cluster, site, slurm_only, witness):
    jobs, newer = {}, dataclasses.replace(cluster.image, suite="bookworm")
    the_old_cluster_runs_jobs_and_is_recorded(cluster, site, witness, jobs)
    a_node_newer_than_its_controller_is_refused(cluster, slurm_only, witness, newer)
    a_controller_without_its_state_volume_is_refused(cluster, slurm_only, witness, newer)
    without_its_backup_slurmdbd_does_not_start(cluster, slurm_only, witness)
    the_database_is_backed_up_once_and_its_conversion_outlasts_a_play(cluster, site, slurm_only, witness, jobs)
    the_new_controller_has_the_queue_and_the_old_node_finishes_its_job(cluster, witness, jobs)
    the_last_node_rejoins(cluster, site, witness, jobs, newer)
    verify_finds_the_same_cluster_on_newer_software(cluster, site)
    a_jump_outside_the_window_is_refused(cluster, slurm_only, witness)
    a_downgrade_is_refused(cluster, slurm_only, witness)
