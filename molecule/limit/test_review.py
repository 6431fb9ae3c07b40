import json

import pytest

pytestmark = pytest.mark.usefixtures("runtime_only")


def history(cluster):
    return [json.loads(line) for line in cluster["ctl"].output("cat /var/lib/slurmwright/history.jsonl").splitlines()]


def test_a_refused_plan_is_written_for_review(cluster, draft, job, tmp_path, nothing_is_touched):
    draft.vars["openhpc_plan_report"] = str(tmp_path / "new/plan")
    draft.vars["openhpc_files"] = {"/etc/slurm/notify": "#!/bin/sh\nkey=hunter-two\n"}
    draft.config.update(SlurmdSpoolDir="/var/spool/elsewhere", AccountingStoragePass="hunter-three")

    draft.fail("--check")

    data, page = ((tmp_path / f"new/plan.{ending}").read_text() for ending in ("json", "md"))
    plan = json.loads(data)
    assert (plan["format"], plan["result"], job in plan["at_risk"][0]) == (1, "refused", True)
    assert "\n+ SlurmdSpoolDir=/var/spool/elsewhere\n" in page
    assert "hunter" not in data + page


def test_a_nightly_check_fails_on_drift_until_a_run_has_mended_it(cluster, site, draft):
    draft.vars["openhpc_fail_on_drift"] = "yes"
    draft.environment["SLURMWRIGHT_BY"] = "ada"
    site.deploy()
    before = history(cluster)
    cluster["c0"].output("systemctl disable slurmd")
    cluster["ctl"].output("scontrol update PartitionName=compute MaxTime=7")

    play = draft.fail("--check")

    assert play.missing("Drift: c0", "enable slurmd", "Drift: slurmctld on ctl .*scontrol update", "MaxTime") == []
    assert history(cluster) == before
    cluster["ctl"].output("scontrol reconfigure")
    draft.deploy()
    draft.deploy("--check")
    (entry,) = history(cluster)[len(before) :]
    assert (entry["by"], entry["ending"], entry["changes"][0]) == ("ada", "succeeded", "c0: enable slurmd (at boot)")
