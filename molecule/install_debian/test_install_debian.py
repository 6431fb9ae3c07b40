import shutil


def test_a_job_runs(witness):
    assert witness.run_on("c0") == ["c0"]


def test_a_further_daemon_is_installed_without_disturbing_any(cluster, site, witness, job):
    invocations = witness.invocations()
    site.vars["openhpc_enable"]["database"] = "{{ 'control' in group_names }}"

    assert site.deploy("--tags=install").count("changed") == {"ctl": 1}

    assert cluster["ctl"].run("command -v slurmdbd && command -v mariadb").returncode == 0
    assert cluster["c0"].run("command -v slurmdbd || command -v mariadb").returncode != 0
    assert witness.started_since(invocations) == set()
    assert witness.job_state(job) == "RUNNING"


def test_a_complete_host_needs_no_mirror(cluster, site):
    shutil.rmtree(cluster.shared / "debs")
    assert site.deploy("--tags=install").changed == 0
