import pytest

pytestmark = pytest.mark.usefixtures("runtime_only")


def test_a_hand_edit_that_went_live_is_undone(cluster, site, witness, job):
    cluster["ctl"].output("echo MinJobAge=777 >>/etc/slurm/slurm.conf && scontrol reconfigure")
    assert witness.live("MinJobAge") == "777 sec"
    assert site.deploy().changed
    assert witness.live("MinJobAge") == "300 sec"
    assert "777" not in cluster["ctl"].output("grep -i MinJobAge /etc/slurm/slurm.conf || true")
    assert witness.job_state(job) == "RUNNING"


def test_stopped_daemons_are_started(cluster, site, witness, job):
    invocations = witness.invocations()
    cluster["ctl"].output("systemctl stop slurmctld")
    cluster["c0"].output("systemctl stop slurmd")
    assert site.deploy().changed
    assert witness.started_since(invocations) == {("ctl", "slurmctld"), ("c0", "slurmd")}
    assert witness.job_state(job) == "RUNNING"
    assert witness.serving_nodes() == site.nodes


def test_a_replaced_munge_key_is_put_back(cluster, site, witness):
    cluster["c0"].output("head -c 128 /dev/urandom >/etc/munge/munge.key && systemctl restart munge")
    credential = cluster["ctl"].output("munge -n")
    assert cluster["c0"].run("unmunge", stdin=credential).returncode != 0
    assert site.deploy().changed
    assert cluster["c0"].run("unmunge", stdin=credential).returncode == 0
    assert witness.run_on("c0") == ["c0"]
