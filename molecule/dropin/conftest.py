import pytest


@pytest.fixture
def sinfo(cluster):
    """Partition, availability, time limit, node count, state and nodes. Asked once: the role has done the waiting."""
    return lambda host="ctl": sorted(cluster[host].output("sinfo -h -o %P,%a,%l,%D,%t,%N").splitlines())
