import pytest


def test_the_new_node_serves(witness):
    assert witness.serving_nodes() == ["c0", "c1", "c2"]
    assert witness.run_on("c1", "c2") == ["c1", "c2"]


def test_the_job_still_runs(cluster, witness):
    job = cluster["ctl"].output("squeue -h -t all --name=survivor -o %i")
    assert witness.job_state(job) == "RUNNING"
    assert cluster["c0"].output("ps -C sleep -o args=") == "sleep 3600"


def test_the_new_slurmd_was_started_once(witness):
    assert witness.start_count("c2", "slurmd") == 1


@pytest.mark.parametrize("old_node", ["c0", "c1"])
def test_old_nodes_know_the_new_one(witness, old_node):
    assert witness.run_on("c2", origin=old_node) == ["c2"]


def test_daemons_were_restarted_only_where_this_slurm_needs_it(witness):
    restarts = 0 if witness.series() >= "24.11" else 1
    for host, daemon in (("ctl", "slurmctld"), ("c0", "slurmd"), ("c1", "slurmd")):
        assert (witness.start_count(host, "munge"), witness.start_count(host, daemon)) == (1, 1 + restarts)
