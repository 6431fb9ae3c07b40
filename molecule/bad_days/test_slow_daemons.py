"""A daemon that waits for its disk is slow, and not dead."""

import pytest

from lab import wait_until

pytestmark = pytest.mark.usefixtures("mended_on_failure")

# While a process holds a lease on a file, whoever opens it for writing waits, as for a slow file server.
LEASE = """
import fcntl, pathlib, signal, sys, time
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGIO])
file = open(sys.argv[1])
fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
pathlib.Path("/run/lease").write_text("held")
signal.sigwait([signal.SIGIO])
pathlib.Path("/run/lease").write_text("awaited")
time.sleep(float(sys.argv[2]))
"""


@pytest.fixture
def slow_file(cluster, fault):
    """Makes the next write to a file on the controller take some seconds."""
    controller = cluster["ctl"]

    def delay(path, seconds):
        controller.write("/run/lease.py", LEASE)
        hold = f"touch {path}; chown slurm {path}; systemd-run --unit=lease python3 /run/lease.py {path} {seconds}"
        fault("ctl", hold, "systemctl stop lease; rm -f /run/lease")
        wait_until(lambda: controller.run("cat /run/lease").stdout, "the lease")

    yield delay
    assert controller.output("cat /run/lease") == "awaited"


def test_a_reconfigure_may_outlast_the_wait_of_scontrol(site, witness, slow_file):
    invocations = witness.invocations()
    log = site.config["SlurmctldLogFile"] = "/var/log/slurm/slow.log"
    slow_file(log, int(witness.live("MessageTimeout").split()[0]) + 3)

    site.deploy()

    assert witness.live("SlurmctldLogFile") == log
    assert witness.started_since(invocations) == set()


def test_slurmctld_is_not_killed_while_it_saves_its_state(site, witness, slow_file):
    invocations, journal = witness.invocations(), witness.follow_journal("ctl", "slurmctld")
    slow_file(f"{witness.live('StateSaveLocation')}/trigger_state.new", 35)

    site.deploy("--limit=ctl", playbook="slurmwright.hpc.restart")

    assert "KILL" not in journal()
    assert ("ctl", "slurmctld") in witness.started_since(invocations)
