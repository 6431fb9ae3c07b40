"""In their order: each test starts from the cluster that the one before has left."""

import pytest
import yaml

from lab import wait_until
from lab.by_hand import DATABASE_PASSWORD, put_files, slurm_view

NODES = ("c0", "c1")


@pytest.fixture(scope="module")
def long_job(witness, site):
    """It runs a further step whenever the test asks, as a real job's script would."""
    script = "while :; do rm /srv/shared/ask 2>/dev/null && srun touch /srv/shared/answer; sleep 0.1; done"
    job = witness.start_job("--no-requeue -w n1", script)

    def still_works():
        (witness.cluster.shared / "ask").touch()
        wait_until((witness.cluster.shared / "answer").exists, "the job to run a step")
        (witness.cluster.shared / "answer").unlink()
        return witness.job_state(job) == "RUNNING"

    return still_works


def hosts_with(cluster, line):
    return sorted(host.name for host in cluster if host.run(f"grep -q '{line}' /etc/slurm/slurm.conf").returncode == 0)


def fetching(cluster):
    return [node for node in NODES if "conf-server" in cluster[node].output("ps -o args= -C slurmd")]


def test_adopting_changes_nothing_and_restarts_nothing(cluster, witness, built, adoption, site):
    assert adoption["files"] == built["files"]
    assert witness.started_since(built["invocations"]) == set()
    assert slurm_view(cluster["ctl"]) == built["view"]
    assert "reconfigure" not in adoption["first run"]
    assert site.deploy().changed == 0


@pytest.mark.usefixtures("site")
def test_the_inventory_reads_as_an_admin_would_have_written_it(adoption):
    variables = yaml.safe_load(adoption["variables"])
    assert variables["openhpc_nodes"] == {"c1": {"NodeName": "n1", "NodeHostname": "c1"}}
    assert [partition["name"] for partition in variables["openhpc_partitions"]] == ["batch", "short"]
    assert not {"KillWait", "SlurmdTimeout"} & variables["openhpc_config"].keys()
    assert "gres.conf on c0 differs" in adoption["said"]
    assert "tape is not in GresTypes" in adoption["said"]
    texts = {path: path.read_text() for path in adoption["folder"].rglob("*") if path.is_file()}
    assert "MaxJobs: 5" in texts[adoption["folder"] / "group_vars/all/slurm_accounts.yml"]
    assert DATABASE_PASSWORD not in "".join([*texts.values(), adoption["variables"], adoption["said"]])
    assert "not-for-the-output" not in adoption["variables"] + adoption["said"]
    assert [
        (path.name, path.stat().st_mode & 0o77) for path, text in texts.items() if "not-for-the-output" in text
    ] == [("slurm_secrets.yml", 0)]


def test_an_inventory_is_never_overwritten(adoption, site):
    assert (
        site.fail(f"-eadopt_dest={adoption['folder']}", playbook="slurmwright.hpc.adopt").missing("not an empty") == []
    )


@pytest.mark.usefixtures("site")
def test_a_host_without_a_daemon_gets_working_commands(witness):
    assert witness.run_on("c0", origin="sub") == ["c0"]


def test_a_change_that_breaks_the_nodes_is_taken_back_on_every_host(cluster, witness, site, draft):
    draft.config["TaskPlugin"] = "task/nosuch"
    assert draft.fail().missing("cause.*task/nosuch is not installed", "Rolled back") == []
    assert hosts_with(cluster, "nosuch") == []
    assert witness.run_on("c0") == ["c0"]
    assert site.deploy().changed == 0


def test_a_change_reaches_every_copy_and_a_limited_one_waits(cluster, witness, site, long_job):
    started = witness.invocations()
    site.config["KillWait"] = 47
    assert site.deploy("--limit=ctl,c0").missing(": n1 still has the old copy") == []
    assert (witness.live("KillWait"), hosts_with(cluster, "KillWait=47")) == ("47 sec", ["c0", "ctl"])
    heard = witness.follow_journal("c1", "slurmd")
    assert site.deploy().missing("replaced") == ["replaced"]
    assert hosts_with(cluster, "KillWait=47") == sorted(cluster.hosts)
    assert "slurmd started on" in heard() or cluster.image.is_before_trixie  # from 23.11, it runs itself anew
    assert cluster["c0"].output("cat /etc/slurm/gres.conf") == "Name=gpu File=/dev/fake0"
    assert (witness.started_since(started), fetching(cluster)) == (set(), [])
    assert long_job()
    assert site.deploy().changed == 0


