import base64

import pytest

from lab import wait_until

PASSWORD = "correct-horse-battery"
JWT_KEY, MUNGE_KEY = b"jwt-key-of-thirty-two-bytes-0123", b"munge-key-" * 12
LOUDLY = ("-vvvv", "--diff")


def leaks(result, *more):
    keys = (JWT_KEY, MUNGE_KEY, base64.b64encode(JWT_KEY), base64.b64encode(MUNGE_KEY))
    return [secret for secret in (PASSWORD, *more, *(key[:30].decode() for key in keys)) if secret in result.output]


def wait_for_record(cluster, job, state):
    sacct = f"sacct --noheader --allocations --parsable2 --format=State --jobs={job}"
    wait_until(lambda: cluster["ctl"].run(sacct).stdout.strip() == state, f"job {job} to be {state} in accounting")


@pytest.fixture(scope="module", autouse=True)
def database_server(cluster):
    """On the controller, for slurmdbd there and on another host."""
    cluster["ctl"].output("sed -i /^bind-address/d /etc/mysql/mariadb.conf.d/*.cnf && systemctl start mariadb", "", 120)
    grants = (f"GRANT ALL ON *.* TO slurm@'{origin}' IDENTIFIED BY '{PASSWORD}';" for origin in ("localhost", "%"))
    cluster["ctl"].output("mariadb", "CREATE DATABASE slurm_acct_db;" + "".join(grants))


@pytest.fixture(scope="module")
def long_job(witness):
    return witness.start_job()


def turn_accounting_on(site):
    site.vars["openhpc_enable"] |= {
        "batch": "{{ 'hpc_compute' in group_names }}",
        "database": "{{ inventory_hostname == openhpc_slurmdbd_host }}",
    }
    site.vars |= {
        "openhpc_slurm_accounting_storage_type": "accounting_storage/slurmdbd",
        "openhpc_slurmdbd_host": "ctl",
        "openhpc_slurmdbd_mysql_password": PASSWORD,
    }


def test_a_wrong_password_is_diagnosed_before_the_controller_is_touched(draft, witness, long_job):
    invocations = witness.invocations()
    turn_accounting_on(draft)
    draft.vars["openhpc_slurmdbd_mysql_password"] = "wrong-pony-staple"

    result = draft.fail(*LOUDLY)

    assert result.missing("slurmdbd", "(?i)access denied", "openhpc_slurmdbd_mysql_password") == []
    assert leaks(result, "wrong-pony-staple") == []
    assert ("ctl", "slurmctld") not in witness.started_since(invocations)
    assert witness.job_state(long_job) == "RUNNING"


def test_a_missing_database_is_diagnosed(cluster, draft):
    # slurmdbd creates a database if it may, so this login has no such right.
    for origin in ("localhost", "%"):
        cluster["ctl"].output("mariadb", f"CREATE USER guest@'{origin}' IDENTIFIED BY '{PASSWORD}'")
    turn_accounting_on(draft)
    draft.vars |= {"openhpc_slurmdbd_mysql_username": "guest", "openhpc_slurmdbd_mysql_database": "absent_db"}
    assert draft.fail().missing("slurmdbd", "absent_db", "openhpc_slurmdbd_mysql_database|(?i:create)") == []


def test_a_stopped_server_is_diagnosed(cluster, draft):
    turn_accounting_on(draft)
    cluster["ctl"].output("systemctl stop mariadb")
    try:
        assert draft.fail().missing("slurmdbd", "Can't connect", "(?i)database server") == []
    finally:
        cluster["ctl"].output("systemctl start mariadb", "", 120)


def test_turning_accounting_on_keeps_running_and_queued_jobs(cluster, site, witness, long_job):
    held = witness.submit("--hold", "true")
    turn_accounting_on(site)

    assert leaks(site.deploy(*LOUDLY)) == []

    assert (witness.job_state(long_job), witness.job_state(held)) == ("RUNNING", "PENDING")
    cluster["ctl"].output(f"scancel {long_job} && scontrol release {held}")
    wait_for_record(cluster, held, "COMPLETED")
    assert cluster["ctl"].output("stat -c '%U %a' /etc/slurm/slurmdbd.conf") == "slurm 600"


def test_slurmdbd_moves_to_a_host_of_its_own_and_takes_tokens(cluster, site, witness):
    witness.cancel_all_jobs()
    site.groups["database"] = ["db"]
    site.vars |= {
        "openhpc_slurmdbd_host": "db",
        "openhpc_jwt_enabled": True,
        "openhpc_jwt_key_b64": base64.b64encode(JWT_KEY).decode(),
        "openhpc_munge_key_b64": base64.b64encode(MUNGE_KEY).decode(),
    }

    assert leaks(site.deploy(*LOUDLY)) == []

    cluster["ctl"].output("systemctl stop slurmdbd")
    assert witness.live("AccountingStorageHost") == "db"
    wait_for_record(cluster, witness.submit("", "true"), "COMPLETED")
    for command in ("squeue", "sacctmgr show cluster"):
        assert cluster["ctl"].run(f"env $(scontrol token) {command}").returncode == 0
    assert cluster["ctl"].run("SLURM_JWT=forged squeue").returncode != 0


def test_no_secret_is_in_a_journal(cluster):
    assert [host.name for host in cluster if PASSWORD in host.output("journalctl --all --output=verbose")] == []


def test_a_rerun_changes_nothing(site, nothing_is_touched):
    assert site.deploy().changed == 0


def test_jwt_without_a_key_is_refused(draft, nothing_is_touched):
    del draft.vars["openhpc_jwt_key_b64"]
    assert draft.fail().missing("openhpc_jwt_key_b64") == []
