import base64
import json
from pathlib import Path

import pytest

from lab import wait_until

BOTH_IDLE = "up,60-00:00:00,2,idle,compute10,compute-a"
MUNGE_KEY = bytes(range(256)) * 4


def fields(host, command):
    """The Key=value pairs that a `scontrol show` command prints."""
    return dict(word.split("=", 1) for word in host.output(f"scontrol show {command}").split() if "=" in word)


def test_a_second_node_has_joined(sinfo):
    assert sinfo() == [f"compute*,{BOTH_IDLE}"]


def test_only_root_can_write_facts(cluster):
    owners = cluster["compute10"].output("cd /etc/ansible/facts.d && stat -c '%U %a' . slurm.fact")
    assert owners.splitlines() == ["root 755", "root 644"]


def test_facts_are_what_scontrol_prints(cluster, witness):
    facts = json.loads(cluster["compute10"].output("cat /etc/ansible/facts.d/slurm.fact"))
    assert [facts["BOOT_TIME"], facts["HASH_VAL"]] == [witness.live("BOOT_TIME"), witness.live("HASH_VAL")]


def test_each_nodegroup_is_a_partition_and_the_last_is_the_default(draft, sinfo):
    draft.groups |= {"hpc_first": ["compute-a"], "hpc_second": ["compute10"]}
    draft.vars["openhpc_nodegroups"] = [{"name": "first", "maxtime": 30}, {"name": "second"}]
    draft.deploy()
    assert sinfo() == ["first,up,30:00,1,idle,compute-a", "second*,up,60-00:00:00,1,idle,compute10"]


@pytest.fixture(scope="class")
def rich_site(cluster, site):
    cluster["compute10"].output("mknod /dev/standin0 c 1 3 && mknod /dev/standin1 c 1 5")
    rich = site.copy()
    rich.groups |= {"hpc_cpu": ["compute-a"], "hpc_gpu": ["compute10"]}
    rich.config.update(SlurmctldSyslogDebug="error", RebootProgram="omit", PreemptType="omit", PreemptMode="omit")
    gres = [{"conf": "gpu:standin:2", "file": "/dev/standin[0-1]"}]
    beta = {"PriorityTier": 3, "Hidden": False, "AllowAccounts": ["physics", "biology"]}
    rich.vars |= {
        "openhpc_nodegroups": [
            {"name": "cpu", "ram_mb": 300, "features": ["avx"], "node_params": {"Weight": 5}, "flavor": "ignored"},
            {"name": "gpu", "gres": gres},
        ],
        "openhpc_partitions": [
            {"name": "compute", "nodegroups": ["cpu", "gpu"]},
            {"name": "beta", "nodegroups": ["cpu", "gpu"], "default": False, "partition_params": beta},
        ],
        "openhpc_slurm_job_comp_type": "jobcomp/filetxt",
        "openhpc_mpi_config": {"PMIxTimeout": 77},
        "openhpc_munge_key_b64": base64.encodebytes(MUNGE_KEY).decode(),
    }
    rich.deploy()
    return rich


@pytest.mark.usefixtures("rich_site")
class TestASiteThatUsesEverything:
    def test_partitions_share_nodegroups(self, cluster, sinfo):
        assert sinfo() == [f"beta,{BOTH_IDLE}", f"compute*,{BOTH_IDLE}"]
        beta = fields(cluster["ctl"], "partition beta")
        assert (beta["PriorityTier"], beta["AllowAccounts"]) == ("3", "physics,biology")

    def test_a_nodegroup_describes_its_nodes(self, cluster):
        node = fields(cluster["ctl"], "node compute-a")
        assert (node["RealMemory"], node["Weight"], node["AvailableFeatures"]) == ("300", "5", "nodegroup_cpu,avx")

    def test_parameters_are_set_and_omitted(self, witness):
        assert (witness.live("SlurmctldSyslogDebug"), witness.live("RebootProgram")) == ("error", "(null)")

    def test_a_job_is_given_the_gpus(self, cluster):
        job = "srun --immediate=40 --gres=gpu:standin:2 printenv SLURMD_NODENAME CUDA_VISIBLE_DEVICES"
        assert cluster["ctl"].output(job).split() == ["compute10", "0,1"]

    def test_finished_jobs_are_logged(self, cluster, witness):
        job = witness.submit("-N2", "true")
        logged = "sacct --completion --noheader --parsable2 --format=JobID,NNodes,State"
        wait_until(lambda: f"{job}|2|COMPLETED" in cluster["ctl"].output(logged), "the job in the completion log")

    def test_nodes_receive_mpi_conf(self, cluster):
        assert "PMIxTimeout=77" in cluster["compute10"].output("cat /run/slurm/conf/mpi.conf")

    def test_every_host_has_the_munge_key_that_was_given_in_wrapped_base64(self, cluster):
        assert {base64.b64decode(host.output("base64 /etc/munge/munge.key")) for host in cluster} == {MUNGE_KEY}

    def test_a_rerun_changes_nothing(self, rich_site, nothing_is_touched):
        assert rich_site.deploy().changed == 0

    def test_mpi_conf_goes_with_its_last_parameter(self, cluster, rich_site):
        assert cluster["ctl"].run("test -e /etc/slurm/mpi.conf").returncode == 0
        del rich_site.vars["openhpc_mpi_config"]
        rich_site.deploy()
        assert cluster["ctl"].run("test -e /etc/slurm/mpi.conf").returncode == 1


