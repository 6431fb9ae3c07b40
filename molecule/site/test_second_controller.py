import pytest

from lab import wait_until

pytestmark = pytest.mark.usefixtures("runtime_only")


def controllers_up(host):
    return host.run("scontrol ping").stdout.count(" is UP")


def await_takeover(cluster, job):
    wait_until(lambda: cluster["c0"].run(f"squeue -h -j {job} -o %t").stdout.strip() == "R", "the backup to serve", 120)


@pytest.fixture(scope="module")
def job(witness):
    yield witness.start_job("-w c0")
    witness.cancel_all_jobs()


def add_backup(site, follow_manual):
    site.groups["control"] = ["ctl", "ctl2"]
    site.config["SlurmctldTimeout"] = 6
    follow_manual(site, "Backup controllers")


@pytest.fixture
def backup(site, job, follow_manual):
    site.ensure(lambda site: add_backup(site, follow_manual))


def test_a_backup_without_the_shared_folder_is_not_started(cluster, draft, witness, job, follow_manual):
    add_backup(draft, follow_manual)
    cluster["ctl2"].output("mount -t tmpfs unshared /srv/shared/state")
    try:
        play = draft.fail()
    finally:
        cluster["ctl2"].output("umount /srv/shared/state")
    assert play.missing("ctl2", "not the folder that the primary writes to") == []
    assert witness.start_count("ctl2", "slurmctld") == 0


def test_nodes_know_both_controllers(backup, cluster, site, witness, job):
    assert controllers_up(cluster["c0"]) == 2
    assert "--conf-server ctl,ctl2" in cluster["c0"].output("pgrep -a -x slurmd")
    assert site.deploy().changed == 0
    assert witness.job_state(job) == "RUNNING"


def test_no_command_fails_during_a_change(backup, cluster, site, witness, job):
    watch = "while sleep 0.1; do squeue >/dev/null 2>>/tmp/refused && echo >>/tmp/answered; done"
    cluster["c0"].output(f"systemd-run --unit=watch sh -c '{watch}'")
    site.config["SchedulerType"] = "sched/builtin"
    site.deploy()
    assert cluster["c0"].output("systemctl stop watch; test -s /tmp/answered && cat /tmp/refused") == ""
    assert "sched/builtin" in cluster["ctl2"].output("cat /etc/slurm/slurm.conf")
    assert witness.start_time("ctl2", "slurmctld") > witness.start_time("ctl", "slurmctld")


def test_a_change_that_breaks_the_nodes_is_taken_back_from_the_backup(backup, cluster, site, draft, witness, job):
    draft.vars.setdefault("openhpc_files", {})["plugstack.conf"] = "required /no/such/plugin.so\n"
    assert draft.fail().missing("/no/such/plugin.so", "Rolled back") == []
    assert cluster["ctl2"].run("grep -r /no/such /etc/slurm --include=*.conf").stdout == ""
    assert controllers_up(cluster["c0"]) == 2
    assert site.deploy().changed == 0
    assert witness.job_state(job) == "RUNNING"


def test_a_run_without_the_primary_only_mends_nodes_and_the_next_gives_it_control_back(
    backup, cluster, site, witness, job
):
    cluster["ctl"].output("systemctl disable slurmctld")
    cluster["ctl"].power_off()
    site.config["KillWait"] = 47
    try:
        await_takeover(cluster, job)
        cluster["c0"].output("systemctl stop slurmd")
        play = site.fail()
    finally:
        cluster["ctl"].power_on()
        cluster["ctl"].wait_until_booted()
    assert play.missing("ctl cannot be reached, so these changes wait") == []
    assert (play.count("unreachable"), play.count("failed")) == ({"ctl": 1}, {})
    assert witness.unit_state("c0", "slurmd") == "active"
    assert "KillWait" not in cluster["ctl2"].output("cat /etc/slurm/slurm.conf")

    site.deploy()
    assert controllers_up(cluster["c0"]) == 2
    assert witness.live("KillWait") == "47 sec"
    assert witness.job_state(job) == "RUNNING"
