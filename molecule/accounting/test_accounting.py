import base64
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab import RUNTIME, wait_until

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


@pytest.fixture
def accounting(site, mended_on_failure):
    site.ensure(turn_accounting_on)


@pytest.fixture
def conversion_is_due(accounting, cluster, site, draft):
    """As after an upgrade in place: a new slurmdbd waits to convert the database. The draft needs a drain."""
    version = int(cluster["ctl"].output("mariadb -N slurm_acct_db", "SELECT version FROM convert_version_table"))
    set_version = "mariadb slurm_acct_db -e 'UPDATE convert_version_table SET version = {}'"
    cluster["ctl"].output(set_version.format(version - 1))
    cluster["ctl"].output('program=$(readlink -f /usr/sbin/slurmdbd); cp "$program" /tmp/new; mv /tmp/new "$program"')
    draft.config["SlurmdSpoolDir"] = "/var/spool/elsewhere"
    draft.vars["openhpc_on_busy"] = "drain"
    yield
    cluster["ctl"].output(set_version.format(version))
    site.deploy(tasks=[RUNTIME])


def test_a_wrong_password_is_diagnosed_before_the_controller_is_touched(draft, witness, job):
    invocations = witness.invocations()
    turn_accounting_on(draft)
    draft.vars["openhpc_slurmdbd_mysql_password"] = "wrong-pony-staple"

    result = draft.fail(*LOUDLY)

    assert result.missing("slurmdbd", "(?i)access denied", "openhpc_slurmdbd_mysql_password") == []
    assert leaks(result, "wrong-pony-staple") == []
    assert ("ctl", "slurmctld") not in witness.started_since(invocations)
    assert witness.job_state(job) == "RUNNING"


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


def test_turning_accounting_on_keeps_running_and_queued_jobs(cluster, site, witness, job):
    held = witness.submit("--hold", "true")
    turn_accounting_on(site)

    assert leaks(site.deploy(*LOUDLY)) == []

    assert (witness.job_state(job), witness.job_state(held)) == ("RUNNING", "PENDING")
    cluster["ctl"].output(f"scancel {job} && scontrol release {held}")
    wait_for_record(cluster, held, "COMPLETED")
    assert cluster["ctl"].output("stat -c '%U %a' /etc/slurm/slurmdbd.conf") == "slurm 600"


def test_a_rollback_takes_slurmdbd_back_to_its_port(accounting, cluster, draft, witness):
    controller, invocations = cluster["ctl"], witness.invocations()
    before = controller.output("cat /etc/slurm/slurmdbd.conf")
    draft.vars["openhpc_slurm_accounting_storage_port"] = 7819
    draft.config["JobCompType"] = "jobcomp/lua"  # without its script, which no rehearsal shows

    play = draft.fail(tasks=[RUNTIME])

    assert ("ctl", "slurmdbd") in witness.started_since(invocations), "slurmdbd never had the new port"
    assert controller.output("ss -Hltnp | awk '/slurmdbd/ { print $4 }'") == "0.0.0.0:6819"
    assert controller.output("cat /etc/slurm/slurmdbd.conf") == before
    wait_for_record(cluster, witness.submit("", "true"), "COMPLETED")
    assert play.missing("Rolled back") == []


def test_a_drain_that_times_out_leaves_slurmdbd_running(conversion_is_due, draft, witness, job):
    invocations = witness.invocations()
    draft.vars |= {"openhpc_drain_timeout": 1, "openhpc_slurm_accounting_storage_backup_cmd": "true"}

    play = draft.fail(tasks=[RUNTIME])

    assert witness.unit_state("ctl", "slurmdbd") == "active"
    assert witness.started_since(invocations) == set()
    assert (witness.serving_nodes(), witness.job_state(job)) == (["c0"], "RUNNING")
    assert play.missing(job) == []


def test_a_failed_backup_lifts_our_drains(conversion_is_due, cluster, draft, witness):
    backup = "sinfo -hN -o %T >/srv/shared/state-at-backup; false"
    draft.vars["openhpc_slurm_accounting_storage_backup_cmd"] = backup

    draft.fail(tasks=[RUNTIME])

    assert (cluster.shared / "state-at-backup").read_text().startswith("drain")
    assert witness.serving_nodes() == ["c0"]
    assert cluster["ctl"].output("sinfo -h -o %a") == "up"


def test_the_upgrade_tasks_alone_back_up_once_and_restart_only_slurmdbd(conversion_is_due, cluster, draft, witness):
    upgrade = {"ansible.builtin.import_role": {"name": "openhpc", "tasks_from": "upgrade.yml"}}
    cluster["ctl"].write("/opt/venv/back-up", "#!/bin/sh\nsystemctl is-active slurmdbd >>/srv/shared/backups; :\n")
    cluster["ctl"].output("chmod +x /opt/venv/back-up")
    draft.vars["openhpc_slurm_accounting_storage_backup_cmd"] = "back-up"
    invocations = witness.invocations()

    draft.deploy(tasks=[upgrade], keywords={"environment": {"PATH": "/opt/venv:/usr/sbin:/usr/bin"}})

    assert witness.started_since(invocations) == {("ctl", "slurmdbd")}
    assert "hpc" in cluster["ctl"].output("sacctmgr -nP show cluster")
    assert draft.deploy(tasks=[upgrade]).changed == 0
    assert (cluster.shared / "backups").read_text() == "inactive\n"


