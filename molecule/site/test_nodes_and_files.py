import pytest

from lab import wait_until

pytestmark = pytest.mark.usefixtures("runtime_only")

OWN_TOPOLOGY = "SwitchName=ours Nodes=c0"
# The "cloud" starts slurmd on cloud0 when the resume program asks for it.
CLOUD = "until [ -e /srv/shared/power-cloud0 ]; do sleep 0.2; done; exec slurmd -D -b --conf-server ctl"


def add_cloud_and_files(site, follow_manual):
    site.config.pop("TopologyPlugin", None)
    site.groups |= {"rack1": ["c0"], "rack2": []}
    for heading in ("Topology", "Cloud and power-saved nodes", "Other files"):
        follow_manual(site, heading)
    follow_manual(site, "Other files", 1)
    site.vars["openhpc_topology"][1]["nodes"] = "cloud[0-1]"
    site.vars["openhpc_files"] |= {
        "/etc/slurm/resume": '#!/bin/sh\ntouch "/srv/shared/power-$1"\n',
        "/etc/slurm/suspend": "#!/bin/sh\n",
    }
    site.config["SuspendTimeout"] = 1


@pytest.fixture
def cloud_and_files(site, follow_manual):
    site.ensure(lambda site: add_cloud_and_files(site, follow_manual))


def test_a_topology_of_the_site_is_left_alone_and_made_live(cluster, site, witness):
    cluster["ctl"].write("/etc/slurm/topology.conf", OWN_TOPOLOGY)
    site.config["TopologyPlugin"] = "topology/tree"
    site.deploy()
    assert cluster["ctl"].output("cat /etc/slurm/topology.conf") == OWN_TOPOLOGY
    assert "SwitchName=ours" in cluster["ctl"].output("scontrol show topology")
    cluster["ctl"].write("/etc/slurm/topology.conf", OWN_TOPOLOGY.replace("ours", "newer"))
    site.deploy()
    assert "SwitchName=newer" in cluster["ctl"].output("scontrol show topology")


def test_mistakes_are_all_named_before_any_write(draft, nothing_is_touched):
    draft.vars["openhpc_topology"] = [{"name": "leaf1", "nodes": "c0"}, {"name": "spine", "switches": ["leef1"]}]
    draft.vars["openhpc_nodegroups"].append({"name": "burst", "nodes": "cloud0"})
    draft.vars["openhpc_files"] = {"../passwd": ""}
    draft.vars["openhpc_enable"]["rest"] = True
    expected = ("Did you mean leaf1", r"nodegroups\[1\].nodes.*cloud0", r"openhpc_files.*passwd", "openhpc_jwt_enabled")
    assert draft.fail().missing(*expected) == []


def test_topology_cloud_nodes_and_files_arrive_under_a_job(cluster, site, witness, job, follow_manual):
    add_cloud_and_files(site, follow_manual)
    files = witness.files()
    assert site.deploy("--check").missing("topology.conf", "c0: write /etc/slurm/prolog", r"cloud\[0-1\]") == []
    assert witness.files() == files

    site.deploy()

    switches = cluster["ctl"].output("scontrol show topology")
    assert all(part in switches for part in ("Nodes=c0", "Nodes=cloud[0-1]", "Switches=leaf[1-2]"))
    assert "No plugin" in cluster["c0"].output("cat /run/slurm/conf/acct_gather.conf")
    assert [host.run("stat -c '%G %a' /etc/nhc.conf").stdout for host in (cluster["ctl"], cluster["c0"])] == [
        "",
        "adm 640\n",
    ]
    assert witness.job_state(job) == "RUNNING"
    witness.run_on("c0")
    assert "starts" in cluster["c0"].output("journalctl -t prolog")


def test_a_bad_served_file_is_refused_with_the_scripts(cloud_and_files, cluster, draft, witness, job):
    prolog = cluster["c0"].output("cat /etc/slurm/prolog")
    draft.vars["openhpc_files"] |= {"acct_gather.conf": "NoSuchKey=1\n", "/etc/slurm/prolog": "#!/bin/sh\nexit 1\n"}
    assert draft.fail().missing("acct_gather.conf", "rehearsal") == []
    assert cluster["c0"].output("cat /etc/slurm/prolog") == cluster["ctl"].output("cat /etc/slurm/prolog") == prolog
    assert witness.job_state(job) == "RUNNING"


def test_a_file_that_only_slurmd_rejects_is_rolled_back(cloud_and_files, cluster, site, draft, witness, job):
    packaged = cluster["ctl"].output("cat /etc/slurm/plugstack.conf")
    prolog = cluster["c0"].output("cat /etc/slurm/prolog")
    draft.vars["openhpc_files"]["plugstack.conf"] = "required /no/such/plugin.so\n"
    draft.vars["openhpc_files"]["/etc/slurm/prolog"] = "#!/bin/sh\nexit 1\n"
    assert draft.fail().missing("cause.*SPANK plugin /no/such/plugin.so", "Rolled back") == []
    assert cluster["c0"].output("cat /etc/slurm/prolog") == cluster["ctl"].output("cat /etc/slurm/prolog") == prolog
    assert site.deploy().changed == 0
    assert cluster["ctl"].output("cat /etc/slurm/plugstack.conf") == packaged
    assert witness.run_on("c0") == ["c0"]
    assert witness.job_state(job) == "RUNNING"


def test_the_resume_program_starts_a_cloud_node(cloud_and_files, cluster, site, witness):
    cloud = cluster["cloud0"]
    cloud.output("base64 -d >/etc/munge/munge.key", cluster["ctl"].output("base64 /etc/munge/munge.key"))
    cloud.write("/etc/slurm/prolog", "#!/bin/sh\n")
    cloud.output(f"chmod +x /etc/slurm/prolog; systemctl start munge; systemd-run --unit=cloud sh -c '{CLOUD}'")
    job = witness.start_job("-p burst -w cloud0")
    assert site.deploy().changed == 0
    assert witness.job_state(job) == "RUNNING"
    witness.cancel_all_jobs()
    cloud.output("systemctl stop cloud && rm -r /run/slurm")
    cluster["ctl"].output("scontrol update NodeName=cloud0 State=POWER_DOWN")


def test_a_node_that_slurm_powered_down_is_no_failure_and_is_started_when_slurm_asks(
    cloud_and_files, cluster, site, witness
):
    cluster["c0"].output("systemctl stop slurmd")
    cluster["ctl"].output("scontrol update NodeName=c0 State=POWER_DOWN")
    wait_until(lambda: witness.node_states()["c0"].endswith("~"), "c0 to power down", 120)
    assert site.deploy().changed == 0
    assert witness.unit_state("c0", "slurmd") == "inactive"

    cluster["c0"].output("systemctl disable slurmd")
    cluster["c0"].power_off()
    try:
        assert site.deploy().count("unreachable") == {}
    finally:
        cluster["c0"].power_on()
        cluster["c0"].wait_until_booted()
    cluster["ctl"].output("scontrol update NodeName=c0 State=POWER_UP")
    wait_until(lambda: witness.node_states()["c0"].endswith("#"), "Slurm to ask for c0")
    site.deploy()
    assert witness.unit_state("c0", "slurmd") == "active"
    # The hosts share the machine's time of boot, and slurmctld waits for a later one.
    cluster["c0"].output("systemctl stop slurmd; timeout 2 slurmd -D -b --conf-server ctl; systemctl start slurmd")
    wait_until(lambda: "c0" in witness.serving_nodes(), "c0 to come back")
