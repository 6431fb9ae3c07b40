import pytest

LEFTOVERS = "find /etc /var/lib/slurmwright -name '.slurmwright-staged-*'"


@pytest.fixture(scope="session")
def long_job(witness):
    return witness.start_job("-w c0")


@pytest.fixture(autouse=True)
def nothing_is_lost(runtime_only, cluster, witness, long_job):
    yield
    assert witness.job_state(long_job) == "RUNNING"
    assert [host.output(LEFTOVERS) for host in cluster] == ["", "", ""]
