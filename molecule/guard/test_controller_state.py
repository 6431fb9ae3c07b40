"""A state folder that cannot be seen is not an empty one."""

import pytest

from lab import wait_until

pytestmark = pytest.mark.usefixtures("runtime_only", "mended_on_failure")

START_SLURMCTLD = [{"slurm_service": {"name": "slurmctld", "state": "started"}}]
AS_SLURM = "setpriv --reuid=slurm --regid=slurm --clear-groups"


@pytest.fixture
def unmount_state(cluster, witness, fault):
    """Stops slurmctld and takes its folder away. Returns a function that gives both back."""
    folder = witness.live("StateSaveLocation")

    def unmount(leave_mount_point):
        mount_point = f"install -d -o slurm {folder}" if leave_mount_point else ":"
        back = f"systemctl stop slurmctld; rm -rf {folder}; mv /srv/volume {folder}"
        remount = f"if [ -e /srv/volume ]; then {back}; systemctl reset-failed; systemctl start slurmctld; fi"
        fault("ctl", f"systemctl stop slurmctld && mv {folder} /srv/volume && {mount_point}", remount)
        return lambda: cluster["ctl"].output(remount)

    return unmount


@pytest.mark.parametrize(("tasks", "leave_mount_point"), [((), False), (START_SLURMCTLD, True)], ids=["role", "module"])
def test_without_its_volume_no_controller_starts(site, witness, pending_job, unmount_state, tasks, leave_mount_point):
    folder, starts = witness.live("StateSaveLocation"), witness.start_count("ctl", "slurmctld")
    remount = unmount_state(leave_mount_point)

    play = site.play(*(["--limit=ctl"] if tasks else []), tasks=tasks)

    assert witness.start_count("ctl", "slurmctld") == starts
    assert play.rc
    assert play.missing(folder) == []
    remount()
    assert witness.job_state(pending_job) == "PENDING"


def test_nor_does_it_when_the_busy_node_is_outside_the_play(cluster, site, witness, job, unmount_state):
    starts = witness.start_count("ctl", "slurmctld")
    process = wait_until(lambda: cluster["c0"].run("pgrep -x sleep").stdout, "the job's process")
    remount = unmount_state(leave_mount_point=True)

    play = site.play("--limit=ctl")

    assert witness.start_count("ctl", "slurmctld") == starts
    assert play.rc
    remount()
    assert witness.job_state(job) == "RUNNING"
    assert cluster["c0"].output("pgrep -x sleep") == process.strip()


def test_a_folder_that_only_slurm_user_can_read_is_used(cluster, site, witness, job, fault):
    """FUSE lets nobody but its owner into a mount, not even root."""
    controller, folder = cluster["ctl"], witness.live("StateSaveLocation")
    controller.output("apt-get update && apt-get install --yes bindfs fuse3", timeout=180)
    controller.output("test -e /dev/fuse || mknod -m 666 /dev/fuse c 10 229")
    mount = f"systemctl stop slurmctld && {AS_SLURM} bindfs --no-allow-other {folder} {folder}"
    fault("ctl", mount, f"systemctl stop slurmctld; umount {folder}; systemctl start slurmctld")
    assert "Permission denied" in controller.run(f"ls {folder}").stderr
    assert "job_state" in controller.output(f"{AS_SLURM} ls {folder}")

    site.deploy()

    assert witness.job_state(job) == "RUNNING"
    assert site.deploy().changed == 0
