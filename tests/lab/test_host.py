"""The lab's own promises: a host stays under its caps, and no other process is ever taken for its init."""

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import pytest

from lab import Cluster, Host, Image, LabError, cgroup, peaks

PROCESSES, MEGABYTES = 100, 200
# Both ask for a bounded amount, so a cap that does not hold fails the test and harms nothing.
THREADS = f"import threading; [threading.Timer(2, int).start() for _ in range({PROCESSES})]"
MEMORY = f"b'x' * {2 * MEGABYTES} * 2**20"


@pytest.fixture(scope="module")
def cluster() -> Iterator[Cluster]:
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SLURMWRIGHT_HOST_PROCESSES", str(PROCESSES))
        patch.setenv("SLURMWRIGHT_HOST_MEGABYTES", str(MEGABYTES))
        with Cluster.boot(f"{os.getenv('SLURMWRIGHT_PREFIX', 'lab')}-caps", Image("trixie"), ["a", "b"]) as cluster:
            yield cluster


@pytest.fixture
def capped(cluster: Cluster) -> Host:
    if cgroup.IS_UNIFIED and cluster["a"].cap == cgroup.Usage(None, None):
        pytest.skip("this machine gives the lab no cgroup controller, so its hosts have no cap")
    return cluster["a"]


@pytest.mark.parametrize("way", ["", "systemd-run --wait --pipe"], ids=["entered", "unit"])
def test_a_host_cannot_pass_its_caps(capped: Host, way: str) -> None:
    assert capped.run(f"{way} python3 -", "b'x' * 2**20").returncode == 0
    assert "can't start new thread" in capped.run(f"{way} python3 -", THREADS).stderr
    assert capped.run(f"{way} python3 -", MEMORY).returncode != 0
    assert capped.cap == cgroup.Usage(PROCESSES, MEGABYTES)
    assert capped.output("systemctl is-active ssh") == "active"


@pytest.mark.skipif(Path("/run/systemd/system").is_dir(), reason="systemd puts a host in its caller's slice")
def test_a_host_is_inside_the_cgroups_of_the_test(cluster: Cluster) -> None:
    ours, theirs = cgroup.cgroups_of(os.getpid()), cgroup.cgroups_of(int(cluster["a"].command()[4]))
    assert ours
    assert [name for name in ours if ours[name] not in theirs[name].parents] == []


def test_a_pid_that_went_to_another_process_is_not_entered(cluster: Cluster) -> None:
    host, neighbour = cluster["a"], cluster["b"]
    neighbour.command()
    for pid in (os.getpid(), neighbour._init_pid):
        host._init_pid = pid
        assert host.output("cat /proc/sys/kernel/hostname") == "a"

        prepared = [str(pid) if word == str(host._init_pid) else word for word in host.command("true")]
        assert "has ended" in subprocess.run(prepared, capture_output=True, text=True, check=False).stderr


def test_a_reboot_by_another_process_is_noticed(cluster: Cluster) -> None:
    host, same_host = cluster["b"], Cluster.find(cluster.name)["b"]
    host.command()
    same_host.power_off()
    try:
        with pytest.raises(LabError, match="b is not running"):
            host.run("true")
    finally:
        same_host.power_on()
        same_host.wait_until_booted()
    assert host.output("cat /proc/sys/kernel/hostname") == "b"


def test_the_peak_of_a_host_outlives_it(capped: Host) -> None:
    if capped.peak.megabytes is None:
        pytest.skip("this kernel keeps no peaks")
    script = f"""
from lab import Cluster, Image
with Cluster.boot("{capped.cluster.name}-peak", Image("trixie"), ["a"]) as cluster:
    cluster["a"].output("python3 -", "b'x' * 150 * 2**20")
raise SystemExit(3)"""
    status, line = peaks.measure(["env", f"PYTHONPATH={Path(__file__).parents[1]}", sys.executable, "-c", script])
    assert status == 3
    assert 150 <= int(line.split()[3]) <= MEGABYTES


def test_the_files_of_the_unified_layout_are_used(tmp_path: Path) -> None:
    """A folder stands in for the kernel, so that this also runs on a hybrid machine."""
    (tmp_path / "cgroup.subtree_control").touch()
    folders = cgroup.create_below(dict.fromkeys(("unified", *cgroup.CONTROLLERS), tmp_path), "host")
    assert (tmp_path / "cgroup.subtree_control").read_text() == "+pids +memory"
    cgroup.set_cap(folders, 7, 9)
    assert cgroup.cap_of(folders) == cgroup.Usage(None, None)

    for name in ("pids.max", "memory.max"):
        (tmp_path / "host" / name).write_text("max")
    cgroup.set_cap(folders, 7, 9)
    assert cgroup.cap_of(folders) == cgroup.Usage(7, 9)
