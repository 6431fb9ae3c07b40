import pytest


@pytest.mark.usefixtures("nothing_is_touched")
def test_check_mode_shows_the_first_deployment(site):
    play = site.deploy("--check", "--diff")
    assert play.changed
    assert play.missing("slurmctld", "slurmd", "ClusterName=hpc") == []
