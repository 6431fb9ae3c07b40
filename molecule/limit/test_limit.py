import pytest

from lab import wait_until

pytestmark = pytest.mark.usefixtures("runtime_only")


def node_definitions(cluster):
    return cluster["ctl"].output("sinfo -ahN -o '%N %R %z %m %f'")


def held_by(node):
    """The slurm.conf that a node last took from the controller."""
    return node.output("cat /run/slurm/conf/slurm.conf")


def test_controller_alone(cluster, site, witness, job):
    before = node_definitions(cluster)
    site.config["KillWait"] = 41
    site.deploy("--limit=ctl")
    assert witness.live("KillWait") == "41 sec"
    assert node_definitions(cluster) == before
    wait_until(lambda: "KillWait=41" in held_by(cluster["c0"]), "Slurm's own reconfigure to reach c0")
    assert witness.job_state(job) == "RUNNING"


def test_new_node_with_the_controller(site, witness, job):
    invocations = witness.invocations()
    site.nodes.append("c1")
    play = site.deploy("--limit=ctl,c1")
    assert witness.run_on("c1") == ["c1"]
    assert witness.job_state(job) == "RUNNING"
    assert ("c0", "slurmd") not in witness.started_since(invocations)
    names_the_debt = play.missing("c0.*restart|restart.*c0") == []
    assert names_the_debt == (witness.series() < "24.11")


def test_new_node_without_the_controller(site, witness, job):
    site.nodes.append("c2")
    site.deploy("--limit=c2")
    assert witness.serving_nodes() == ["c0", "c1", "c2"]
    assert witness.run_on("c2") == ["c2"]
    assert witness.job_state(job) == "RUNNING"


def test_a_later_play_pays_the_restarts_that_are_owed(site, witness, job):
    invocations = witness.invocations()
    site.deploy()
    owed = {("c0", "slurmd"), ("c1", "slurmd")} if witness.series() < "24.11" else set()
    assert witness.started_since(invocations) == owed
    assert witness.run_on("c1", "c2", origin="c0") == ["c1", "c2"]
    assert witness.job_state(job) == "RUNNING"


def test_serial_with_the_controller_in_the_last_batch(cluster, site, witness, job):
    before = node_definitions(cluster)
    site.config["KillWait"] = 42
    site.deploy(keywords={"hosts": ["c0", "c1", "c2", "ctl"], "serial": 2})
    assert witness.live("KillWait") == "42 sec"
    assert node_definitions(cluster) == before
    wait_until(lambda: all("KillWait=42" in held_by(cluster[node]) for node in site.nodes), "every node to follow")
    assert witness.job_state(job) == "RUNNING"


def test_an_unreachable_node_holds_nothing_back_and_catches_up(cluster, site, witness, job):
    before = node_definitions(cluster)
    cluster["c1"].power_off()
    site.config["KillWait"] = 43
    try:
        play = site.play()
    finally:
        cluster["c1"].power_on()
        cluster["c1"].wait_until_booted()

    assert play.missing("c1") == []
    assert set(play.count("failed")) | set(play.count("unreachable")) <= {"c1"}
    assert witness.live("KillWait") == "43 sec"
    assert node_definitions(cluster) == before
    assert witness.job_state(job) == "RUNNING"

    site.deploy()
    assert "KillWait=43" in held_by(cluster["c1"])
    assert witness.run_on("c1") == ["c1"]
