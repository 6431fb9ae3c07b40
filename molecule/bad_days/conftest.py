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


@pytest.fixture
def fault(cluster):
    """Runs shell text on a host now, and other text when the test ends."""
    cures = []

    def inject(host, script, cure):
        cures.append((host, cure))
        cluster[host].output(script, "", 600)

    yield inject
    for host, cure in reversed(cures):
        cluster[host].output(cure)
