def test_reconfigure_needs_only_the_controller(cluster, site, witness, job):
    invocations = witness.invocations()
    site.config["KillWait"] = 44
    site.deploy("--limit=ctl", playbook="slurmwright.hpc.reconfigure")
    assert witness.live("KillWait") == "44 sec"
    assert witness.started_since(invocations) == set()
    assert witness.job_state(job) == "RUNNING"


def test_restart_goes_in_order_and_keeps_jobs(site, witness, job):
    invocations = witness.invocations()
    site.deploy(playbook="slurmwright.hpc.restart")
    slurmds = [(node, "slurmd") for node in site.nodes]
    assert witness.started_since(invocations) >= {("ctl", "slurmctld"), *slurmds}
    assert witness.start_time("ctl", "slurmctld") < min(witness.start_time(*slurmd) for slurmd in slurmds)
    assert witness.serving_nodes() == site.nodes
    assert witness.job_state(job) == "RUNNING"


def test_restart_spares_a_controller_that_its_file_cannot_start(site, witness, job, fault):
    invocations = witness.invocations()
    cure = "sed -i /nosuch/d /etc/slurm/slurm.conf; systemctl reset-failed; systemctl start slurmctld"
    fault("ctl", "echo JobSubmitPlugins=nosuch >>/etc/slurm/slurm.conf", cure)

    play = site.fail(playbook="slurmwright.hpc.restart")

    assert witness.unit_state("ctl", "slurmctld") == "active"
    assert ("ctl", "slurmctld") not in witness.started_since(invocations)
    assert witness.job_state(job) == "RUNNING"
    assert play.missing("nosuch") == []
