"""Input far past the stated limits is refused by name, within a cap on memory and on CPU time."""

import json
import platform
import resource
import subprocess

import pytest

from lab import CHECKOUT

PROGRAM = CHECKOUT / "bin" / platform.machine() / "slurmwright"
CAPS = {resource.RLIMIT_AS: 400 << 20, resource.RLIMIT_CPU: 10}
HEAD = "ClusterName=hpc\nSlurmctldHost=ctl\n"


def refusal(module, arguments_file):
    def cap():
        for kind, most in CAPS.items():
            resource.setrlimit(kind, (most, most))

    done = subprocess.run([PROGRAM, module, arguments_file], capture_output=True, preexec_fn=cap, check=False)
    assert done.returncode == 1, done.stderr
    return " ".join(" ".join(json.loads(done.stdout)["report"]).split())


@pytest.fixture
def refuse(tmp_path):
    def call(module, **arguments):
        (tmp_path / "arguments").write_text(json.dumps(arguments | {"_ansible_check_mode": True}))
        return refusal(module, tmp_path / "arguments")

    return call


@pytest.fixture
def refuse_conf(refuse, tmp_path):
    return lambda lines: refuse("slurm_conf", dest=str(tmp_path / "slurm.conf"), content=HEAD + lines)


@pytest.mark.parametrize(
    "hostlist", ["n[0-99999999999]", "a[0-9999]b[0-9999]c[0-9999]", "n[0-65535]," * 1000], ids=range(3)
)
def test_an_enormous_hostlist(refuse, refuse_conf, hostlist):
    assert "name: is no valid hostlist" in refuse("slurm_node", name=hostlist, state="drained")
    assert "is no valid hostlist" in refuse_conf(f"NodeName={hostlist}\n")


def test_a_file_that_includes_itself(refuse_conf):
    assert "does a file include itself?" in refuse_conf("Include slurm.conf\n")


def test_files_that_include_each_other(refuse_conf, tmp_path):
    (tmp_path / "a.conf").write_text("Include b.conf\n" * 2)
    (tmp_path / "b.conf").write_text(f"Include {tmp_path}/a.conf\n" * 2)
    assert "does a file include itself?" in refuse_conf("Include a.conf\n")


def test_includes_that_multiply(refuse_conf, tmp_path):
    for level in range(12):
        (tmp_path / f"{level}.conf").write_text(f"Include {level + 1}.conf\n" * 10)
    (tmp_path / "12.conf").write_text("KillWait=1\n")
    assert "more than 1000 files are included" in refuse_conf("Include 0.conf\n")


def test_a_gigabyte_of_arguments(tmp_path):
    with (tmp_path / "arguments").open("wb") as file:
        file.write(b'{"content": "')
        file.truncate(1 << 30)
    assert "larger than 64 MiB" in refusal("slurm_conf", tmp_path / "arguments")


def test_arguments_without_end():
    assert "larger than 64 MiB" in refusal("slurm_conf", "/dev/zero")


def test_arguments_nested_without_end(tmp_path):
    (tmp_path / "arguments").write_text("[" * 10_000_000)
    assert "nested more than 64 deep" in refusal("slurm_conf", tmp_path / "arguments")
