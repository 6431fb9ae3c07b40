"""What the scenarios of backup and restore share."""

import base64
import json

from lab import RUNTIME, wait_until

# It takes every kind of quoting on its way to the database server.
PASSWORD = "correct'horse$battery;`staple"
LEFTOVERS = "find /var/lib/slurmwright -name 'slurmwright-transfer' -o -name 'restore_*'"


def sql(host, statements):
    return host.output("mariadb -N", statements, 300)


def start_database_server(host):
    host.output("systemctl start mariadb", "", 120)


def deploy_with_accounting(site, database_host="ctl"):
    host = site.cluster[database_host]
    start_database_server(host)
    password = PASSWORD.replace("'", "''")
    grant = f"GRANT ALL ON slurm_acct_db.* TO slurm@localhost IDENTIFIED BY '{password}'"
    sql(host, f"CREATE DATABASE IF NOT EXISTS slurm_acct_db; {grant}")
    site.tasks = [RUNTIME]
    site.vars["openhpc_enable"]["database"] = f"{{{{ inventory_hostname == '{database_host}' }}}}"
    site.vars |= {
        "openhpc_slurm_accounting_storage_type": "accounting_storage/slurmdbd",
        "openhpc_slurm_accounting_storage_host": database_host,
        "openhpc_slurmdbd_host": database_host,
        "openhpc_slurmdbd_mysql_host": "localhost",
        "openhpc_slurmdbd_mysql_password": PASSWORD,
    }
    site.deploy()


def run(play, name, file, *flags, kill_when=None, **variables):
    """`play` is a site's `play`, `deploy` or `fail`."""
    extra = json.dumps({"backup_file": str(file)} | variables)
    return play("-e", extra, *flags, playbook=f"slurmwright.hpc.{name}", kill_when=kill_when, timeout=900)


def recorded_state(cluster, job):
    return cluster["ctl"].run(f"sacct -nXP --format=State --jobs={job}").stdout.strip()


def finish_a_job(witness):
    job = witness.submit(script="true")
    wait_until(lambda: recorded_state(witness.cluster, job) == "COMPLETED", f"job {job} to be in accounting")
    return job


def start_job_that_waits(witness, flags=""):
    """It notes each start, and runs a step and ends once `let_end` is called."""
    base = "/srv/shared/job-$SLURM_JOB_ID"
    script = f"echo >>{base}.began; until [ -e {base}.go ]; do sleep 0.2; done; srun true"
    return witness.submit(flags, script)


def starts_of(cluster, job):
    began = cluster.shared / f"job-{job}.began"
    return began.read_text().count("\n") if began.exists() else 0


def let_end(witness, job):
    (witness.cluster.shared / f"job-{job}.go").touch()
    wait_until(lambda: witness.job_state(job) == "COMPLETED", f"job {job} to complete")


def leaks(cluster, result):
    key = base64.b64decode(cluster["c0"].output("base64 /etc/munge/munge.key"))
    secrets = ("horse", base64.b64encode(key).decode()[:40])
    return [secret for secret in secrets if secret in result.output]
