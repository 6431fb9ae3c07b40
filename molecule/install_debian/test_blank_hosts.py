from lab.witness import DAEMONS

SLURM_PACKAGES = {"munge", "slurm-client", "slurmctld", "slurmd", "slurmdbd"}


def installed(host):
    return SLURM_PACKAGES & set(host.output("dpkg-query --show --showformat='${Package} '").split())


def test_the_install_tag_gives_each_host_its_packages_and_starts_nothing(cluster, draft, witness):
    assert [installed(host) for host in cluster] == [set(), set()]
    # c0 gets slurmd only as a login-only host, which an extra variable cannot switch off.
    draft.vars |= {"openhpc_login_only_nodes": "hpc_compute", "openhpc_nodegroups": [{"name": "empty"}]}
    flags = """{"openhpc_enable": {"runtime": true, "control": "{{ 'control' in group_names }}"}}"""

    draft.deploy("--tags=install", f"--extra-vars={flags}")

    assert installed(cluster["ctl"]) == {"munge", "slurm-client", "slurmctld"}
    assert installed(cluster["c0"]) == {"munge", "slurm-client", "slurmd"}
    assert {witness.start_count(host.name, daemon) for host in cluster for daemon in DAEMONS} == {0}
    assert cluster["c0"].run("test -e /usr/sbin/policy-rc.d").returncode == 1
