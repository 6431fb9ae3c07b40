import pytest


def slurmd_of_c0(witness):
    enabled = witness.cluster["c0"].run("systemctl is-enabled slurmd").stdout.strip()
    return witness.unit_state("c0", "slurmd") == "active", enabled


@pytest.fixture(params=["keeps its flag", "loses its flag"])
def without_c0(request, draft):
    draft.groups |= {"hpc_compute": ["ctl"], "spare": ["c0"]}
    if request.param == "keeps its flag":
        draft.vars["openhpc_enable"]["batch"] = True
    return draft


def test_it_goes_once_its_job_has_ended_and_can_come_back(site, without_c0, witness):
    job = witness.start_job("-w c0")
    assert without_c0.fail().missing(job) == []
    assert (witness.job_state(job), slurmd_of_c0(witness)) == ("RUNNING", (True, "enabled"))
    without_c0.vars["openhpc_on_busy"] = "drain"
    without_c0.deploy(after_plan=witness.cancel_all_jobs)
    assert slurmd_of_c0(witness) == (False, "disabled")
    assert without_c0.deploy().changed == 0
    site.deploy()
    assert (slurmd_of_c0(witness), witness.run_on("c0")) == ((True, "enabled"), ["c0"])
    assert site.deploy().changed == 0


def test_a_rollback_brings_it_back(without_c0, witness):
    without_c0.vars["openhpc_proof_job"] = True
    without_c0.config["TaskProlog"] = "/bin/false"
    assert without_c0.fail().missing("stop and disable slurmd", "Rolled back") == []
    assert (slurmd_of_c0(witness), witness.run_on("c0")) == ((True, "enabled"), ["c0"])


def test_a_false_flag_alone_stops_nothing(draft, witness):
    draft.host_vars["c0"]["openhpc_enable"] = {"runtime": True}
    draft.deploy()
    assert slurmd_of_c0(witness) == (True, "enabled")


def test_it_stays_while_steps_of_a_lost_job_run(cluster, site, draft, witness):
    witness.start_job("-w c0 --no-requeue", "sleep 3600")
    draft.groups |= {"hpc_compute": ["ctl"], "spare": ["c0"]}
    draft.vars["openhpc_on_busy"] = "force"
    assert draft.deploy().missing("steps of a job still run") == []
    assert slurmd_of_c0(witness)[1] == "enabled"
    # A slurmstepd goes on trying to report to a controller that no longer knows it.
    cluster["c0"].output("kill -KILL $(ps -o pid= -C slurmstepd,sleep)")
    draft.deploy()
    assert slurmd_of_c0(witness) == (False, "disabled")
    site.deploy()
