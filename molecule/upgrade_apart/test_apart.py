"""An upgrade cannot be taken back, so its steps make one test."""

import subprocess

from lab.upgrades import PLAYBOOK, OldCluster

BROKEN_DPKG = "/etc/apt/apt.conf.d/99broken"


def refusals_change_nothing(old, cluster, witness):
    before = witness.invocations()
    assert old.site.fail("--limit=ctl,c0", playbook=PLAYBOOK).missing(f"slurmdbd on db would be Slurm {old.old}") == []
    assert old.site.fail("--limit=c0", playbook=PLAYBOOK).missing("c0 would have .* newer than the controller's") == []
    cluster["c0"].output("apt-mark hold slurmd")
    cluster["ctl"].output("cp -p /etc/slurm/slurm.conf /tmp/kept && echo KillWait=77 >>/etc/slurm/slurm.conf")
    assert old.site.fail(playbook=PLAYBOOK).missing("apt-mark unhold slurmd", "has changed since slurmctld read") == []
    cluster["c0"].output("apt-mark unhold slurmd")
    cluster["ctl"].output("cp -p /tmp/kept /etc/slurm/slurm.conf")
    cluster["db"].output(
        "mkdir /var/lib/slurmwright/backups && mount -t tmpfs -o size=1m small /var/lib/slurmwright/backups"
    )
    assert old.site.fail(playbook=PLAYBOOK).missing("no room for a backup of the database") == []
    cluster["db"].output("umount /var/lib/slurmwright/backups")
    assert (witness.started_since(before), set(old.installed().values())) == (set(), {old.old})


def a_backup_command_that_fails_leaves_the_old_cluster_running(old):
    command = '{"openhpc_slurm_accounting_storage_backup_cmd": "echo no tape >&2; false"}'
    assert old.site.fail(f"--extra-vars={command}", playbook=PLAYBOOK).missing("no tape", "unfinished") == []
    assert (old.running(), old.dumps()) == ({old.old}, [])


def a_slow_conversion_shows_progress_and_a_node_fails_alone(old, cluster, witness):
    """An open transaction lets a dump read the table, and keeps a conversion from altering it."""

    def release_once_awaited():
        starts = cluster["db"].output("journalctl -t slurmwright").count(f"start slurmdbd: on Slurm {old.new}")
        if starts > 1 and not client.stdin.closed:
            assert witness.live("SLURM_VERSION").startswith(old.old)
            client.stdin.close()

    cluster["c0"].write(BROKEN_DPKG, 'DPkg::Pre-Invoke {"false";};\n')
    argv = cluster["db"].command("mariadb", "--unbuffered", "--skip-column-names", "slurm_acct_db")
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as client:
        client.stdin.write("begin; select count(*) from hpc_job_table;\n")
        assert int(client.stdout.readline()) > 0
        play = old.site.fail(playbook=PLAYBOOK, kill_when=release_once_awaited)

    assert play.missing(r"converting for \d+ s", "apt-get on c0 could not install", "slurmd runs again") == []
    assert play.count("failed") == {"c0": 1}
    assert old.installed() == {"db": old.new, "ctl": old.new, "c0": old.old, "login": old.new}
    assert (witness.serving_nodes(), witness.job_state(old.jobs["running"])) == (["ctl"], "RUNNING")
    cluster["c0"].output(f"rm {BROKEN_DPKG}")


def the_documented_way_back_works(old, cluster, witness, first_schema):
    backups = "/var/lib/slurmwright/backups"
    witness.cancel_all_jobs()
    for host in cluster:
        host.output("for unit in slurmctld slurmdbd slurmd sackd; do systemctl stop $unit || :; done")
    old.install_older_slurm()
    cluster["db"].output("mariadb -e 'drop database slurm_acct_db; create database slurm_acct_db'")
    cluster["db"].output(f"zcat $(ls {backups}/*database.sql.gz | head -n 1) | mariadb slurm_acct_db")
    cluster["ctl"].output(f"cd /srv/shared/state && rm -r ./* && tar -xzf $(ls {backups}/*state.tar.gz | tail -n 1)")

    old.site.deploy()

    assert (old.running(), old.schema()) == ({old.old}, first_schema)
    assert (witness.job_state(old.jobs["held"]), old.accounted()[old.jobs["ended"]]) == ("PENDING", "COMPLETED")
    assert witness.serving_nodes() == ["c0", "ctl"]


def test_an_upgrade_with_the_database_apart(cluster, witness):
    old = OldCluster(cluster, ["c0", "ctl"], database="db")
    old.site.groups["login"] = ["login"]
    if not cluster.image.is_before_trixie:
        old.site.vars |= {"openhpc_login_only_nodes": "login", "openhpc_login_sackd": True}
    old.start()
    first_schema = old.schema()
    on_controller = witness.start_job("-w ctl")
    refusals_change_nothing(old, cluster, witness)
    a_backup_command_that_fails_leaves_the_old_cluster_running(old)
    a_slow_conversion_shows_progress_and_a_node_fails_alone(old, cluster, witness)
    before = witness.invocations()

    old.site.deploy("--limit=c0", playbook=PLAYBOOK)

    assert witness.started_since(before) == {("c0", "slurmd")}
    assert witness.job_state(on_controller) == "RUNNING"
    assert witness.run_on("c0", origin="login") == ["c0"]
    old.assert_upgraded_with_every_job()
    the_documented_way_back_works(old, cluster, witness, first_schema)
