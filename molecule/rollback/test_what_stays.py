"""What an admin or a package made survives our changes."""

import struct

import pytest

pytestmark = pytest.mark.usefixtures("runtime_only", "mended_on_failure")

# The kernel's form of user::rw-, user:4000:rw-, group::r--, mask::rw-, other::r--. The hosts have no setfacl.
ACL = struct.pack("<I" + "HHi" * 5, 2, 0x01, 6, -1, 0x02, 6, 4000, 0x04, 4, -1, 0x10, 6, -1, 0x20, 4, -1)


@pytest.mark.parametrize("host", ["ctl", "c0"])
def test_a_packages_file_comes_back_when_ours_is_no_longer_declared(cluster, packaged_files, host):
    before, replaced, after = packaged_files[host]
    assert replaced != before
    assert after == before


@pytest.fixture(scope="module")
def packaged_files(cluster, site):
    """For each host, a package's file before it is declared, while it is, and afterwards."""
    path = "/etc/logrotate.d/slurmctld"
    seen = {host.name: [] for host in cluster}

    def look():
        for host in cluster:
            seen[host.name].append(host.run(f"stat -c '%U %a' {path}; cat {path}").stdout)

    look()
    for files in ({path: "/var/log/slurm/slurmctld.log {\n  rotate 90\n}\n"}, {}):
        site.vars["openhpc_files"] = files
        site.deploy()
        look()
    return seen


def test_an_admins_drain_stays_although_it_reads_like_slurms_own(site, witness, fault):
    reason = "gres/gpu 3 has ECC errors"
    update = "scontrol update nodename=c1"
    fault("ctl", f"{update} state=drain reason='{reason}'", f"{update} state=resume || :")
    invocations = witness.invocations()

    site.deploy()

    assert (witness.node_states()["c1"], witness.reason("c1")) == ("drained", reason)
    assert witness.started_since(invocations) == set()


def test_slurmd_keeps_the_sites_options(cluster, site):
    cluster["c1"].write("/etc/default/slurmd", 'SLURMD_OPTIONS="-n 5"\n')
    cluster["c1"].output("systemctl stop slurmd")

    site.deploy()

    arguments = cluster["c1"].output("ps -o args= $(systemctl show -P MainPID slurmd)")
    assert "--conf-server ctl" in arguments
    assert "-n 5" in arguments


@pytest.fixture(scope="module")
def rewritten(cluster, site):
    """An admin has adjusted the files and their folder, and a change has then written them anew."""
    controller = cluster["ctl"]
    for name, value in (("user.ticket", b"4711"), ("system.posix_acl_access", ACL)):
        controller.output("python3 -", f"import os; os.setxattr('/etc/slurm/slurm.conf', {name!r}, {value!r})")
    controller.output("chown daemon /etc/slurm && chown slurm /etc/slurm/cgroup.conf")
    controller.output("chmod 600 /etc/slurm/cgroup.conf")
    site.config["MinJobAge"] = 311
    site.vars["openhpc_cgroup_config"]["AllowedSwapSpace"] = 11
    site.deploy()
    assert "MinJobAge=311" in controller.output("cat /etc/slurm/slurm.conf")
    assert "AllowedSwapSpace=11" in controller.output("cat /etc/slurm/cgroup.conf")


@pytest.mark.parametrize(
    ("name", "value"), [("user.ticket", b"4711"), ("system.posix_acl_access", ACL)], ids=["attribute", "acl"]
)
def test_a_file_keeps_its_extended_attributes(rewritten, cluster, name, value):
    script = f"import os; print(os.getxattr('/etc/slurm/slurm.conf', {name!r}).hex())"
    assert cluster["ctl"].run("python3 -", script).stdout.strip() == value.hex()


def test_a_file_keeps_a_private_mode(rewritten, cluster):
    assert cluster["ctl"].output("stat -c '%U %a' /etc/slurm/cgroup.conf") == "slurm 600"


def test_the_folder_keeps_its_owner(rewritten, cluster):
    assert cluster["ctl"].output("stat -c %U /etc/slurm") == "daemon"
