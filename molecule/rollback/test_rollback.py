from concurrent.futures import ThreadPoolExecutor

import pytest

pytestmark = pytest.mark.usefixtures("runtime_only")


ROLLED_BACK = "live again"


def slurm_conf(cluster):
    return cluster["ctl"].output("cat /etc/slurm/slurm.conf")


def test_a_change_that_breaks_the_controller_is_undone(cluster, draft, witness, job):
    before = slurm_conf(cluster)
    draft.config.update(JobSubmitPlugins="nosuch", KillWait=47)

    assert draft.fail().missing("slurmctld", "nosuch", ROLLED_BACK) == []

    assert slurm_conf(cluster) == before
    assert (witness.live("KillWait"), witness.live("HASH_VAL")) == ("30 sec", "Match")
    assert witness.serving_nodes() == ["c0", "c1"]
    assert witness.job_state(job) == "RUNNING"


def test_a_change_that_breaks_every_node_is_undone(cluster, draft, witness):
    before = slurm_conf(cluster)
    draft.config.update(TaskPlugin="task/nosuch", KillWait=47)

    assert draft.fail().missing("slurmd", "nosuch", ROLLED_BACK) == []

    assert slurm_conf(cluster) == before
    assert (witness.live("KillWait"), witness.live("HASH_VAL")) == ("30 sec", "Match")
    assert witness.run_on("c0", "c1") == ["c0", "c1"]


def test_nothing_is_left_to_do_after_a_rollback(site, nothing_is_touched):
    assert site.deploy().changed == 0


def test_one_bad_node_fails_alone_and_is_mended_later(cluster, site, witness, job):
    cluster["c1"].output("systemctl stop slurmd")
    cluster["c1"].output("systemd-run --unit=squatter --socket-property=ListenStream=0.0.0.0:6818 sleep 3600")
    site.config["KillWait"] = 48

    play = site.fail()

    cluster["c1"].output("systemctl stop squatter.socket squatter.service")
    assert list(play.count("failed")) == ["c1"]
    assert play.missing("slurmd on c1", "Address already in use", ROLLED_BACK) == [ROLLED_BACK]
    assert witness.live("KillWait") == "48 sec"
    assert witness.job_state(job) == "RUNNING"

    site.deploy()
    assert witness.run_on("c1") == ["c1"]


def test_two_plays_at_once_leave_one_whole_declaration(cluster, site, witness, job):
    rivals = {seconds: site.copy() for seconds in (51, 52)}
    for seconds, rival in rivals.items():
        rival.config["KillWait"] = seconds
        rival.vars["openhpc_cgroup_config"]["AllowedRAMSpace"] = seconds

    with ThreadPoolExecutor() as pool:
        plays = dict(zip(rivals, pool.map(lambda rival: rival.play(), rivals.values()), strict=True))

    winner = int(witness.live("KillWait").split()[0])
    assert plays[winner].rc == 0
    assert witness.live("HASH_VAL") == "Match"
    for host, folder in (("ctl", "/etc/slurm"), ("c0", "/run/slurm/conf"), ("c1", "/run/slurm/conf")):
        lines = cluster[host].output(f"cat {folder}/slurm.conf {folder}/cgroup.conf").splitlines()
        assert {f"KillWait={winner}", f"AllowedRAMSpace={winner}"} <= set(lines)
    assert witness.job_state(job) == "RUNNING"
    assert rivals[winner].deploy().changed == 0
