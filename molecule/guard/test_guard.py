from concurrent.futures import ThreadPoolExecutor

import pytest

from lab import stalled_plays, wait_until

pytestmark = pytest.mark.usefixtures("runtime_only", "mended_on_failure")


ADMINS_REASON = "fan is loud, ticket=4711"


def remove_node(site):
    site.nodes.remove("c0")


def rename_partition(site):
    site.vars["openhpc_partitions"] = [{"name": "batch", "nodegroups": ["compute"]}]


def move_spool_folder(site):
    site.config["SlurmdSpoolDir"] = "/var/spool/elsewhere"


def move_state_folder(site):
    site.vars["openhpc_state_save_location"] = "/srv/shared/state"


@pytest.mark.parametrize(
    ("change", "subject"),
    [
        (remove_node, "c0"),
        (rename_partition, "compute"),
        (move_spool_folder, "SlurmdSpoolDir"),
    ],
)
def test_refuses_to_lose_a_running_job(draft, witness, job, nothing_is_touched, change, subject):
    change(draft)
    assert draft.fail().missing(subject, job, "openhpc_on_busy") == []
    assert witness.job_state(job) == "RUNNING"
    assert witness.serving_nodes() == ["c0", "c1"]


@pytest.mark.parametrize(("change", "subject"), [(remove_node, "c0"), (rename_partition, "compute")])
def test_refuses_to_lose_a_pending_job(draft, witness, pending_job, nothing_is_touched, change, subject):
    change(draft)
    assert draft.fail().missing(subject, pending_job) == []
    assert witness.job_state(pending_job) == "PENDING"


def test_a_job_that_starts_between_plan_and_apply_is_kept(draft, witness, nothing_is_touched):
    jobs = []
    remove_node(draft)
    try:
        play = draft.fail(after_plan=lambda: jobs.append(witness.start_job("-w c0")))
        assert witness.job_state(*jobs) == "RUNNING"
        assert witness.serving_nodes() == ["c0", "c1"]
        assert play.missing("c0", *jobs) == []
    finally:
        witness.cancel_all_jobs()


def test_a_drain_that_times_out_changes_nothing(draft, witness, job, nothing_is_touched):
    remove_node(draft)
    draft.vars |= {"openhpc_on_busy": "drain", "openhpc_drain_timeout": 1}
    assert draft.fail().missing("drain.timeout", job) == []
    assert witness.job_state(job) == "RUNNING"
    assert witness.serving_nodes() == ["c0", "c1"]


def test_a_second_play_leaves_the_drain_of_the_first(site, draft, witness, job):
    site.config["SlurmdSpoolDir"] = "/var/spool/first-play"

    with ThreadPoolExecutor() as background:
        first = background.submit(site.deploy, "--extra-vars=openhpc_on_busy=drain")
        try:
            wait_until(lambda: first.done() or witness.node_states()["c0"] == "draining", "c0 to drain")
            # Left to run, the first play would drain c0 again at once, and hide that it had been in service.
            with stalled_plays():
                draft.play()
                states = witness.node_states()
        finally:
            witness.cancel_all_jobs()
        first.result()

    assert states["c0"] == "draining"
    assert witness.live("SlurmdSpoolDir") == "/var/spool/first-play"
    assert witness.serving_nodes() == ["c0", "c1"]


def test_drain_waits_for_the_job_and_keeps_an_admins_drain(cluster, site, witness):
    cluster["ctl"].output(f"scontrol update nodename=c1 state=drain reason='{ADMINS_REASON}'")
    job = witness.start_job("-w c0", "until [ -e /srv/shared/finish ]; do sleep 0.2; done")
    move_spool_folder(site)

    with ThreadPoolExecutor() as background:
        play = background.submit(site.deploy, "--extra-vars=openhpc_on_busy=drain")
        try:
            wait_until(lambda: play.done() or witness.node_states()["c0"] == "draining", "c0 to drain")
            assert not play.done(), play.result().output
            assert witness.live("SlurmdSpoolDir") != "/var/spool/elsewhere"
        finally:
            (cluster.shared / "finish").touch()
        play.result()

    assert witness.job_state(job) == "COMPLETED"
    assert witness.live("SlurmdSpoolDir") == "/var/spool/elsewhere"
    assert witness.node_states() == {"c0": "idle", "c1": "drained"}
    assert witness.reason("c1") == ADMINS_REASON
    cluster["ctl"].output("scontrol update nodename=c1 state=resume")


def test_the_state_folder_moves_under_jobs(site, witness, job, pending_job):
    site.vars["openhpc_state_save_location"] = "/srv/shared/first-move"
    site.deploy()

    assert witness.live("StateSaveLocation") == "/srv/shared/first-move"
    assert (witness.job_state(job), witness.job_state(pending_job)) == ("RUNNING", "PENDING")


def test_force_goes_on_and_lists_what_was_lost(site, witness, job):
    rename_partition(site)
    assert site.deploy("--extra-vars=openhpc_on_busy=force").missing(job) == []
    assert witness.partitions() == {"batch": "c[0-1]"}
    assert witness.job_state(job) != "RUNNING"


def test_the_same_changes_just_work_on_an_idle_cluster(site, witness):
    last_job = witness.submit("--hold")
    witness.cancel_all_jobs()
    remove_node(site)
    move_state_folder(site)
    site.vars["openhpc_partitions"] = [{"name": "idle", "nodegroups": ["compute"]}]
    site.config["SlurmdSpoolDir"] = "/var/spool/idle"
    site.deploy()

    assert witness.partitions() == {"idle": "c1"}
    assert witness.live("SlurmdSpoolDir") == "/var/spool/idle"
    assert witness.live("StateSaveLocation") == "/srv/shared/state"
    assert int(witness.live("NEXT_JOB_ID")) > int(last_job), "the controller's state did not move with the folder"
    assert witness.run_on("c1") == ["c1"]