def test_a_host_has_files_of_its_own(cluster, site):
    own = {"content": "check\n", "owner": "nobody", "group": "0", "mode": "0640"}
    site.host_vars["sub"] = {"openhpc_files": {"/etc/nhc.conf": own}}
    site.deploy()
    assert cluster["sub"].output("stat -c '%U:%G %a' /etc/nhc.conf") == "nobody:root 640"
    assert cluster["c0"].run("test -e /etc/nhc.conf").returncode != 0
    assert site.deploy().changed == 0


def test_a_shared_file_is_written_once_and_taken_back_and_stays_shared(cluster, witness, site, long_job):
    cluster["ctl"].output("mkdir /srv/shared/etc && cp /etc/slurm/slurm.conf /srv/shared/etc/")
    for host in ("ctl", *NODES):
        cluster[host].output("ln -sf /srv/shared/etc/slurm.conf /etc/slurm/slurm.conf")
    site.config["KillWait"] = 48
    assert site.deploy().missing(r"c\[0-1\]: check that the new", r"c\S*[01]\]?: write") == [r"c\S*[01]\]?: write"]
    assert all(cluster[host].run("test -L /etc/slurm/slurm.conf").returncode == 0 for host in ("ctl", *NODES))
    assert (witness.live("KillWait"), hosts_with(cluster, "KillWait=48")) == ("48 sec", sorted(cluster.hosts))
    draft = site.copy()
    draft.config["TaskPlugin"] = "task/nosuch"
    assert (draft.fail().missing("Rolled back"), hosts_with(cluster, "nosuch")) == ([], [])
    assert long_job()
    for host in ("ctl", *NODES):
        cluster[host].output("cp --remove-destination /srv/shared/etc/slurm.conf /etc/slurm/slurm.conf")


def test_the_cluster_becomes_configless_and_goes_back_under_a_job(cluster, witness, adoption, site, long_job):
    site.vars["openhpc_configless"] = True
    assert site.fail().missing("gres.conf cannot differ") == []
    own = next(path for path in adoption["folder"].rglob("slurm_files.yml") if "gres.conf" in path.read_text())
    own.unlink()
    group = next(group for group in site.vars["openhpc_nodegroups"] if "gres" in group or "Gres" in str(group))
    group["gres"] = [{"conf": "gpu:1", "file": "/dev/fake0", "cores": 0}]
    site.deploy()
    assert fetching(cluster) == [*NODES]
    assert hosts_with(cluster, "enable_configless") == ["c1", "ctl", "sub"]  # the job on c1 still reads its copy
    assert "(S:0)" in cluster["ctl"].output("scontrol show node c0")
    assert long_job()
    assert site.deploy().changed == 0

    site.vars["openhpc_configless"] = False
    site.deploy()
    assert (fetching(cluster), hosts_with(cluster, "enable_configless")) == ([], [])
    assert long_job()
    assert witness.run_on("c0") == ["c0"]
    assert site.deploy().changed == 0


def test_a_host_joins_under_a_qualified_name_and_finds_its_jobs_as_epilogs_do(cluster, witness, site):
    for host in cluster:
        host.output(f"echo {cluster['sub'].address} sub.example.org >>/etc/hosts")
    put_files([cluster["sub"]], {"prolog": "#!/bin/sh\n"})
    site.groups = {"machines": ["ctl", *NODES], "hpc_late": ["sub.example.org"]}
    site.host_vars["sub.example.org"] = {"ansible_host": "sub", "openhpc_enable": {"runtime": True, "batch": True}}
    site.vars["openhpc_nodegroups"].append({"name": "late"})
    site.vars["openhpc_partitions"].append({"name": "late", "default": False})
    # The adopted inventory has the host under its old name.
    site.deploy("--limit=!sub")
    assert "batch*" in cluster["ctl"].output("sinfo -hN -o '%N %P' | grep ^sub").split(), "it has Nodes=ALL"
    job = witness.start_job("-p late")
    assert cluster["sub"].output("squeue --noheader --format=%A --node=localhost") == job
