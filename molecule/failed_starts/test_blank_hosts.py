import pytest

from lab import WITHOUT_CGROUPS

pytestmark = pytest.mark.usefixtures("runtime_only")


NODE_DEFINED_TWICE = """\
ClusterName=hpc
SlurmctldHost=ctl
SlurmUser=slurm
StateSaveLocation=/var/lib/slurm/slurmctld
NodeName=c[0-1]
NodeName=c1
PartitionName=compute Nodes=ALL
"""


@pytest.mark.usefixtures("nothing_is_touched")
def test_all_mistakes_in_the_variables_are_named_at_once(draft):
    draft.config["SchedulerTyp"] = "sched/builtin"
    draft.groups["hpc_express"] = ["c1"]
    draft.vars["openhpc_nodegroups"].append({"name": "express"})
    play = draft.fail()
    assert play.missing("openhpc_config", r"SchedulerTyp\b", "SchedulerType") == []
    assert play.missing("openhpc_nodegroups", "c1.*express|express.*c1") == []


@pytest.mark.usefixtures("nothing_is_touched")
def test_overstated_memory_is_refused(cluster, draft):
    real_memory = cluster["c0"].output(r"slurmd -C | grep -oP 'RealMemory=\K\d+'")
    draft.vars["openhpc_nodegroups"][0]["ram_mb"] = 90_000_000
    assert draft.fail().missing("ram_mb", "90000000", real_memory) == []


def test_slurm_service_alone_explains_a_node_defined_twice(cluster, draft, witness):
    controller = cluster["ctl"]
    controller.write("/etc/slurm/slurm.conf", NODE_DEFINED_TWICE)
    controller.output("systemctl start munge")

    play = draft.fail("--limit=ctl", tasks=[{"slurm_service": {"name": "slurmctld", "state": "started"}}])

    assert witness.unit_state("ctl", "slurmctld") == "failed"
    assert play.missing("cause .*c1", "evidence .*Duplicated Node(Host)?Name c1", "remedy ") == []
    controller.output("rm -f /etc/slurm/slurm.conf /var/lib/slurm/slurmctld/*")


def test_a_missing_plugin_is_named_and_no_slurmd_is_started(draft, witness):
    draft.config["JobSubmitPlugins"] = "nosuch"
    play = draft.fail()
    assert play.missing("slurmctld on ctl", "cause .*nosuch", "evidence ", "remedy ") == []
    assert witness.unit_state("ctl", "slurmctld") != "active"
    assert [witness.start_count(node, "slurmd") for node in draft.nodes] == [0, 0]


def test_slurmd_dying_of_the_default_cgroup_plugins_is_explained(cluster, draft, witness):
    if "memory" in cluster["c0"].run("cat /sys/fs/cgroup/cgroup.controllers").stdout:
        pytest.skip("these hosts have cgroup controllers, so the defaults may work")
    for key in WITHOUT_CGROUPS:
        del draft.config[key]
    del draft.vars["openhpc_cgroup_config"]
    play = draft.fail()
    assert play.missing(r"slurmd on c[\[0]", "cause .*cgroup", "evidence ", "remedy ") == []
    assert "active" not in [witness.unit_state(node, "slurmd") for node in draft.nodes]
