from lab.witness import DAEMONS


def test_an_image_build_writes_the_files_and_starts_nothing(cluster, draft, witness):
    draft.vars["openhpc_slurm_service_started"] = False
    assert draft.deploy().changed

    assert {witness.start_count(host.name, daemon) for host in cluster for daemon in DAEMONS} == {0}
    assert cluster["compute10"].output("systemctl is-enabled munge slurmd").split() == ["enabled", "enabled"]
    assert "--conf-server ctl" in cluster["compute10"].output("cat /etc/default/slurmd")
    assert "ClusterName=hpc" in cluster["ctl"].output("cat /etc/slurm/slurm.conf")
    assert len({host.output("sha256sum /etc/munge/munge.key") for host in cluster}) == 1


def test_a_controller_needs_no_nodes(draft, sinfo):
    draft.groups = {"control": ["ctl"]}
    draft.vars |= {"openhpc_enable": {"control": True, "runtime": True}, "openhpc_nodegroups": [{"name": "n/a"}]}
    draft.deploy()
    assert sinfo() == ["n/a*,up,60-00:00:00,0,n/a,"]


def test_one_node_joins(draft, sinfo):
    draft.nodes.remove("compute10")
    draft.deploy()
    assert sinfo() == ["compute*,up,60-00:00:00,1,idle,compute-a"]