def test_legacy_partitions_may_share_nodes(cluster, draft, sinfo):
    del draft.vars["openhpc_nodegroups"]
    draft.vars["openhpc_slurm_partitions"] = [
        {"name": "compute", "ram_mb": 400},
        {"name": "express", "groups": [{"name": "compute"}], "default": "NO"},
    ]
    result = draft.deploy()
    assert sinfo() == [f"compute*,{BOTH_IDLE}", f"express,{BOTH_IDLE}"]
    assert fields(cluster["ctl"], "node compute10")["RealMemory"] == "400"
    assert result.missing("(?i)deprecat", "openhpc_nodegroups", "openhpc_partitions") == []


class TestACustomTemplate:
    @pytest.fixture
    def templated(self, draft):
        draft.vars["openhpc_slurm_conf_template"] = str(Path(__file__).parent / "templates/slurm.conf.j2")
        draft.environment["ANSIBLE_FILTER_PLUGINS"] = str(Path(__file__).parents[2] / "plugins/filter")
        return draft

    def test_it_sees_the_variables_and_filters(self, cluster, templated, sinfo, witness):
        templated.vars["site_setting"] = "KillWait=41"
        templated.deploy()
        assert sinfo() == [f"site*,{BOTH_IDLE}"]
        assert (witness.live("KillWait"), fields(cluster["ctl"], "node compute10")["Weight"]) == ("41 sec", "7")

    def test_it_is_validated(self, templated, nothing_is_touched):
        templated.vars["site_setting"] = "KilWait=42"
        assert templated.fail().missing("KilWait", "KillWait") == []


def test_a_nodegroup_gives_way_to_a_smaller_one(draft, sinfo):
    draft.groups = {"control": ["ctl"], "hpc_new": ["compute10"]}
    draft.vars["openhpc_nodegroups"] = [{"name": "new"}]
    draft.deploy()
    assert sinfo() == ["new*,up,60-00:00:00,1,idle,compute10"]


def test_login_only_nodes_and_hosts_outside_the_play(cluster, draft, sinfo, witness):
    # Names that this network resolves, of hosts that are never reached.
    for host in cluster:
        host.output("echo 127.0.0.2 compute11 login2 >>/etc/hosts")
    draft.groups |= {"hpc_compute": ["compute10", "compute11"], "login": ["compute-a", "login2"]}
    draft.vars["openhpc_login_only_nodes"] = "login"
    draft.vars["openhpc_enable"]["batch"] = "{{ 'hpc_compute' in group_names }}"
    draft.config["KillWait"] = 43

    draft.deploy("--limit=ctl,compute10,compute-a")

    seen = [line.removeprefix("compute*,up,60-00:00:00,").replace("unk*", "unk") for line in sinfo("compute-a")]
    assert seen == ["1,idle,compute10", "1,unk,compute11"]
    assert witness.run_on("compute10", origin="compute-a") == ["compute10"]
    assert "43 sec" in cluster["compute-a"].output("scontrol show config | grep KillWait")
    assert "Partitions" not in fields(cluster["ctl"], "node login2")
