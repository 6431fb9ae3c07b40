import pytest

pytestmark = pytest.mark.usefixtures("runtime_only")


def test_the_good_deployment_works_after_the_bad_ones(witness):
    assert witness.serving_nodes() == ["c0", "c1"]
    assert witness.run_on("c0", "c1") == ["c0", "c1"]


def test_a_typo_leaves_a_live_cluster_alone(draft, witness, job, nothing_is_touched):
    draft.config["KilWait"] = 47
    assert draft.fail().missing("openhpc_config", "KilWait", "KillWait") == []
    assert witness.job_state(job) == "RUNNING"
