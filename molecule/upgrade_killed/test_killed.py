import json
import re

from lab.upgrades import PLAYBOOK, OldCluster

# What a host logs as it begins each stage.
STAGES = [
    ("c0", "download Slurm's packages"),
    ("ctl", "back up the database"),
    ("ctl", "back up the state"),
    ("ctl2", "stop slurmctld"),
    ("ctl", "stop slurmctld"),
    ("ctl", "upgrade Slurm's packages"),
    ("ctl", "start slurmdbd"),
    ("ctl", "start slurmctld"),
    ("ctl2", "upgrade Slurm's packages"),
    ("c0", "upgrade Slurm's packages"),
]


def test_an_upgrade_that_is_killed_at_each_stage_goes_on(cluster, witness):
    old = OldCluster(cluster, ["c0"])
    old.add_backup_controller("ctl2")
    old.site.config["SlurmctldTimeout"] = 6  # so that a backup which was left running would take over
    old.start()
    schema, takeovers = old.schema(), witness.follow_journal("ctl2", "slurmctld")
    log = f"journalctl -t slurmwright --since=@{cluster['ctl'].output('date +%s.%6N')}"

    for host, words in STAGES:

        def has_begun(host=host, words=words):
            return words in cluster[host].output(log)

        assert not has_begun()
        assert old.site.play(playbook=PLAYBOOK, kill_when=has_begun).rc is None, words
    old.site.deploy(playbook=PLAYBOOK)

    old.assert_upgraded_with_every_job()
    assert "Running as primary" not in takeovers()
    assert cluster["c0"].output("scontrol ping").count(" is UP") == 2
    assert re.search(rf"INSERT INTO `convert_version_table` VALUES\s*\(\d+,{schema}\)", old.dumps()[0])
    assert len(old.dumps()) == 2
    history = [
        json.loads(line) for line in cluster["ctl"].output("cat /var/lib/slurmwright/history.jsonl").splitlines()
    ]
    assert [entry["ending"] for entry in history].count("unfinished") == len(STAGES)
    assert old.site.deploy(playbook=PLAYBOOK).changed == 0
