import subprocess

INSTALL = [{"ansible.builtin.import_role": {"name": "openhpc", "tasks_from": "install-generic.yml"}}]


def test_a_job_runs_from_a_login_with_no_path_given(cluster):
    login = ["ssh", "-F", cluster.ssh_config, "ctl", "srun --immediate=40 hostname"]
    assert subprocess.check_output(login, stdin=subprocess.DEVNULL, text=True).strip() == "c0"


def test_each_host_has_only_its_own_unit(cluster):
    for host, daemon in (("ctl", "slurmctld"), ("c0", "slurmd")):
        assert cluster[host].output("ls /lib/systemd/system | grep slurm") == f"{daemon}.service"
        program = cluster[host].output(f"readlink /proc/$(systemctl show -P MainPID {daemon})/exe")
        assert program.startswith(f"/opt/slurm/sbin/{daemon}")


def test_a_new_user_slurm_gets_the_uid_that_the_controller_has(cluster):
    assert cluster["c0"].output("id -u slurm") == "451"


def test_the_linker_finds_the_libraries(cluster):
    assert "/opt/slurm/lib/slurm-wlm/libslurmfull.so" in cluster["c0"].output("ldconfig -p")


def test_a_new_folder_of_commands_replaces_the_old_in_the_path(cluster, draft):
    draft.vars["openhpc_bin_dir"] = "/opt/newer/bin"
    draft.deploy("--limit=c0", tasks=INSTALL)
    assert cluster["c0"].output("grep PATH= /etc/environment | cut -d: -f1") == 'PATH="/opt/newer/bin'


def test_a_uid_that_differs_from_the_controllers_is_refused(cluster, draft):
    cluster["c0"].output("usermod --uid 452 slurm")
    result = draft.fail("--limit=c0", tasks=INSTALL)
    assert result.count("failed") == {"c0": 1}
    assert result.missing("uid 452 here and 451 on ctl") == []