def test_without_a_command_the_database_and_the_state_are_backed_up(conversion_is_due, cluster, site, witness, job):
    ctl, folder = cluster["ctl"], "/var/lib/slurmwright/backups"
    assert ctl.run(f"ls {folder}/*").returncode != 0
    older = " ".join(f"2020010{day}T000000Z-before-1{day}.05.1-database.sql.gz" for day in (1, 2, 3))
    ctl.output(f"mkdir -m 700 {folder} && cd {folder} && touch {older} mine")
    due = ctl.output("mariadb -N slurm_acct_db", "SELECT version FROM convert_version_table")

    assert leaks(site.deploy(*LOUDLY, tasks=[RUNTIME])) == []

    second, third, dump, state, mine = ctl.output(f"ls {folder}").split()
    assert [second, third, mine] == [*older.split()[1:], "mine"]
    assert ctl.output(f"cd {folder} && stat -c %a {dump} {state}").split() == ["600", "600"]
    assert f"job.{job}/script" in ctl.output(f"tar -tzf {folder}/{state}")
    ctl.output(f"mariadb -e 'CREATE DATABASE copied' && zcat {folder}/{dump} | mariadb copied")
    assert ctl.output("mariadb -N copied", "SELECT version FROM convert_version_table") == due
    assert witness.job_state(job) == "RUNNING"


def test_a_busy_database_restarts_nothing(accounting, cluster, site, witness, fault):
    def count(condition):
        query = f"SELECT COUNT(*) FROM information_schema.processlist WHERE {condition}"
        return int(cluster["ctl"].output("mariadb --skip-column-names", query))

    invocations = witness.invocations()
    # The lock may queue behind a transaction of slurmdbd, and then holds other readers up all the same.
    lock = "systemd-run --unit=busy mariadb slurm_acct_db -e 'LOCK TABLES cluster_table WRITE; DO SLEEP(600)'"
    fault("ctl", lock, "systemctl stop busy || :")
    wait_until(lambda: count("db = 'slurm_acct_db' AND user = 'root' AND command = 'Query'"), "the lock")

    with ThreadPoolExecutor() as background:
        play = background.submit(site.play, tasks=[RUNTIME])
        wait_until(
            lambda: play.done() or count("user = 'slurm' AND command = 'Query' AND time >= 8"), "a long wait", 300
        )
        cluster["ctl"].output("systemctl stop busy")

    assert witness.started_since(invocations) == set()
    assert play.result().rc == 0


def test_restart_spares_a_slurmdbd_that_its_file_cannot_start(accounting, cluster, site, witness, fault):
    invocations = witness.invocations()
    cure = "sed -i /NoSuchKey/d /etc/slurm/slurmdbd.conf; systemctl reset-failed; systemctl start slurmdbd"
    fault("ctl", "echo NoSuchKey=1 >>/etc/slurm/slurmdbd.conf", cure)

    play = site.fail(playbook="slurmwright.hpc.restart")

    assert witness.unit_state("ctl", "slurmdbd") == "active"
    assert ("ctl", "slurmdbd") not in witness.started_since(invocations)
    assert cluster["ctl"].output("sacctmgr -nP show cluster format=Cluster") == "hpc"
    assert play.missing("NoSuchKey") == []


def test_slurmdbd_moves_to_a_host_of_its_own_and_takes_tokens(accounting, cluster, site, witness):
    wait_for_record(cluster, witness.submit("", "true"), "COMPLETED")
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
    assert [host.name for host in cluster if PASSWORD in host.output("journalctl --all --output=verbose")] == []
    before = witness.files(), witness.invocations()
    assert site.deploy().changed == 0
    assert (witness.files(), witness.invocations()) == before


def test_jwt_without_a_key_is_refused(draft, nothing_is_touched):
    draft.vars["openhpc_jwt_enabled"] = True
    draft.vars.pop("openhpc_jwt_key_b64", None)
    assert draft.fail().missing("openhpc_jwt_key_b64") == []


def test_a_user_whom_nobody_declared_is_drift(accounting, cluster, site, draft):
    site.vars["openhpc_accounts"] = [{"name": "Physics", "users": ["ada"]}]
    site.deploy(tasks=[RUNTIME])
    draft.vars |= site.vars | {"openhpc_fail_on_drift": True}
    draft.deploy("--check", tasks=[RUNTIME])
    cluster["ctl"].output("sacctmgr -i add account stray && sacctmgr -i add user bob account=physics")

    assert draft.fail("--check", tasks=[RUNTIME]).missing("Drift: .*nobody declared", "account stray", "user bob") == []
