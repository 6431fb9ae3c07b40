import pytest

from lab.logins import set_up_users


@pytest.fixture(scope="session", autouse=True)
def deployed(site, runtime_only):
    set_up_users(site)
    site.vars["openhpc_enable"]["batch"] = "{{ 'hpc_compute' in group_names }}"
    site.deploy()


@pytest.fixture(autouse=True)
def ends_without_jobs(witness, mended_on_failure):
    yield
    witness.cancel_all_jobs()
