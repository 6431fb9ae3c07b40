import pytest

from lab import RUNTIME, wait_until
from lab.logins import PAM_FILE, ROTATION_FILE, log_in, set_up_users, who_gets_in

EVERYONE = "root deploy sue oscar ida ada bob"
ADMINS = "root deploy sue oscar ida"
LOGS = {
    "SlurmctldLogFile": "/var/log/slurm/slurmctld.log",  # which Debian's package rotates
    "SlurmdLogFile": "/var/log/hpc/%n.log",
    "SlurmSchedLogFile": "/var/log/open to all/sched.log",
    "SlurmSchedLogLevel": 1,
    "JobCompType": "jobcomp/filetxt",
    "JobCompLoc": "/var/log/jobs.txt",
}


@pytest.fixture(scope="module", autouse=True)
def packaged_pam_file(cluster, site):
    """Deploys the cluster with all of it, and returns what sshd's PAM file was before."""
    text = cluster["c0"].output(f"cat {PAM_FILE}")
    set_up_users(site)
    cluster["ctl"].output("install -d -m 1777 '/var/log/open to all'")
    site.config.update(LOGS, PrologFlags="Contain")
    site.vars["openhpc_enable"]["batch"] = "{{ 'hpc_compute' in group_names }}"
    site.vars["openhpc_pam_slurm_adopt"] = "Yes"
    site.vars["openhpc_pam_admin_users"] = "oscar"
    site.vars["openhpc_pam_admin_groups"] = "sudo, wheel, audit"
    site.deploy()
    site.tasks = [RUNTIME]
    return text


def test_a_user_gets_in_only_with_a_job_and_stays_in_it(cluster, witness):
    assert who_gets_in(cluster, "c0", EVERYONE) == ADMINS
    assert "no active jobs" in log_in(cluster, "c0", "ada").stderr
    job = witness.start_job("-w c0 --uid=ada --gid=ada")
    assert who_gets_in(cluster, "c0", "ada bob") == "ada"
    where = "echo job=$SLURM_JOB_ID; cat /proc/self/cgroup"
    of_user, of_admin = (log_in(cluster, "c0", user, where).stdout for user in ("ada", "sue"))
    assert f"job={job}" in of_user
    assert ("user.slice" in of_user, "user.slice" in of_admin) == (False, True)
    witness.cancel_all_jobs()


def test_a_node_that_is_the_controller_stays_open(cluster, packaged_pam_file):
    assert cluster["ctl"].output(f"cat {PAM_FILE}") == packaged_pam_file


def test_admins_are_still_held_to_the_other_account_lines(cluster, fault):
    fault("c0", "chage --expiredate 1 sue", "chage --expiredate -1 sue")
    assert who_gets_in(cluster, "c0", "root sue oscar") == "root oscar"
    fault("c0", "echo closed >/etc/nologin", "rm /etc/nologin")
    assert who_gets_in(cluster, "c0", "root sue oscar") == "root"


@pytest.mark.parametrize("module", ["pam_slurm_adopt", "pam_succeed_if"])
def test_admins_get_in_when_a_module_is_gone(cluster, fault, module):
    path = cluster["c0"].output(f"find /usr/lib -name {module}.so")
    fault("c0", f"mv {path} {path}.gone", f"mv {path}.gone {path}")
    assert who_gets_in(cluster, "c0", ADMINS) == ADMINS


def test_logrotate_rotates_each_log_and_the_daemons_write_on(cluster, witness):
    def run_job():
        job = witness.submit("-w c0", "true")
        wait_until(lambda: witness.job_state(job) == "COMPLETED", "the job to end")
        return job

    logs = {"ctl": ["/var/log/open to all/sched.log", "/var/log/jobs.txt"], "c0": ["/var/log/hpc/c0.log"]}
    first, invocations, booted = run_job(), witness.invocations(), witness.live("BOOT_TIME")
    for host in cluster:
        assert "error" not in host.output("logrotate --debug /etc/logrotate.conf 2>&1")
        host.output(f"logrotate --force {ROTATION_FILE}")
    second = run_job()
    for host, paths in logs.items():
        for path in paths:
            old, new = (cluster[host].output(f"cat '{path}{ending}'") for ending in (".1", ""))
            assert (first in old, second in old, second in new) == (True, False, True), path
    assert (witness.invocations(), witness.live("BOOT_TIME")) == (invocations, booted)


def test_a_rerun_changes_nothing(site):
    assert site.deploy().changed == 0


def test_a_removed_node_is_left_with_nothing_of_ours_at_work(cluster, site, witness, packaged_pam_file):
    site.groups |= {"hpc_compute": ["ctl"], "spare": ["c0"]}
    site.deploy()
    c0 = cluster["c0"]
    assert witness.unit_state("c0", "slurmd") != "active"
    assert c0.run("systemctl is-enabled slurmd").stdout == "disabled\n"
    assert c0.output(f"cat {PAM_FILE}") == packaged_pam_file
    assert c0.run(f"test -e {ROTATION_FILE}").returncode == 1
    assert c0.output("sinfo -h -o %N") == "ctl"
    assert site.deploy().changed == 0
