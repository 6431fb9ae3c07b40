import pytest

from lab import RUNTIME

pytestmark = pytest.mark.usefixtures("runtime_only")


def test_every_node_serves(witness):
    assert witness.serving_nodes() == ["c0", "c1"]
    assert witness.run_on("c0", "c1") == ["c0", "c1"]


def test_each_daemon_is_enabled_and_was_started_once(cluster, witness):
    for host, daemon in (("ctl", "slurmctld"), ("c0", "slurmd"), ("c1", "slurmd")):
        assert cluster[host].output(f"systemctl is-enabled munge {daemon}").split() == ["enabled", "enabled"]
        shown = cluster[host].output(f"systemctl show --value -p UnitFileState,NeedDaemonReload munge {daemon}")
        assert set(shown.split()) == {"enabled", "no"}
        assert (witness.start_count(host, "munge"), witness.start_count(host, daemon)) == (1, 1)


def test_nodes_are_configless_on_both_layouts(cluster):
    for node, options_file in (("c0", "/etc/default/slurmd"), ("c1", "/etc/sysconfig/slurmd")):
        assert "--conf-server ctl" in cluster[node].output(f"cat {options_file}")
        assert "--conf-server ctl" in cluster[node].output("ps -o args= $(systemctl show -P MainPID slurmd)")
        assert cluster[node].run("test -e /etc/slurm/slurm.conf").returncode == 1


def test_rerun_after_and_during_jobs_changes_nothing(site, witness, job, nothing_is_touched):
    assert witness.run_on("c1") == ["c1"]
    assert site.deploy().changed == 0
    assert witness.job_state(job) == "RUNNING"
    assert witness.serving_nodes() == ["c0", "c1"]


def test_a_run_just_after_the_controller_started_restarts_no_busy_node(cluster, site, witness, job):
    cluster["ctl"].output("systemctl reset-failed; systemctl restart slurmctld && squeue")
    invocations = witness.invocations()
    site.deploy()
    assert witness.started_since(invocations) == set()
    assert witness.job_state(job) == "RUNNING"


def test_check_apply_check_apply(site, witness, job):
    files, invocations = witness.files(), witness.invocations()
    site.config["KillWait"] = 47

    prediction = site.deploy("--check", "--diff")
    assert prediction.changed
    assert prediction.missing("KillWait=47", "reconfigure") == []
    assert witness.files() == files
    assert witness.live("KillWait") == "30 sec"

    assert site.deploy().changed
    assert witness.live("KillWait") == "47 sec"

    assert site.deploy("--check").changed == 0
    assert site.deploy().changed == 0
    assert witness.started_since(invocations) == set()
    assert witness.job_state(job) == "RUNNING"


def test_partitions_share_nodes_and_a_group_may_be_empty(site, witness):
    site.groups["hpc_later"] = []
    site.vars["openhpc_nodegroups"].append({"name": "later"})
    site.vars["openhpc_partitions"] = [
        {"name": "compute"},
        {"name": "express", "nodegroups": ["compute", "later"], "default": "NO", "maxtime": "30"},
        {"name": "later", "default": "NO"},
    ]
    site.deploy()
    assert witness.partitions() == {"compute": "c[0-1]", "express": "c[0-1]", "later": ""}
    assert witness.run_on("c0", "c1", flags="-p express") == ["c0", "c1"]


def test_a_play_killed_after_its_first_write_is_healed(cluster, site, witness, job):
    slurm_conf = cluster["ctl"].root / "etc/slurm/slurm.conf"
    site.config["MaxJobCount"] = 4321
    assert site.play(kill_when=lambda: "4321" in slurm_conf.read_text()).rc is None

    site.deploy()
    assert witness.live("MaxJobCount") == "4321"
    for node in site.nodes:
        assert "MaxJobCount=4321" in cluster[node].output("cat /run/slurm/conf/slurm.conf")
    assert witness.serving_nodes() == ["c0", "c1"]
    assert witness.job_state(job) == "RUNNING"


def test_handlers_restart_the_daemons_in_order(cluster, site, witness, job):
    cluster["ctl"].output("systemctl start mariadb")
    grant = "grant all on slurm_acct_db.* to slurm@localhost identified by 'only-for-tests'"
    cluster["ctl"].output("mariadb", stdin=f"create database slurm_acct_db; {grant}")
    site.vars["openhpc_enable"]["database"] = "{{ 'control' in group_names }}"
    site.vars |= {"openhpc_slurmdbd_mysql_host": "localhost", "openhpc_slurmdbd_mysql_password": "only-for-tests"}
    site.deploy()
    invocations = witness.invocations()

    handlers = [f"Restart {daemon} service" for daemon in ("slurmd", "slurmctld", "slurmdbd")]
    site.deploy(tasks=[RUNTIME, {"ansible.builtin.debug": None, "changed_when": True, "notify": handlers}])

    expected = [("ctl", "slurmdbd"), ("ctl", "slurmctld"), ("c0", "slurmd"), ("c1", "slurmd")]
    assert witness.started_since(invocations) == set(expected)
    slurmdbd, slurmctld, *slurmds = (witness.start_time(host, daemon) for host, daemon in expected)
    assert slurmdbd < slurmctld < min(slurmds)
    assert witness.serving_nodes() == ["c0", "c1"]
    assert witness.job_state(job) == "RUNNING"


def test_no_daemon_finds_a_default_defunct(cluster):
    for host, daemon in (("ctl", "slurmctld"), ("c0", "slurmd")):
        journal = cluster[host].output(f"journalctl -o cat -u {daemon}")
        assert f"{daemon} version" in journal
        assert "defunct" not in journal
