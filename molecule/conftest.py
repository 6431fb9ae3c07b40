"""Fixtures for the scenarios' tests. A scenario's tests share one cluster and run in the order written."""

import os
from collections.abc import Iterator

import pytest

from lab import RUNTIME, Cluster, Site, Witness


@pytest.fixture(scope="session")
def cluster() -> Cluster:
    return Cluster.find(os.environ["SLURMWRIGHT_CLUSTER"])


@pytest.fixture(scope="session")
def site(cluster: Cluster) -> Site:
    """The declaration that is live. A test edits it only for a change that is to succeed."""
    return Site(cluster, os.environ["SLURMWRIGHT_NODES"].split())


@pytest.fixture(scope="session")
def runtime_only(site: Site) -> None:
    """Plays leave out the role's package checks, which cost as much as all the rest."""
    site.tasks = [RUNTIME]


@pytest.fixture
def draft(site: Site) -> Site:
    """A copy of the live declaration, for a change that is to fail."""
    return site.copy()


@pytest.fixture(scope="session")
def witness(cluster: Cluster) -> Witness:
    return Witness(cluster)


@pytest.fixture
def job(witness: Witness) -> Iterator[str]:
    """A job that runs on c0 for the length of the test."""
    yield witness.start_job("-w c0")
    witness.cancel_all_jobs()


@pytest.fixture
def nothing_is_touched(witness: Witness) -> Iterator[None]:
    """Fails the test if it writes a daemon's file or starts a daemon on any host."""
    files, invocations = witness.files(), witness.invocations()
    yield
    assert witness.files() == files
    assert witness.invocations() == invocations
