import json
import stat

import backups
from backups import run

from lab import wait_until


def test_a_blank_controller_comes_back_with_its_queue_and_history(cluster, site, witness, tmp_path):
    file, ctl = tmp_path / "hpc.tar.gz", cluster["ctl"]
    backups.deploy_with_accounting(site)
    earlier = backups.finish_a_job(witness)
    running = backups.start_job_that_waits(witness)
    wait_until(lambda: backups.starts_of(cluster, running), "the job to start")
    invocations = witness.invocations()
    held = backups.start_job_that_waits(witness, "--hold")

    saved = run(site.deploy, "backup", file, "-vvvv")

    assert [(path, stat.S_IMODE(path.stat().st_mode)) for path in tmp_path.iterdir()] == [(file, 0o600)]
    assert witness.invocations() == invocations
    assert ctl.output(backups.LEFTOVERS) == ""

    cluster.reimage("ctl")
    backups.start_database_server(ctl)
    restored = run(site.deploy, "restore", file, "-vvvv", "--diff")

    assert restored.missing(f"job {running}: running since before the backup") == []
    assert backups.leaks(cluster, saved) + backups.leaks(cluster, restored) == []
    assert [witness.job_state(job) for job in (running, held)] == ["RUNNING", "PENDING"]
    assert backups.recorded_state(cluster, earlier) == "COMPLETED"
    assert ctl.output(backups.LEFTOVERS) == ""
    entry = json.loads(ctl.output("tail -n 1 /var/lib/slurmwright/history.jsonl"))
    assert (entry["playbook"], entry["ending"]) == ("restore", "succeeded")
    assert site.deploy().changed == 0
    ctl.output(f"scontrol release {held}")
    for job in (running, held):
        backups.let_end(witness, job)
        assert backups.starts_of(cluster, job) == 1
