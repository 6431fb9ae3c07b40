import pytest

pytestmark = pytest.mark.usefixtures("runtime_only")


def test_the_good_deployment_works_after_the_bad_ones(witness):
    assert witness.serving_nodes() == ["c0", "c1"]
    assert witness.run_on("c0", "c1") == ["c0", "c1"]


def test_a_typo_leaves_a_live_cluster_alone(draft, witness, job, nothing_is_touched):
    draft.config["KilWait"] = 47
    assert draft.fail().missing("openhpc_config", "KilWait", "KillWait") == []
    assert witness.job_state(job) == "RUNNING"


def test_a_slurmd_that_keeps_its_pid_over_a_reconfigure_is_no_failure(cluster, site, witness, job):
    """From 23.11, `slurmd -D` runs itself again in place. Units that sites have built start it so."""
    unit = "[Service]\nType=simple\nExecStart=\nExecStart=/usr/sbin/slurmd -D -s $SLURMD_OPTIONS\n"
    cluster["c1"].write("/etc/systemd/system/slurmd.service.d/site.conf", unit)
    cluster["c1"].output("systemctl daemon-reload && systemctl stop slurmd")
    site.deploy()
    assert " -D " in cluster["c1"].output("ps -o args= $(systemctl show -P MainPID slurmd)")
    invocations = witness.invocations()
    site.config["KillWait"] = 47

    site.deploy()

    assert "KillWait=47" in cluster["c1"].output("cat /run/slurm/conf/slurm.conf")
    assert witness.started_since(invocations) == set()
    assert witness.run_on("c1") == ["c1"]
