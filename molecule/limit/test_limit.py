import pytest

from lab import wait_until

pytestmark = pytest.mark.usefixtures("runtime_only", "mended_on_failure")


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


def test_controller_alone_and_just_started(cluster, site, witness, job):
    cluster["ctl"].output("systemctl reset-failed; systemctl restart slurmctld && squeue")
    site.config["MaxJobCount"] = 20041  # Slurm 22.05 needs a restart for it, which tells the nodes nothing
    site.deploy("--limit=ctl")
    wait_until(lambda: "MaxJobCount=20041" in held_by(cluster["c0"]), "the change to reach c0")
    assert witness.job_state(job) == "RUNNING"


@pytest.mark.parametrize(("node", "limit"), [("c1", "ctl,c1"), ("c2", "c2")], ids=["with-ctl", "without-ctl"])
def test_a_node_joins_and_a_later_play_restarts_the_others_if_they_need_it(site, witness, job, node, limit):
    others = {(other, "slurmd") for other in site.nodes}
    need_a_restart = others if witness.series() < "24.11" else set()
    invocations = witness.invocations()
    site.nodes.append(node)

    play = site.deploy(f"--limit={limit}")

    assert witness.serving_nodes() == site.nodes
    assert witness.run_on(node) == [node]
    assert witness.started_since(invocations).isdisjoint(others)
    assert (play.missing(r"\bc\[?0.*restart|restart.*\bc\[?0") == []) == bool(need_a_restart)

    invocations = witness.invocations()
    site.deploy()

    assert witness.started_since(invocations) == need_a_restart
    assert witness.run_on(node, origin="c0") == [node]
    assert witness.job_state(job) == "RUNNING"


@pytest.fixture
def three_nodes(site):
    site.ensure(lambda site: site.groups.update(hpc_compute=["c0", "c1", "c2"]))


def test_serial_with_the_controller_in_the_last_batch(three_nodes, cluster, site, witness, job):
    before = node_definitions(cluster)
    site.config["KillWait"] = 42
    site.deploy(keywords={"hosts": ["c0", "c1", "c2", "ctl"], "serial": 2})
    assert witness.live("KillWait") == "42 sec"
    assert node_definitions(cluster) == before
    wait_until(lambda: all("KillWait=42" in held_by(cluster[node]) for node in site.nodes), "every node to follow")
    assert witness.job_state(job) == "RUNNING"


def test_an_unreachable_node_holds_nothing_back_and_catches_up(three_nodes, cluster, site, witness, job):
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


def test_a_node_keeps_what_its_default_line_gave_it(three_nodes, cluster, site, draft, tmp_path):
    settings = cluster["ctl"].output("grep -vE '^(NodeName|NodeSet|PartitionName)=' /etc/slurm/slurm.conf")
    hardware = cluster["c0"].output(r"slurmd -C | grep -oP 'CPUs=.*ThreadsPerCore=\d+'")
    template = tmp_path / "slurm.conf.j2"
    template.write_text(
        f"{settings}\n"
        f"NodeName=DEFAULT {hardware} RealMemory=100\n"
        "NodeName=c0 Weight={{ weight }}\n"
        "NodeName=DEFAULT RealMemory=200\n"
        "NodeName=c[1-2]\n"
        "PartitionName=compute Nodes=ALL Default=YES\n"
    )
    draft.vars |= {"openhpc_slurm_conf_template": str(template), "weight": 1}
    draft.deploy()
    draft.vars["weight"] = 2

    draft.deploy("--limit=c0")

    assert cluster["ctl"].output("sinfo -hN -o '%N %m %w'").splitlines() == ["c0 100 2", "c1 200 1", "c2 200 1"]
    site.deploy()
