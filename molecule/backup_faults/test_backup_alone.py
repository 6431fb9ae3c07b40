"""Runs before accounting is turned on."""

from backups import run

from lab import RUNTIME


def test_a_cluster_without_accounting_comes_back_though_a_host_is_away(cluster, site, witness, tmp_path):
    file = tmp_path / "new folder/hpc.tar.gz"
    site.deploy(tasks=[RUNTIME])
    job = witness.start_job()
    wider = site.copy()
    wider.groups = {"away": ["gone"]} | wider.groups
    wider.host_vars["gone"] = {"ansible_host": "127.0.0.1", "ansible_port": 1}
    assert run(wider.fail, "backup", "").missing("backup_file is required") == []
    assert run(wider.fail, "restore", file).missing("cannot read .*No such file") == []
    assert run(wider.fail, "backup", file, slurm_hosts="gone:c0").missing("no controller", "gone could not be") == []

    run(wider.deploy, "backup", file)
    cluster.reimage("ctl")
    run(wider.deploy, "restore", file)

    assert witness.job_state(job) == "RUNNING"
    witness.cancel_all_jobs()
