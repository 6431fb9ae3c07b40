import backups
import pytest
from backups import run, sql

from lab import RUNTIME, wait_until

STATE = "/srv/shared/state"
ADMIN = """
useradd -m -p '*' deputy; cp -r /root/.ssh /home/deputy/; chown -R deputy /home/deputy
echo 'deputy ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/deputy
"""
OTHER_UID = "usermod -u {0} slurm; find /var/l*/slurm* /etc/slurm -uid {1} -exec chown slurm {{}} +"


@pytest.fixture(scope="module", autouse=True)
def spread(cluster, site):
    """c0 is the node, the backup controller and the database host. slurm.conf includes a file from elsewhere."""
    site.vars["openhpc_slurm_backup_control_hosts"] = ["c0"]
    site.vars["openhpc_enable"]["control"] = True
    site.vars["openhpc_state_save_location"] = STATE
    site.vars["openhpc_files"] = {"/etc/site/limits.conf": "MaxArraySize=77\n"}
    site.config["Include"] = "/etc/site/limits.conf"
    backups.deploy_with_accounting(site, "c0")
    for host in cluster:
        host.output(ADMIN)
    site.tasks = [RUNTIME]


@pytest.fixture
def deputy(site):
    """Logs in as an ordinary user, and without pipelining."""
    deputy = site.copy()
    deputy.vars |= {"ansible_user": "deputy", "ansible_pipelining": False}
    deputy.vars["ansible_ssh_args"] = f"-F {site.cluster.ssh_config} -o ControlPath={site.cluster.folder}/ssh/%r-%h"
    return deputy


def test_a_lost_primary_comes_back_beside_the_database_that_survived(cluster, site, deputy, witness, job, tmp_path):
    file, ctl = tmp_path / "hpc.tar.gz", cluster["ctl"]
    held = witness.submit("--hold")
    run(deputy.deploy, "backup", file)
    later = witness.submit("--begin=now+1hour")
    ctl.output(f"scancel {later}")
    wait_until(lambda: backups.recorded_state(cluster, later).startswith("CANCELLED"), "accounting to know")
    cluster["c0"].output("systemctl stop slurmctld")
    cluster.reimage("ctl")
    ctl.output(f"{ADMIN}\nrm -r {STATE}")
    database = witness.invocations()["c0", "slurmdbd"]

    assert run(deputy.fail, "restore", file).missing("overwrite the accounting database", "restore_database") == []
    uid = ctl.output("id -u slurm")
    ctl.output(OTHER_UID.format(777, uid))
    assert run(deputy.fail, "restore", file, restore_database="no").missing(f"uid 777 on ctl, and {uid} on c0") == []
    ctl.output(OTHER_UID.format(uid, 777))
    run(deputy.deploy, "restore", file, restore_database="no")

    assert [witness.job_state(each) for each in (job, held)] == ["RUNNING", "PENDING"]
    assert witness.live("MaxArraySize") == "77"
    assert witness.invocations()["c0", "slurmdbd"] == database
    assert backups.recorded_state(cluster, later).startswith("CANCELLED")
    assert sql(cluster["c0"], f"SELECT COUNT(*) FROM slurm_acct_db.hpc_job_table WHERE id_job = {later}") == "1"
    assert int(witness.submit("--hold")) > int(later)
    assert ctl.output("scontrol ping").count(" is UP") == 2
    assert [host.output(f"{backups.LEFTOVERS}; find /home/deputy -name input") for host in cluster] == ["", ""]
    invocations = witness.invocations()
    site.deploy()
    assert witness.invocations() == invocations


def test_the_backup_controller_is_stopped_first_and_started_last(cluster, site, witness, job, tmp_path):
    file = tmp_path / "hpc.tar.gz"
    run(site.deploy, "backup", file)
    cluster["ctl"].output("sacctmgr -i add account later")
    without = run(site.fail, "restore", file, "--limit=ctl", restore_overwrite=True, restore_database=False)
    assert without.missing("backup controller c0 could take over") == []
    journal = witness.follow_journal("c0", "slurmctld")
    before = witness.invocations()

    run(site.deploy, "restore", file, restore_overwrite=True)

    assert witness.started_since(before) == {("c0", "slurmdbd"), ("ctl", "slurmctld"), ("c0", "slurmctld")}
    assert witness.start_time("ctl", "slurmctld") < witness.start_time("c0", "slurmctld")
    assert "taking over" not in journal().lower()
    assert witness.job_state(job) == "RUNNING"
    assert cluster["ctl"].output("sacctmgr -nP show account later") == ""


def test_a_backup_without_the_database_skips_the_ids_that_slurmdbd_knows(cluster, site, witness, tmp_path):
    file = tmp_path / "hpc.tar.gz"
    assert run(site.fail, "backup", file, "--limit=ctl").missing("would lack the accounting database") == []
    run(site.deploy, "backup", file, "--limit=ctl", backup_database=False)
    backups.finish_a_job(witness)
    later = witness.submit("--hold")
    cluster["ctl"].output(f"scancel {later}")
    wait_until(lambda: backups.recorded_state(cluster, later).startswith("CANCELLED"), "accounting to know")
    for name in ("c0", "ctl"):
        cluster[name].output("systemctl stop slurmctld")
    cluster["ctl"].output(f"rm -r {STATE}")

    run(site.deploy, "restore", file)

    assert int(witness.submit("--hold")) > int(later)
    witness.cancel_all_jobs()


def test_a_backup_is_taken_from_the_backup_controller_while_it_is_in_charge(cluster, site, witness, job, tmp_path):
    file = tmp_path / "hpc.tar.gz"
    journal = witness.follow_journal("c0", "slurmctld")
    cluster["c0"].output("scontrol takeover")
    wait_until(lambda: "Running as primary" in journal(), "the backup controller to take over")
    held = witness.submit("--hold")

    assert "and the keys from c0" in run(site.deploy, "backup", file).output
    run(site.deploy, "restore", file, restore_overwrite=True)

    assert witness.unit_state("ctl", "slurmctld") == "active"
    assert [witness.job_state(each) for each in (job, held)] == ["RUNNING", "PENDING"]
