"""An upgrade cannot be taken back, so its steps make one test."""

import json
import re

from lab.upgrades import PASSWORD, PLAYBOOK, OldCluster

ORDER = [("ctl", "slurmdbd"), ("ctl", "slurmctld"), ("ctl2", "slurmctld"), ("c0", "slurmd")]


def a_check_says_what_cannot_be_undone(old, witness):
    play = old.site.deploy("--check", playbook=PLAYBOOK)

    assert (
        play.missing(f"cannot be undone: slurmdbd on ctl converts .* {old.new}", f"Slurm {old.old} then cannot") == []
    )
    assert (set(old.installed().values()), old.dumps(), witness.serving_nodes()) == ({old.old}, [], ["c0"])


def a_play_without_the_backup_controller_or_with_another_version_is_refused(old):
    play = old.site.fail("--limit=ctl,c0", "--extra-vars=upgrade_version=23.02", playbook=PLAYBOOK)

    assert (
        play.missing("backup controller ctl2 is not in the play", f"is 23.02, but .* would get Slurm {old.new}") == []
    )
    assert set(old.installed().values()) == {old.old}


def each_daemon_starts_once_and_in_turn(old, witness):
    counts = [witness.start_count(*daemon) for daemon in ORDER]
    schema = old.schema()

    play = old.site.deploy("-vvv", playbook=PLAYBOOK)

    assert [witness.start_count(*daemon) - 1 for daemon in ORDER] == counts
    starts = [witness.start_time(*daemon) for daemon in ORDER]
    assert starts == sorted(starts)
    assert [witness.start_count(*idle) for idle in (("c0", "slurmctld"), ("ctl2", "slurmdbd"), ("ctl", "slurmd"))] == [
        0
    ] * 3
    assert PASSWORD not in play.output
    (dump,) = old.dumps()
    assert re.search(rf"INSERT INTO `convert_version_table` VALUES\s*\(\d+,{schema}\)", dump)
    assert f",{old.jobs['ended']}," in dump


def test_an_upgrade_in_place(cluster, witness):
    old, ctl = OldCluster(cluster, ["c0"]), cluster["ctl"]
    old.add_backup_controller("ctl2")
    old.site.vars["openhpc_partitions"] = [
        {"name": "compute"},
        {"name": "closed", "nodegroups": ["compute"], "default": "NO"},
    ]
    old.start()
    ctl.output("scontrol update PartitionName=closed State=DOWN")
    before = witness.invocations()
    a_check_says_what_cannot_be_undone(old, witness)
    a_play_without_the_backup_controller_or_with_another_version_is_refused(old)
    assert witness.started_since(before) == set()

    each_daemon_starts_once_and_in_turn(old, witness)

    assert "job_state" in ctl.output("tar -tzf $(ls /var/lib/slurmwright/backups/*state.tar.gz | tail -n 1)").split()
    assert ctl.output("sinfo -h -p closed -o %a; scontrol ping | grep -c ' is UP'").split() == ["down", "2"]
    last = json.loads(ctl.output("tail -n 1 /var/lib/slurmwright/history.jsonl"))
    assert (last["playbook"], last["ending"]) == ("upgrade", "succeeded")
    old.assert_upgraded_with_every_job()
    before = witness.invocations()
    assert old.site.deploy(playbook=PLAYBOOK).changed == 0
    old.site.deploy()
    assert witness.started_since(before) == set()
